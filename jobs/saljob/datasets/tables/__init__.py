"""Collections that a table names or holds: CSV, TSV, Parquet, or a data frame."""
