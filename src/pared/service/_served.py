"""One version of a model, at work on this node. Nothing here is replicated."""

import asyncio
import logging
from collections.abc import Iterator
from typing import Self

from pared.model import loads
from pared.service._arithmetic import Arithmetic, Known
from pared.service._batcher import Batcher, Work
from pared.service._errors import ConflictError, UnusableError
from pared.service._examples import NO_EXAMPLES, View, differences
from pared.service._index import Points
from pared.service._portions import portions, size_of_value
from pared.service._state import Shelf
from pared.table import RowError

_log = logging.getLogger("pared.service")
_Entries = list[tuple[bytes, bytes]]

_CHANGES_PER_SEGMENT = 2**16


class ServedModel:
    """A model's arithmetic, and an index that follows the replicated examples."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self.revision = 0  # Of the examples in `known`.
        self.known = Known(NO_EXAMPLES, arithmetic.fitted)
        self._newest = self.revision, NO_EXAMPLES
        self._updating = asyncio.Lock()

    @classmethod
    def load(cls, file: bytes, name: str = "The model file") -> Self:
        """Read a model file and compile its kernels, which can take seconds."""
        arithmetic = Arithmetic(loads(file, name))
        arithmetic.warm_up()
        return cls(arithmetic)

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
        self.revision, self.known = revision, known

    def _steps(self, examples: View, must_fit: bool) -> Iterator[Known | None]:
        index = self.known.index
        ids: list[bytes] = []
        points: list[Points] = []
        for portion in portions(differences(self.known.examples, examples), size_of_value):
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


class Checks:
    """Finds out, in batches, whether examples fit a version."""

    def __init__(self) -> None:
        self._batcher = Batcher(self._prepare)

    async def check(self, served: ServedModel, examples: dict[bytes, bytes]) -> None:
        for portion in portions(examples.items(), size_of_value):
            size_bytes = sum(map(size_of_value, portion))
            try:
                await self._batcher.submit(served, portion, len(portion), size_bytes)
            except RowError as error:
                raise UnusableError(f"Example {_misfit(portion, error)}") from None

    async def _prepare(self, served: ServedModel) -> Work[_Entries, None]:
        def place(portions: list[_Entries]) -> list[None]:
            served.arithmetic.place([example for portion in portions for example in portion])
            return [None] * len(portions)

        return place


def _misfit(examples: _Entries, error: RowError) -> str:
    return f"{examples[error.row][0].decode()!r}: {error}"
