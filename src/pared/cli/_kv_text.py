"""Keys and values as output. Whatever they hold, it cannot steer a terminal or forge a line."""

import base64
import json
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pared.kv import Entry, Event


def show_value(value: bytes) -> None:
    if sys.stdout.isatty():
        lines = _decode(value).removesuffix("\n").split("\n")
        _write("\n".join(_escape(line, keep="\t") for line in lines))
    else:
        sys.stdout.buffer.write(value)
        sys.stdout.flush()


def show_line(item: "Entry | Event", as_json: bool, lead: str = "") -> None:
    _write(_as_json(item) if as_json else lead + _as_columns(item))


def _as_columns(item: "Entry | Event") -> str:
    columns = [item.key] if item.value is None else [item.key, _decode(item.value)]
    return "\t".join(_escape(column.replace("\\", "\\\\")) for column in columns)


def _as_json(item: "Entry | Event") -> str:
    try:
        value = {"value": None if item.value is None else item.value.decode()}
    except UnicodeDecodeError as error:
        value = {"base64": base64.b64encode(error.object).decode()}
    return json.dumps({"key": item.key, **value, "revision": item.revision})


def _decode(value: bytes) -> str:
    return value.decode(errors="surrogateescape")


def _escape(text: str, keep: str = "") -> str:
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in keep else _code(each) for each in text)


def _code(character: str) -> str:
    """Write a character as Python would write its bytes."""
    return repr(character.encode(errors="surrogateescape"))[2:-1]


def _write(line: str) -> None:
    sys.stdout.buffer.write(line.encode() + b"\n")
