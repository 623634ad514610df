"""`saljob eval`."""
