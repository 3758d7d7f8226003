"""A model's answers to JSON rows. All of this runs off the event loop."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct

from pared._maps import NeighborsLearner
from pared._numeric import Floats
from pared._numeric.search import NeighborIndex
from pared.model import Model
from pared.service._answers import Neighbor
from pared.service._examples import View, look_up
from pared.service._index import Index, Points, shown_id
from pared.service._requests import MAX_NEIGHBORS_IN_ALL, MAX_ROWS, Example, decode_rows
from pared.table import Cell, Column, Remarks, RowError, RowReader

_USUAL_NEIGHBORS = 5
_LARGEST_COORDINATE = 1e150  # The square of a larger one would overflow.
_SHOWN_CLASSES = 10
_decode_example = msgspec.json.Decoder(Example).decode


class Question(Struct, gc=False):
    rows: list[Raw]
    k: int  # 0 stands for the model's own.


class Reply(Struct, gc=False):
    items: bytes  # One JSON value for each row, with commas between them.
    remarks: Remarks | None
    source: Model


@dataclass(frozen=True)
class Known:
    """Some revision of the examples, and where they lie."""

    examples: View
    index: Index


Operation = Callable[["Arithmetic", Known, list[Question]], list[Reply]]


class Arithmetic:
    """Each operation answers several questions at once, or raises `RowError`."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.voter = model.learner if isinstance(model.learner, NeighborsLearner) else None
        own_k = self.voter.n_neighbors if self.voter else _USUAL_NEIGHBORS
        self._usual_k = min(own_k, MAX_NEIGHBORS_IN_ALL // MAX_ROWS)
        self.fitted = Index.of(self.voter) if self.voter else Index()
        self._rows = RowReader(model.columns)
        self._classes = model.target.classes if model.target else ()
        levels = tuple(map(str, self._classes))
        label = Column("label", "category" if levels else "number", 0, 1, levels=levels)
        self._labels = RowReader([label])

    def transform(self, _: Known, questions: list[Question]) -> list[Reply]:
        coordinates, remarks = self._locate([row for each in questions for row in each.rows])
        return self._replies(questions, coordinates.tolist(), remarks)

    def predict(self, known: Known, questions: list[Question]) -> list[Reply]:
        coordinates, remarks = self._locate([row for each in questions for row in each.rows])
        return self._replies(questions, self._predict(known.index, coordinates), remarks)

    def neighbors(self, known: Known, questions: list[Question]) -> list[Reply]:
        coordinates, remarks = self._locate([row for each in questions for row in each.rows])
        counts = [each.k or self._usual_k for each in questions for _ in each.rows]
        distances, ids, targets = known.index.nearest(coordinates, max(counts))
        lists = []
        for row, k in enumerate(counts):
            own = ids[row, :k].tolist()
            labels = self._labels_of(known.examples, own, targets[row, :k])
            found = map(Neighbor, map(shown_id, own), distances[row, :k].tolist(), labels)
            lists.append(Raw(msgspec.json.encode(list(found))))
        return self._replies(questions, lists, remarks)

    def place(self, examples: Sequence[tuple[bytes, bytes]]) -> Points:
        """Return where examples lie. They fit the model if this raises no `RowError`."""
        decoded = [_decode_example(example) for _, example in examples]
        coordinates, _ = self._locate([example.row for example in decoded])
        targets = self._targets([example.label for example in decoded])
        return Points(np.array([id for id, _ in examples], np.bytes_), coordinates, targets)

    def warm_up(self) -> None:
        """Compile every kernel that a request could reach, and make the model's indexes."""
        for n_rows in 1, 200, 512:
            coordinates = self.model.coordinates(np.zeros((n_rows, len(self.model.columns))))
            if self.model.learner:
                self._predict(self.fitted, coordinates)
        _compile_searches(min(self.model.map.n_outputs, 128), self.fitted.metric)

    def _locate(self, rows: list[Raw]) -> tuple[Floats, dict[int, Remarks]]:
        cells = decode_rows(rows)
        values = self._rows.read(cells)
        coordinates = self._coordinates(values)
        is_usable = np.abs(coordinates) <= _LARGEST_COORDINATE
        if not is_usable.all():
            problem = "its numbers are so far from those of the fitted rows that they overflow."
            raise RowError(int(is_usable.all(axis=1).argmin()), problem)
        return coordinates, self._rows.unseen(cells, values)

    def _coordinates(self, values: Floats) -> Floats:
        """Some maps raise on an overflow, and do not say in which row. That row gets NaN."""
        try:
            with np.errstate(all="ignore"):
                return self.model.coordinates(values)
        except ValueError:
            if len(values) == 1:
                return np.full((1, self.model.map.n_outputs), np.nan)
        return np.concatenate([self._coordinates(half) for half in np.array_split(values, 2)])

    def _predict(self, index: Index, coordinates: Floats) -> Any:
        if self.voter is None:
            return self.model.predictions(coordinates).tolist()
        distances, _, targets = index.nearest(coordinates, self.voter.n_neighbors)
        return self.model.labels(self.voter.poll(distances, targets)).tolist()

    def _targets(self, labels: list[Cell]) -> Floats:
        if self.model.target is None:
            return np.zeros(len(labels))
        targets = self._labels.read([{"label": label} for label in labels])[:, 0]
        for row in np.flatnonzero(~(targets < (len(self._classes) or np.inf)))[:1].tolist():
            shown = ", ".join(map(_shown, self._classes[:_SHOWN_CLASSES]))
            shown += ", ..." * (len(self._classes) > _SHOWN_CLASSES)
            wanted = f"one of the model's classes: {shown}" if shown else "a number"
            raise RowError(row, f"the label {_shown(labels[row])} is not {wanted}.")
        return targets

    def _labels_of(self, examples: View, ids: list[bytes], targets: Floats) -> Any:
        if self.model.target is None:
            return [_decode_example(look_up(examples, id)).label for id in ids]
        if self._classes:
            return [self._classes[int(code)] for code in targets.tolist()]
        return targets.tolist()

    def _replies(
        self, questions: list[Question], answers: list[Any], remarks: dict[int, Remarks]
    ) -> list[Reply]:
        replies, start = [], 0
        for question in questions:
            stop = start + len(question.rows)
            own = [remarks[row] for row in range(start, stop) if row in remarks] if remarks else []
            items = msgspec.json.encode(answers[start:stop])[1:-1]
            replies.append(Reply(items, sum(own, Remarks()) if own else None, self.model))
            start = stop
        return replies


def _shown(label: Cell) -> str:
    return msgspec.json.encode(label).decode()[:60]


@functools.cache
def _compile_searches(n_columns: int, metric: str) -> None:
    """Search as among many examples, where an index takes shortcuts that have other kernels."""
    random = np.random.default_rng(0)
    rows = random.normal(size=(4096, 2)) @ random.normal(size=(2, n_columns))
    index = NeighborIndex(rows, metric)
    for n_queries in 1, 200, 512, 1:
        index.nearest(rows[:n_queries], _USUAL_NEIGHBORS)
