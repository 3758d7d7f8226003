"""The group of commands, and the one place where errors become messages."""

from typing import Any

import click

from pared._errors import InputError
from pared.cli._apply import apply
from pared.cli._cluster import cluster
from pared.cli._demo import demo
from pared.cli._embed import embed
from pared.cli._fit import fit
from pared.cli._kv import kv
from pared.cli._serve import serve


class _Mistake(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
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
    commands=[fit, apply, embed, demo, serve, kv, cluster],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="pared")
def main() -> None:
    """Find the few columns that carry a table, and a small model that uses them."""
