"""Checking where results will go, before the work that makes them."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from pared._errors import InputError

force_option = click.option("--force", is_flag=True, help="Replace existing output.")


def folder_option(default: str, contents: str) -> Callable[..., Any]:
    return click.option(
        "--out",
        type=click.Path(path_type=Path),
        metavar="DIR",
        default=default,
        show_default=True,
        help=f"Where {contents} go.",
    )


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path], force: bool) -> None:
    """Raise unless every output can be written, and none would destroy what the user has."""
    for output in outputs:
        if output.exists():
            if any(each.exists() and output.samefile(each) for each in inputs):
                raise InputError(f"{output} is also an input. Choose another --out.")
            if not force:
                raise InputError(
                    f"{output} exists. Pass --force to replace it, or choose another --out."
                )
        folder = next(each for each in output.absolute().parents if each.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(
                f"{folder} is not a folder that you can write to. Choose another --out."
            )
