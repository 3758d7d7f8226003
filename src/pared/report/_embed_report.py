"""The page and the picture for `pared embed`."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from pared._numeric import Floats, Ints
from pared.embed import Embedding
from pared.report._chart import Axis, Chart
from pared.report._code import embedding_code
from pared.report._colours import Colouring, Key, key_for
from pared.report._fidelity import fidelity, followed_columns
from pared.report._labels import add_labels
from pared.report._render import render, render_page
from pared.report._scatter import scatter, true_to_scale
from pared.table import (
    ColumnOptions,
    Dataset,
    Distances,
    ReadOptions,
    Source,
    describe_columns,
    describe_format,
)

_MAX_POINTS = 10_000  # More would only cover each other.
_MAX_SMALL_POINTS = 1_500
_MAX_MEASURED_CELLS = 2_000_000
_MIN_MEASURED_ROWS = 100
_SHOWN_DIMENSIONS = 3


class Embedded(NamedTuple):
    """An embedding, what it was made from, and how to show its rows."""

    embedding: Embedding
    data: Dataset | Distances
    source: Source
    reading: ReadOptions
    choosing: ColumnOptions | None = None  # Distances have none.
    labels: Sequence[str] = ()
    colouring: Colouring | None = None


def embed_picture(embedded: Embedded) -> str:
    """Return the first two coordinates as an SVG file. One is drawn against the row's number."""
    return render("picture.svg", **_main_map(embedded))


def embed_report(embedded: Embedded) -> str:
    """Return one HTML page on an embedding, which needs no other file and no network."""
    embedding, data, source, reading, choosing, *_ = embedded
    dataset = data if isinstance(data, Dataset) else None
    model, main_map = embedding.model, _main_map(embedded)
    coordinates = embedding.coordinates[:, :_SHOWN_DIMENSIONS]
    rows = _shuffled(len(coordinates))[:_MAX_SMALL_POINTS]
    measured = rows[: max(_MIN_MEASURED_ROWS, _MAX_MEASURED_CELLS // model.encoder.n_outputs)]
    followed = dataset and followed_columns(model, dataset.values[measured], coordinates[measured])
    return render_page(
        "embed.html",
        **main_map,
        other_maps=list(_other_maps(coordinates[rows], rows, main_map["key"])),
        n_columns=len(data.columns),
        fidelity=fidelity(embedding, data, measured),
        followed=followed,
        file_format=describe_format(source),
        columns=list(describe_columns(dataset)) if dataset else [],
        notes=[*(dataset.notes if dataset else source.notes), *embedding.notes],
        code=embedding_code(source, reading, choosing, **embedding.settings),
    )


def _shuffled(n_rows: int) -> Ints:
    return np.random.default_rng(0).permutation(n_rows)


def _main_map(embedded: Embedded) -> dict[str, Any]:
    points = embedded.embedding.coordinates[:, :2]
    if points.shape[1] == 2:
        chart = true_to_scale(points, ["dim1", "dim2"])
    else:
        points = np.column_stack([points, np.arange(1, len(points) + 1)])
        x, y = map(Axis.around, points.T, ["dim1", "row"])
        chart = Chart("The rows by dim1", x, y)
    add_labels(chart, embedded.labels, points)
    rows = _shuffled(len(points))[:_MAX_POINTS]
    key = key_for(embedded.colouring) if embedded.colouring else None
    return {
        "embedding": embedded.embedding,
        "file_name": PurePath(embedded.source.name).name,
        "map": scatter(chart, points[rows], rows, key),
        "key": key,
        "n_drawn": len(rows),
    }


def _other_maps(coordinates: Floats, rows: Ints, key: Key | None) -> Iterator[Chart]:
    for pair in list(itertools.combinations(range(coordinates.shape[1]), 2))[1:]:
        points = coordinates[:, pair]
        yield scatter(true_to_scale(points, [f"dim{j + 1}" for j in pair]), points, rows, key)
