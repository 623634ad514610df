"""`saljob export`."""
