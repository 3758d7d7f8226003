"""The group of commands, and the one place where errors become messages."""

import importlib
from typing import Any

import click

from pared._errors import InputError

_COMMANDS = "apply", "cluster", "demo", "embed", "fit", "kv", "serve"


class _Mistake(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    """Each command is in the module of its name, which is imported when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        # For a name that is mistyped, click suggests one of those that it has been given.
        for name in [cmd_name] if cmd_name in _COMMANDS else _COMMANDS:
            self.add_command(getattr(importlib.import_module(f"pared.cli._{name}"), name))
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise _Mistake(f"{where}{error.strerror or error}.") from error
        except (InputError, MemoryError) as error:
            raise _Mistake(str(error) or "There is not enough memory for this table.") from error


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pared")
def main() -> None:
    """Find the few columns that carry a table, and a small model that uses them."""
