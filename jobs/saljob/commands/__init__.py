"""A package per command: its driver, its task on a worker, and its result."""
