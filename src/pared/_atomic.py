"""Writing a file so that it is whole or not there."""

import contextlib
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from pared._errors import InputError


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once the block ends without an error."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise InputError(f"{path}: the folder {final.parent} does not exist. Create it first.")
    if final.exists() and not final.is_file():
        raise InputError(f"{path} is not an ordinary file. Choose another name.")
    partial = final.with_name(f".pared-{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            if final.exists():
                partial.chmod(final.stat().st_mode)  # A private file stays private.
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(final)
        if os.name == "posix":
            sync_folder(final.parent)
    finally:
        partial.unlink(missing_ok=True)


def sync_folder(directory: Path) -> None:
    """Make the names in a folder survive a power cut."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
