"""One version of a model, at work on this node. Nothing here is replicated."""

import asyncio
import functools
import logging
from collections.abc import Iterator
from typing import Self

from msgspec import Raw

from pared.model import loads
from pared.service._arithmetic import Arithmetic, Known, Operation, Question, Reply
from pared.service._batcher import Batcher
from pared.service._errors import ConflictError, UnusableError
from pared.service._examples import NO_EXAMPLES, View, differences
from pared.service._index import Points
from pared.service._portions import portions, size_of_value
from pared.service._state import Shelf
from pared.table import RowError

_log = logging.getLogger("pared.service")
_Entries = list[tuple[bytes, bytes]]

_CHANGES_PER_SEGMENT = 2**16
_BYTES_PER_NEIGHBOR = 64


class ServedModel:
    """Answers in batches, from an index that follows the replicated examples."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self.revision = 0  # Of the examples in `_known`.
        self._known = Known(NO_EXAMPLES, arithmetic.fitted)
        self._newest = self.revision, NO_EXAMPLES
        self._updating = asyncio.Lock()
        self._checks = Batcher(self._check)
        self._batchers: dict[Operation, Batcher[Question, Reply]] = {
            operation: Batcher(functools.partial(self._answer, operation))
            for operation in (Arithmetic.predict, Arithmetic.transform, Arithmetic.neighbors)
        }

    @classmethod
    def load(cls, file: bytes, name: str = "The model file") -> Self:
        """Read a model file and compile its kernels, which can take seconds."""
        arithmetic = Arithmetic(loads(file, name))
        arithmetic.warm_up()
        return cls(arithmetic)

    async def answer(self, operation: Operation, rows: list[Raw], k: int = 0) -> list[Reply]:
        """Answer a portion at a time, so that a large request takes turns with small ones."""
        replies, start, extra_bytes = [], 0, k * _BYTES_PER_NEIGHBOR
        batcher = self._batchers[operation]
        for portion in portions(rows, lambda row: len(row) + extra_bytes):
            size_bytes = sum(map(len, portion)) + extra_bytes * len(portion)
            try:
                replies.append(await batcher.submit(Question(portion, k), len(portion), size_bytes))
            except RowError as error:
                raise UnusableError(f"rows[{start + error.row}]: {error}") from None
            start += len(portion)
        return replies

    async def check(self, examples: dict[bytes, bytes]) -> None:
        """Raise unless the examples fit."""
        for portion in portions(examples.items(), size_of_value):
            try:
                await self._checks.submit(portion, len(portion), sum(map(size_of_value, portion)))
            except RowError as error:
                raise UnusableError(f"Example {_misfit(portion, error)}") from None

    async def follow(self, shelf: Shelf, must_fit: bool = False) -> None:
        """Bring the index up to the examples that the shelf has now, at the cost of the changes."""
        wanted = shelf.revision
        if wanted > self._newest[0]:
            self._newest = wanted, shelf.examples.freeze()
        if wanted > self.revision:
            async with self._updating:
                if wanted > self.revision:
                    await self._update(*self._newest, must_fit)

    async def _update(self, revision: int, examples: View, must_fit: bool) -> None:
        # The loop starts each step, for the reason that `Batcher` gives.
        steps = self._steps(examples, must_fit)
        while (known := await asyncio.to_thread(next, steps)) is None:
            pass
        self.revision, self._known = revision, known

    def _steps(self, examples: View, must_fit: bool) -> Iterator[Known | None]:
        index = self._known.index
        ids: list[bytes] = []
        points: list[Points] = []
        for portion in portions(differences(self._known.examples, examples), size_of_value):
            if ids:
                yield None
            if len(ids) >= _CHANGES_PER_SEGMENT:
                index, ids, points = index.changed(ids, points), [], []
            ids += [id for id, _ in portion]
            points += self._place([(id, example) for id, example in portion if example], must_fit)
        yield Known(examples, index.changed(ids, points))

    def _place(self, examples: _Entries, must_fit: bool) -> list[Points]:
        while examples:
            try:
                return [self.arithmetic.place(examples)]
            except RowError as error:
                misfit = _misfit(examples, error)
                if must_fit:
                    raise ConflictError(
                        f"That version does not fit the added example {misfit} "
                        "Replace or delete the example first."
                    ) from None
                # Another node found that it fits: one that rounds otherwise, or another pared.
                _log.warning("This node cannot use the example %s", misfit)
                del examples[error.row]
        return []

    def _answer(self, operation: Operation, questions: list[Question]) -> list[Reply]:
        return operation(self.arithmetic, self._known, questions)

    def _check(self, portions: list[_Entries]) -> list[None]:
        self.arithmetic.place([example for portion in portions for example in portion])
        return [None] * len(portions)


def _misfit(examples: _Entries, error: RowError) -> str:
    return f"{examples[error.row][0].decode()!r}: {error}"
