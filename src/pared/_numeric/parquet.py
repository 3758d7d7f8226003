"""A Parquet file, or a folder of them, whole or as frames of bounded size.

Polars is quicker at the whole. Frames come from Arrow, which reads a page at a time where Polars
holds a row group, and that may be the entire file.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]

from pared._errors import InputError

_Keys: TypeAlias = dict[str, str | None]

_BUFFER_BYTES = 2**14  # For each column.
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_DAMAGE = (
    pa.ArrowException,
    pl.exceptions.PolarsError,
    pl.exceptions.PanicException,
    OSError,
    UnicodeError,
)


class ParquetError(InputError):
    """A file or a folder cannot be read as Parquet."""


class ParquetParts:
    """The files in the order of their names, with part 2 before part 10.

    Attributes
    ----------
    names
        The columns in the files, which all have the same.
    index_names
        Those of them that pandas or Dask made of a frame's index.
    keys
        The columns that are in the names of folders, as in `year=2024`. They are read as text.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.n_rows = path, 0
        self._keys_of: dict[Path, _Keys] = {}
        for part in _files_in(path) if path.is_dir() else [path]:
            with _opened(part) as file:
                schema = file.schema_arrow
                self.n_rows += file.metadata.num_rows
            keys = _partition(part.relative_to(path).parent, schema.names)
            if len(set(schema.names)) < len(schema.names):
                raise ParquetError(f"{part} has two columns of one name. Rename one.")
            if not self._keys_of:
                self.names: list[str] = schema.names
                self.keys = list(keys)
                index = (schema.pandas_metadata or {}).get("index_columns", [])
                self.index_names = [name for name in index if isinstance(name, str)]
            if odd := {*schema.names, *keys} ^ {*self.names, *self.keys}:
                raise ParquetError(
                    f"Only one of {next(iter(self._keys_of))} and {part} has the column "
                    f"{min(odd)!r}. Give a folder whose files are parts of one table."
                )
            self._keys_of[part] = keys
        if not self._keys_of:
            raise ParquetError(f"{path} is a folder with no Parquet files. Give a table's path.")

    def frames(self, columns: list[str], max_rows: int) -> Iterator[pl.DataFrame]:
        """Yield every row once, with these of `names` and `keys`."""
        for part, keys in self._keys_of.items():
            stored = [name for name in columns if name not in keys]
            with _opened(part) as file:
                for batch in file.iter_batches(max_rows, columns=stored):
                    yield _arranged(pl.DataFrame(batch), len(batch), keys, columns)

    def whole(self) -> pl.DataFrame:
        """Return `names` and `keys`. A column may be integers in one part, and null in another."""
        frames = []
        for part, keys in self._keys_of.items():
            with _blaming(part):
                frame = pl.read_parquet(part.absolute(), glob=False, hive_partitioning=False)
            frames.append(_arranged(frame, len(frame), keys, self.names + self.keys))
        try:
            return pl.concat(frames, how="vertical_relaxed")
        except pl.exceptions.PolarsError as error:
            raise ParquetError(
                f"The parts of {self.path} disagree on a column's type ({_reason(error)}). Save "
                "them again alike."
            ) from error


def _arranged(frame: pl.DataFrame, n_rows: int, keys: _Keys, columns: list[str]) -> pl.DataFrame:
    if frame.columns == columns:
        return frame
    found = frame.to_dict()
    for key, text in keys.items():
        found[key] = pl.repeat(text, n_rows, dtype=pl.String, eager=True)
    return pl.DataFrame({name: found[name] for name in columns})


def _files_in(folder: Path) -> Iterator[Path]:
    """Yield all but the markers and checksums, such as _SUCCESS, that Spark and Dask leave."""
    if (folder / "_delta_log").exists():
        raise ParquetError(
            f"{folder} is a Delta table, whose files may hold deleted rows. Save it as Parquet."
        )
    for path in sorted(folder.iterdir(), key=_by_numbers):
        if not path.name.startswith(("_", ".")) or (path.is_dir() and "=" in path.name):
            yield from _files_in(path) if path.is_dir() else [path]


def _by_numbers(path: Path) -> str:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path.name)


def _partition(folders: Path, stored: Sequence[str]) -> _Keys:
    pairs = (map(unquote, name.split("=", 1)) for name in folders.parts if "=" in name)
    return {
        key: None if text == _NULL_PARTITION else text for key, text in pairs if key not in stored
    }


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    if path.exists() and not path.is_file():
        raise ParquetError(f"{path} is a pipe or a device, not a Parquet file.")
    # Given just a name, Arrow might take it for an address.
    with pa.OSFile(str(path)) as binary, _blaming(path):
        yield pq.ParquetFile(binary, buffer_size=_BUFFER_BYTES, pre_buffer=False)


@contextlib.contextmanager
def _blaming(path: Path) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except _DAMAGE as error:
        raise ParquetError(
            f"{path} is a damaged Parquet file, or of another format ({_reason(error)}). Get a new "
            "copy, and keep only Parquet files in a folder of parts."
        ) from error


def _reason(error: BaseException) -> str:
    return str(error).partition("\n")[0]
