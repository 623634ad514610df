"""Turning stored maps into files that other tools take."""
