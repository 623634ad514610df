"""Apply a task to many items on Dask, and add up the results. It knows nothing of images."""
