"""Giving each row a colour by a column, and the key that explains the colours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pared._numeric import Floats, Ints
from pared.report._chart import number

# Okabe and Ito's colours, then three of Paul Tol's. Both sets are made for colour-blind readers.
DISTINCT = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000"),
    *("#ddcc77", "#882255", "#332288"),
)
GREY = "#c3c7cd"
_VIRIDIS = ("#440154", "#443983", "#31688e", "#21918c", "#35b779", "#90d743", "#f1d91c")


class Colouring(NamedTuple):
    """A number for each row, or with `levels` a category's code. NaN is missing."""

    name: str
    values: Floats
    levels: Sequence[str] = ()
    is_date: bool = False


class Swatch(NamedTuple):
    label: str
    colour: str
    shape: str = "round"


class Key(NamedTuple):
    title: str
    swatches: list[Swatch]
    of_rows: Ints  # Each row's place in `swatches`.


def key_for(colouring: Colouring) -> Key:
    name, values, levels, is_date = colouring
    present = ~np.isnan(values)
    swatches, places = (
        _categories(values[present].astype(np.int64), levels)
        if levels
        else _ranges(values[present], is_date)
    )
    of_rows = np.full(len(values), len(swatches))
    of_rows[present] = places
    missing = [] if present.all() else [Swatch("missing", GREY, "square")]
    return Key(name, swatches + missing, of_rows)


def _categories(codes: Ints, levels: Sequence[str]) -> tuple[list[Swatch], Ints]:
    """Colour the commonest. Shapes alternate, so that colour is not all that tells them apart."""
    counts = np.bincount(codes, minlength=len(levels))
    shown = np.sort(np.argsort(-counts, kind="stable")[: len(DISTINCT)])
    swatches = [
        Swatch(levels[code], DISTINCT[place], "square" if place % 2 else "round")
        for place, code in enumerate(shown)
    ]
    if more := len(levels) - len(shown):
        swatches.append(Swatch(f"{more:,} more", GREY))
    places = np.full(len(levels), len(shown))
    places[shown] = np.arange(len(shown))
    return swatches, places[codes]


def _ranges(values: Floats, is_date: bool) -> tuple[list[Swatch], Ints]:
    """Cut numbers into ranges of about equal count, so that an outlier does not pale the rest."""
    cuts = np.unique(values)
    if len(cuts) > len(_VIRIDIS):
        shares = np.arange(len(_VIRIDIS)) / len(_VIRIDIS)
        cuts = np.unique(np.quantile(values, shares, method="lower"))
    places = np.searchsorted(cuts, values, side="right") - 1
    ends = np.array([[cut, values[places == place].max()] for place, cut in enumerate(cuts)])
    texts = ends.astype("datetime64[D]").astype(str) if is_date else _told_apart(ends)
    shades = np.linspace(0, len(_VIRIDIS) - 1, len(cuts)).round().astype(int)
    return [
        Swatch(low if low == high else f"{low} to {high}", _VIRIDIS[shade])
        for (low, high), shade in zip(texts, shades, strict=True)
    ], places


def _told_apart(ends: Floats) -> list[list[str]]:
    """Write the ends of ranges with as many digits as it takes for their starts to differ."""
    for digits in range(3, 13):
        texts = [[number(end, digits) for end in pair] for pair in ends]
        if len({low for low, _ in texts}) == len(ends):
            break
    return texts
