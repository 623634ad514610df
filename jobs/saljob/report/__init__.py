"""The HTML report, and the tables and figures beside it."""
