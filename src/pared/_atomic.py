"""Writing files so that they are whole or not there."""

import contextlib
import os
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from pared._errors import InputError


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block ends without an error."""
    with replacing_all([path]) as [file]:
        yield file


@contextlib.contextmanager
def replacing_all(paths: Sequence[str | os.PathLike[str]]) -> Iterator[list[BinaryIO]]:
    """Yield a file for each path. All are safe on the disk before the first takes its place."""
    finals = list(map(_ordinary_file, paths))
    partials = {each.with_name(f".pared-{secrets.token_hex(8)}.partial"): each for each in finals}
    try:
        with contextlib.ExitStack() as stack:
            files: list[BinaryIO] = []
            for partial, final in partials.items():
                files.append(stack.enter_context(partial.open("xb")))
                if final.exists():
                    partial.chmod(final.stat().st_mode)  # A private file stays private.
            yield files
            for file in files:
                file.flush()
                os.fsync(file.fileno())
        for partial, final in partials.items():
            partial.replace(final)
        if os.name == "posix":
            for folder in {final.parent for final in finals}:
                sync_folder(folder)
    finally:
        for partial in partials:
            partial.unlink(missing_ok=True)


def _ordinary_file(path: str | os.PathLike[str]) -> Path:
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise InputError(f"{path}: the folder {final.parent} does not exist. Create it first.")
    if final.exists() and not final.is_file():
        raise InputError(f"{path} is not an ordinary file. Choose another name.")
    return final


def sync_folder(directory: Path) -> None:
    """Make the names in a folder survive a power cut."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
