"""`saljob export` and `saljob table`."""
