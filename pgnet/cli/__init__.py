"""The command line. It parses, calls and prints; the heavy imports wait until a command runs."""

from pgnet.cli.commands import app

__all__ = ["app"]
