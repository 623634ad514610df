"""One module per command, as the driver runs it."""
