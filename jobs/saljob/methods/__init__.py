"""One interface over every kind of method."""
