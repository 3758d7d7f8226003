"""Reading cells as categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pared._numeric import Floats
from pared.table._missing import Missing
from pared.table._stacks import factorize, map_stacks, stacked_text
from pared.table._table import Table
from pared.table._wording import argument, listed, quoted

_NUMBER = re.compile(r"[+-]?[0-9]+(?:[.,][0-9]+)?")
_TRUTHS = {"false": Decimal(0), "true": Decimal(1)}


class Words(NamedTuple):
    """One column as its distinct texts, with stray spaces gone. An empty cell is ""."""

    counts: dict[str, int]
    codes: NDArray[Any]  # The place in `counts` of each cell.


def read_words(table: Table, names: Sequence[str]) -> dict[str, Words]:
    read = map_stacks(_words_of, [table[name] for name in names])
    return dict(zip(names, read, strict=True))


def _words_of(columns: Sequence[pl.Series]) -> list[Words]:
    written, written_codes = factorize(stacked_text(columns))
    tidied = written.str.normalize("NFC").str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()
    distinct, tidy_codes = factorize(tidied)
    vocabulary = np.array(distinct.to_list(), dtype=object)
    places = np.empty(len(vocabulary), dtype=np.int32)
    read = []
    for codes in tidy_codes.astype(np.int32)[written_codes].reshape(len(columns), len(columns[0])):
        used, counts = np.unique(codes, return_counts=True)
        places[used] = np.arange(len(used))
        read.append(Words(dict(zip(vocabulary[used], counts.tolist(), strict=True)), places[codes]))
    return read


def merge_spellings(name: str, values: list[str], words: Words, notes: list[str]) -> list[str]:
    """Return the commonest spelling of each of a column's values, and note any others."""
    commonest: dict[str, str] = {}
    merged = []
    for word in sorted(values, key=lambda word: (-words.counts[word], word)):
        folded = _folded(word)
        # In short codes, such as the genotypes AA and Aa, letter case has a meaning.
        key = folded if len(folded) > 2 or folded == "no" else word
        if commonest.setdefault(key, word) != word:
            merged.append(word)
    if merged:
        notes.append(
            f"In column {quoted(name)}, {listed(merged)} joined a commoner spelling of the same "
            f"word. --category {argument(name)} keeps them apart."
        )
    return list(commonest.values())


def in_order(levels: Sequence[str]) -> tuple[str, ...]:
    if all(map(_NUMBER.fullmatch, levels)):
        return tuple(sorted(levels, key=lambda level: (_meaning(level), level)))
    return tuple(sorted(levels))


def category_codes(
    words: Words, levels: Sequence[str], missing: Missing
) -> tuple[Floats, list[str]]:
    """Return each cell's place among the levels, and the words that are not among them.

    Those get the code after the last, and a missing cell gets NaN.
    """
    exact = {level: code for code, level in enumerate(levels)}
    loose: dict[str | Decimal, int] | None = None
    blank = exact.get("", np.nan)
    codes, unseen = [], []
    for word in words.counts:
        code: float | None = blank if word.lower() in missing.given else exact.get(word)
        if code is None and word.lower() not in missing.among_categories:
            loose = loose or _by_meaning(levels)
            code = loose.get(_folded(word), loose.get(_meaning(word)))
        if code is None and (word.lower() in missing.among_numbers or _is_code(word, missing)):
            code = blank
        if code is None:
            unseen.append(word)
        codes.append(len(levels) if code is None else code)
    return np.array(codes, dtype=np.float64)[words.codes], unseen


def _is_code(word: str, missing: Missing) -> bool:
    meaning = _meaning(word)
    return isinstance(meaning, Decimal) and float(meaning) in missing.numbers


def _by_meaning(levels: Sequence[str]) -> dict[str | Decimal, int]:
    """Return each level's code under its folded spelling and its meaning, unless shared."""
    keys = [{_folded(level), _meaning(level)} for level in levels]
    uses = Counter(key for own in keys for key in own)
    return {key: code for code, own in enumerate(keys) for key in own if uses[key] == 1}


def _meaning(word: str) -> str | Decimal:
    """Return what survives another program's saving: 01, 1, 1.0 and TRUE are the same."""
    folded = _folded(word)
    if _NUMBER.fullmatch(folded):
        return Decimal(folded.replace(",", "."))
    return _TRUTHS.get(folded, folded)


def _folded(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().removesuffix(".")
