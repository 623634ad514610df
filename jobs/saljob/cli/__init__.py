"""Options in; tables and progress out."""

from saljob.cli.app import main

__all__ = ["main"]
