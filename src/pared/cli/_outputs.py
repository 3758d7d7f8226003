"""Where results go: checked before the work that makes them, and written together after it."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pared._atomic import replacing_all
from pared._errors import InputError
from pared.cli._interrupts import uninterrupted

if TYPE_CHECKING:
    from pared.model import Model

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


def write_outputs(model: Model, model_path: Path, others: dict[Path, bytes]) -> None:
    """Write a model and the files that describe it: all of them, or none."""
    from pared.model._file import pack_record

    model_path.parent.mkdir(parents=True, exist_ok=True)
    with uninterrupted(), replacing_all([model_path, *others]) as [model_file, *files]:
        pack_record(model, model_file, model_path)
        for file, content in zip(files, others.values(), strict=True):
            file.write(content)
