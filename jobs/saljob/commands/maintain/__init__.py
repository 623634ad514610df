"""`saljob status` and `saljob reclaim`."""
