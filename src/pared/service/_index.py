"""Exact neighbours among rows that come and go.

Rows lie in a few segments, each with a search index that never changes. New rows start a small
segment, which joins its elders as it grows, and deleted rows are masked until they are many.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from pared._maps import NeighborsLearner
from pared._numeric import Bools, Floats, Ints
from pared._numeric.search import NeighborIndex
from pared.service._requests import FITTED_PREFIX

Ids: TypeAlias = NDArray[np.bytes_]

_SMALL_SEGMENT = 1024  # Making one again costs about as much as searching one more.
_GROWTH = 4
_MAX_SEGMENT = 2**18  # Bounds the wait of the read that sets off a join.
_MAX_MASKED = 4096
_FITTED_ID_BYTES = 8


class Points(NamedTuple):
    ids: Ids
    coordinates: Floats
    targets: Floats  # Class codes, or numbers.


class Nearest(NamedTuple):
    """Each is (n_queries, k): nearest first, and then the fitted rows first, and then by id."""

    distances: Floats
    ids: Ids
    targets: Floats


@dataclass(frozen=True)
class _Segment:
    points: Points  # In the order of their ids, which is how the index breaks ties.
    search: NeighborIndex
    is_live: Bools
    n_live: int

    @classmethod
    def of(cls, parts: Sequence[Points], metric: str) -> Self:
        ids, coordinates, targets = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(ids, kind="stable")
        points = Points(ids[order], coordinates[order], targets[order])
        search = NeighborIndex(points.coordinates, metric)
        return cls(points, search, np.ones(len(ids), np.bool_), len(ids))

    @property
    def n_masked(self) -> int:
        return len(self.is_live) - self.n_live

    def live_points(self) -> Points:
        if not self.n_masked:
            return self.points
        return Points._make(array[self.is_live] for array in self.points)

    def without(self, ids: Ids) -> Self:
        own = self.points.ids
        places = own.searchsorted(ids.astype(own.dtype)).clip(max=len(own) - 1)
        places = places[(own[places] == ids) & self.is_live[places]]
        if not len(places):
            return self
        is_live = self.is_live.copy()
        is_live[places] = False
        return replace(self, is_live=is_live, n_live=self.n_live - len(places))

    def nearest(self, queries: Floats, k: int) -> Nearest:
        k = min(k, self.n_live)
        search = self._search_past_masked if self.n_masked else self.search.nearest
        distances, places = search(queries, k)
        return Nearest(distances, self.points.ids[places], self.points.targets[places])

    def _search_past_masked(self, queries: Floats, k: int) -> tuple[Floats, Ints]:
        width = k + 1
        while True:
            distances, places = self.search.nearest(queries, width)
            is_live = self.is_live[places]
            ranks = is_live.cumsum(axis=1)
            if ranks[:, -1].min() >= k:
                kept = is_live & (ranks <= k)
                return distances[kept].reshape(-1, k), places[kept].reshape(-1, k)
            width = min(_GROWTH * width, len(self.is_live))


@dataclass(frozen=True)
class Index:
    """A learner's rows, if it has any, and the added examples. A change gives a new index."""

    metric: str = "euclidean"
    fitted: tuple[_Segment, ...] = ()
    added: tuple[_Segment, ...] = ()

    @classmethod
    def of(cls, learner: NeighborsLearner) -> Self:
        n_rows = len(learner.targets)
        # Big-endian numbers sort as bytes do, and ahead of any printable id.
        ids = np.arange(n_rows, dtype=f">u{_FITTED_ID_BYTES}").view(f"S{_FITTED_ID_BYTES}")
        points = Points(ids, np.asarray(learner.rows), learner.targets.astype(np.float64))
        segment = _Segment(points, learner.index, np.ones(n_rows, np.bool_), n_rows)
        return cls(learner.metric, (segment,))

    def changed(self, ids: Sequence[bytes], new: Sequence[Points]) -> Self:
        """Return the index without these ids, which are distinct, and then with the new points."""
        gone = np.array(ids, np.bytes_)
        segments = [segment.without(gone) for segment in self.added]
        segments = [self._swept(segment) for segment in segments if segment.n_live]
        if count := sum(len(points.ids) for points in new):
            while segments and _should_join(segments[-1].n_live, count):
                count += segments[-1].n_live
                new = [segments.pop().live_points(), *new]
            segments.append(_Segment.of(new, self.metric))
        return replace(self, added=tuple(segments))

    def nearest(self, queries: Floats, k: int) -> Nearest:
        """Return each query's k nearest, or all if there are fewer."""
        found = [segment.nearest(queries, k) for segment in self.fitted + self.added]
        if len(found) == 1:
            return found[0]
        nothing = np.empty((len(queries), 0))
        found.append(Nearest(nothing, nothing.astype("S1"), nothing))
        joined: list[Any] = [np.concatenate(each, axis=1) for each in zip(*found, strict=True)]
        order = np.lexsort((joined[1], joined[0]))[:, :k]
        return Nearest._make(each[np.arange(len(queries))[:, None], order] for each in joined)

    def _swept(self, segment: _Segment) -> _Segment:
        if segment.n_masked > min(segment.n_live // _GROWTH, _MAX_MASKED):
            return _Segment.of([segment.live_points()], self.metric)
        return segment


def _should_join(n_older: int, n_newer: int) -> bool:
    return n_older <= max(_GROWTH * n_newer, _SMALL_SEGMENT) and n_older + n_newer <= _MAX_SEGMENT


def shown_id(id: bytes) -> str:
    if id >= b" ":
        return id.decode()
    return FITTED_PREFIX + str(int.from_bytes(id.ljust(_FITTED_ID_BYTES, b"\0")))
