"""From masks and maps to statistics that add."""
