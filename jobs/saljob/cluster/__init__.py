"""Dask: getting a cluster, and spreading a plan over it."""
