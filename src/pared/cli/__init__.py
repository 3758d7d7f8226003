"""The `pared` command. Each subcommand parses, calls and prints.

Subcommands import the learning side inside their functions, so that `--help` answers at once.
"""

from pared.cli._main import main

__all__ = ["main"]
