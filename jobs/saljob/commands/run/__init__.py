"""`saljob run`."""
