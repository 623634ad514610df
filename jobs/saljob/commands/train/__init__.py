"""`saljob train`."""
