"""Sizes past which a file is refused before it can fill the memory."""

from pared.table._table import TableError

MAX_COLUMNS = 200_000
MAX_CELLS = 250_000_000  # Of a table that is read whole. One that is streamed has no limit.
MAX_SHEET_CELLS = 50_000_000  # Each becomes a Python object.
MAX_LINE_CHARACTERS = 16 * 2**20
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_COMPRESSION_RATIO = 300
ALWAYS_UNPACKED_BYTES = 128 * 2**20


def check_shape(name: str, n_rows: int, n_columns: int, max_cells: int = MAX_CELLS) -> None:
    if n_columns > MAX_COLUMNS:
        raise TableError(
            f"{name} has {n_columns:,} columns, which is past the limit of {MAX_COLUMNS:,}. "
            "Leave some out."
        )
    if n_rows * n_columns > max_cells:
        raise TableError(
            f"{name} has {n_rows:,} rows of {n_columns:,} columns, which is past the limit of "
            f"{max_cells:,} cells. Leave out some rows or columns."
        )


def check_unpacking(name: str, packed_bytes: int, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(ALWAYS_UNPACKED_BYTES, MAX_COMPRESSION_RATIO * packed_bytes):
        raise TableError(
            f"{name} unpacks to more than {MAX_COMPRESSION_RATIO} times its size, which is past "
            "the limit. If it is what you meant, save it as plain CSV."
        )
