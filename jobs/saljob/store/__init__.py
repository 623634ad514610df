"""The Zarr store. docs/format.md describes its layout."""
