"""The JSON that the service is sent, and its limits."""

import re
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from pared.service._errors import ServiceError, TooLargeError, UnusableError
from pared.table import Cell, RowError

Body = TypeVar("Body", bound=Struct)

MAX_JSON_BYTES = 8 * 2**20
MAX_ROW_BYTES = 2**20
MAX_MODEL_BYTES = 512 * 2**20
MAX_ROWS = 10_000
MAX_NEIGHBORS = 1_000
MAX_NEIGHBORS_IN_ALL = 1_000_000
MAX_ID_BYTES = 200

FITTED_PREFIX = "fitted:"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")

# Rows stay undecoded on the event loop.
_CELL_SCHEMA = {"type": ["string", "number", "boolean", "null"]}
Row = Annotated[
    Raw, Meta(extra_json_schema={"type": "object", "additionalProperties": _CELL_SCHEMA})
]
_decode_row = msgspec.json.Decoder(dict[str, Cell]).decode


class _Strict(Struct, forbid_unknown_fields=True, gc=False):
    pass


class Rows(_Strict):
    rows: list[Row]


class NeighborsOfRows(Rows):
    k: Annotated[int, Meta(ge=1, le=MAX_NEIGHBORS)] | None = None


class Example(_Strict):
    row: Row
    label: Cell = None


class NamedExample(_Strict):
    id: str
    row: Row
    label: Cell = None


class Changes(_Strict):
    put: list[NamedExample] = []
    delete: list[str] = []


class Rollback(_Strict):
    """Without `version`, the one before the current."""

    version: int | None = None


class _Object(Struct, gc=False):
    pass


class _Outline(Struct):
    """Counts rows. Keeping each item of a flat list of millions would hold up the event loop."""

    rows: list[_Object] = []


def decode(body: bytes, shape: type[Body]) -> Body:
    if not body and shape is Rollback:
        return shape()
    try:
        if len(body) > 2 * MAX_ROWS and issubclass(shape, Rows):  # A row takes two bytes or more.
            check_count(len(msgspec.json.decode(body, type=_Outline).rows), "rows")
        return msgspec.json.decode(body, type=shape)
    except msgspec.ValidationError as error:
        fields = ", ".join(f'"{name}"' for name in shape.__struct_fields__)
        raise UnusableError(f"{error!s:.300}. The body is an object with {fields}.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ServiceError(f"The body is not JSON in UTF-8 ({error}).") from error
    except RecursionError as error:
        raise ServiceError("The body is nested too deeply. A row's cells are plain.") from error


def decode_rows(rows: list[Raw]) -> list[dict[str, Cell]]:
    decoded = []
    for place, row in enumerate(rows):
        if len(row) > MAX_ROW_BYTES:
            raise RowError(place, f"the row is past the limit of {MAX_ROW_BYTES:,} bytes.")
        try:
            decoded.append(_decode_row(row))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise RowError(place, _what_is_wrong(row, error)) from error
    return decoded


def _what_is_wrong(row: Raw, error: Exception) -> str:
    """msgspec does not say under which key it found a fault."""
    try:
        cells: dict[str, Any] = msgspec.json.decode(row, type=dict[str, Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return f"a row is an object of column names and cells ({error})."
    for name, cell in cells.items():
        try:
            msgspec.json.decode(cell, type=Cell)
        except (msgspec.DecodeError, UnicodeDecodeError) as cause:
            return f"column {name[:60]!r} holds no plain cell ({cause})."
    return f"a cell is not plain ({error})."


def check_count(count: int, what: str, limit: int = MAX_ROWS) -> None:
    if count > limit:
        raise TooLargeError(
            f"The request is for {count:,} {what}, which is past the limit of {limit:,}. Split it."
        )


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise UnusableError(
            f"{name[:100]!r} cannot name a model. Use up to 64 letters, digits, dots, hyphens and "
            "underscores, and start with a letter or a digit."
        )
    return name


def encode_id(id: str) -> bytes:
    if id.startswith(FITTED_PREFIX):
        raise UnusableError(
            f"Ids that start with {FITTED_PREFIX!r} stand for the rows that the model was fitted "
            "on, which only a new version can change."
        )
    if not (id.isprintable() and 0 < len(encoded := id.encode()) <= MAX_ID_BYTES):
        raise UnusableError(
            f"{id[:60]!r} cannot be an id. Use 1 to {MAX_ID_BYTES} bytes of printable text."
        )
    return encoded
