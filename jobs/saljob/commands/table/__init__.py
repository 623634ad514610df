"""`saljob table`."""
