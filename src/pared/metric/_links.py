"""Which rows belong together and which apart: from labels, or as the user lists them."""

from typing import Any, NamedTuple

import numpy as np

from pared._numeric import Floats, Ints
from pared._numeric.search import NeighborIndex
from pared.metric._pairs import Pairs

_SMALL_CLASS = 64


class Links(NamedTuple):
    """Must-links, and then cannot-links. None joins equal rows, which no metric can move."""

    pairs: Pairs
    n_must: int

    @classmethod
    def between(cls, rows: Floats, must_link: Ints, cannot_link: Ints) -> "Links":
        must, cannot = (
            ends[Pairs(ends).squared_lengths(rows) > 0] for ends in (must_link, cannot_link)
        )
        if len(must) + len(cannot) == 0:
            raise ValueError("There are no usable pairs: none joins two rows that differ.")
        return cls(Pairs(np.concatenate([must, cannot])), len(must))


def checked_pairs(pairs: Any, name: str, n_rows: int) -> Ints:
    """Return a user's pairs as an array, (n_pairs, 2)."""
    ends = np.asarray([] if pairs is None else pairs)
    if ends.size == 0:
        return np.empty((0, 2), np.int64)
    if ends.ndim != 2 or ends.shape[1] != 2 or ends.dtype.kind not in "iu":
        raise ValueError(
            f"{name} must be pairs of row indices, integers of shape (n_pairs, 2); "
            f"got {ends.dtype} of shape {ends.shape}."
        )
    if (outside := np.flatnonzero(((ends < 0) | (ends >= n_rows)).any(axis=1))).size:
        raise ValueError(
            f"{name}[{outside[0]}] is {ends[outside[0]].tolist()}, which is out of range: "
            f"the rows of X are 0 to {n_rows - 1}."
        )
    return ends.astype(np.int64)


def nearest_of_own_class(rows: Floats, labels: Ints, k: int, n_jobs: int | None) -> Ints:
    """Return each row's k nearest, (n_rows, k). In too small a class, it names itself too."""
    k = min(k, np.bincount(labels).max() - 1)
    nearest = np.repeat(np.arange(len(rows))[:, None], k, axis=1)
    for members in _classes(labels):
        if count := min(k, len(members) - 1):
            _, found = NeighborIndex(rows[members]).nearest(None, count, n_jobs)
            nearest[members, :count] = members[found]
    return nearest


def local_pairs(rows: Floats, labels: Ints, k: int, n_jobs: int | None) -> tuple[Ints, Ints]:
    """Pair each row with the k nearest of its class, and with the k nearest of the others."""
    distinct = _distinct(np.column_stack([rows, labels]))  # Copies would take all k places.
    rows, labels = rows[distinct], labels[distinct]
    together = _listed(np.arange(len(rows)), nearest_of_own_class(rows, labels, k, n_jobs))
    return distinct[together], distinct[_nearest_of_other_classes(rows, labels, k, n_jobs)]


def _nearest_of_other_classes(rows: Floats, labels: Ints, k: int, n_jobs: int | None) -> Ints:
    """Return pairs. Small classes share one search, which looks past their own rows."""
    sizes, pairs = np.bincount(labels)[labels], []
    if len(small := np.flatnonzero(sizes <= _SMALL_CLASS)):
        count = min(k + int(sizes[small].max()), len(rows))
        _, found = NeighborIndex(rows).nearest(rows[small], count, n_jobs)
        is_other = labels[found] != labels[small, None]
        pairs.append(_listed(small, found)[(is_other & (is_other.cumsum(axis=1) <= k)).ravel()])
    for members in _classes(labels):
        if len(members) > _SMALL_CLASS:
            others = np.flatnonzero(labels != labels[members[0]])
            index = NeighborIndex(rows[others])
            _, found = index.nearest(rows[members], min(k, len(others)), n_jobs)
            pairs.append(_listed(members, others[found]))
    return np.concatenate(pairs)


def _classes(labels: Ints) -> list[Ints]:
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def _distinct(rows: Floats) -> Ints:
    """Return the index of the first of each set of equal rows."""
    whole_rows = rows.view(np.dtype((np.void, rows[0].nbytes)))
    return np.sort(np.unique(whole_rows, return_index=True)[1])


def _listed(rows: Ints, partners: Ints) -> Ints:
    return np.column_stack([np.repeat(rows, partners.shape[1]), partners.ravel()])
