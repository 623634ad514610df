"""The methods of a run: built-in ones, and users' own."""
