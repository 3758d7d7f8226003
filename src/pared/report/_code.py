"""The Python that repeats a run. A user's text goes in through `repr`, so it stays a literal."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from pared.table import ColumnOptions, ReadOptions, Source

if TYPE_CHECKING:
    from pared.compare import Result

_LINE_LENGTH = 72


def rebuilding_code(
    result: Result, source: Source, reading: ReadOptions, choosing: ColumnOptions
) -> list[str]:
    """Return lines that leave the winner in `model`."""
    winner = result.winner
    settings = {
        "method": winner.method,
        "size": winner.size,
        "largest_size": max(each.size for each in result.scored if each.method == winner.method),
        "n_neighbors": winner.n_neighbors,
        "effort": result.effort,
        "seed": result.seed,
    }
    return [
        "from pared.compare import rebuild_model",
        *_understanding(source, reading, choosing),
        *_call("model = rebuild_model", "dataset", **settings),
    ]


def embedding_code(
    source: Source, reading: ReadOptions, choosing: ColumnOptions | None, **settings: object
) -> list[str]:
    """Return lines that leave the result in `embedding`. Distances have no `choosing`."""
    if choosing is None:
        return [
            "from pared.embed import embed_distances",
            *_reading(source, reading, "read_distances"),
            *_call("embedding = embed_distances", "read_distances(table)", **settings),
        ]
    return [
        "from pared.embed import embed_table",
        *_understanding(source, reading, choosing),
        *_call("embedding = embed_table", "dataset", **settings),
    ]


def _understanding(source: Source, reading: ReadOptions, choosing: ColumnOptions) -> list[str]:
    return [
        *_reading(source, reading, "ColumnOptions", "understand"),
        *_call("choosing = ColumnOptions", **_given(choosing)),
        "dataset = understand(table, choosing)",
    ]


def _reading(source: Source, reading: ReadOptions, *imports: str) -> list[str]:
    given = _given(reading)
    reader, origin = (
        ("table_from_frame", "frame")
        if source.format == "frame"
        else ("read_table", repr(source.name))
    )
    names = sorted([*imports, reader, *["ReadOptions"] * bool(given)])
    return [
        f"from pared.table import {', '.join(names)}",
        "",
        *(_call("reading = ReadOptions", **given) if given else []),
        *_call(f"table = {reader}", origin, *["reading"] * bool(given)),
    ]


def _given(options: ReadOptions | ColumnOptions) -> dict[str, object]:
    values = ((field, getattr(options, field.name)) for field in dataclasses.fields(options))
    return {field.name: value for field, value in values if value != field.default}


def _call(function: str, *expressions: str, **literals: object) -> list[str]:
    arguments = [*expressions, *(f"{name}={value!r}" for name, value in literals.items())]
    line = f"{function}({', '.join(arguments)})"
    if len(line) <= _LINE_LENGTH:
        return [line]
    return [f"{function}(", *(f"    {argument}," for argument in arguments), ")"]
