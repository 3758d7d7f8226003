"""Answers to rows. Callers who ask the same of a model share one confirming and one computation."""

import functools
from collections.abc import Awaitable, Callable
from typing import Literal, TypeAlias

import msgspec
from msgspec import Raw

from pared.service._arithmetic import Arithmetic, Operation, Question, Reply
from pared.service._batcher import Batcher, Work
from pared.service._errors import UnusableError
from pared.service._portions import portions
from pared.service._served import ServedModel
from pared.service._state import Shelf
from pared.table import Remarks, RowError

Field: TypeAlias = Literal[b"predictions", b"coordinates", b"neighbors"]
Topic: TypeAlias = tuple[str, Field, bool]  # A model's name, what is wanted, and if stale will do.

_BYTES_PER_NEIGHBOR = 64
_OPERATIONS: dict[Field, Operation] = {
    b"predictions": Arithmetic.predict,
    b"coordinates": Arithmetic.transform,
    b"neighbors": Arithmetic.neighbors,
}


class Reads:
    def __init__(self, find: Callable[[str, bool], Awaitable[tuple[Shelf, ServedModel]]]) -> None:
        self._find = find
        self._batcher = Batcher(self._prepare)

    async def answer(self, topic: Topic, rows: list[Raw], k: int = 0) -> bytes:
        """Return the answer in JSON. A `k` of 0 stands for the model's own."""
        if len(rows) == 1:
            size_bytes = len(rows[0]) + k * _BYTES_PER_NEIGHBOR
            try:
                reply = await self._batcher.submit(topic, Question(rows, k), 1, size_bytes)
            except RowError as error:
                raise _refusal(error, 0) from None
            items, remarks = reply.items, reply.remarks
        else:
            items, remarks = await self._answer_by_one_version(topic, rows, k)
        if remarks:
            return b'{"%b":[%b],"notes":%b}' % (topic[1], items, msgspec.json.encode(remarks.notes))
        return b'{"%b":[%b]}' % (topic[1], items)

    async def _answer_by_one_version(
        self, topic: Topic, rows: list[Raw], k: int
    ) -> tuple[bytes, Remarks | None]:
        if not rows:
            await self._prepare(topic)
        replies = await self._answer_in_portions(topic, rows, k)
        while any(reply.source is not replies[0].source for reply in replies):
            replies = await self._answer_in_portions(topic, rows, k)
        remarks = [reply.remarks for reply in replies if reply.remarks]
        items = b",".join([reply.items for reply in replies])
        return items, sum(remarks, Remarks()) if remarks else None

    async def _answer_in_portions(self, topic: Topic, rows: list[Raw], k: int) -> list[Reply]:
        """Send a portion at a time, so that a large request takes turns with small ones."""
        replies, start, extra_bytes = [], 0, k * _BYTES_PER_NEIGHBOR
        for portion in portions(rows, lambda row: len(row) + extra_bytes):
            question, n_rows = Question(portion, k), len(portion)
            size_bytes = sum(map(len, portion)) + extra_bytes * n_rows
            try:
                replies.append(await self._batcher.submit(topic, question, n_rows, size_bytes))
            except RowError as error:
                raise _refusal(error, start) from None
            start += n_rows
        return replies

    async def _prepare(self, topic: Topic) -> Work[Question, Reply]:
        name, field, stale = topic
        shelf, served = await self._find(name, stale)
        arithmetic = served.arithmetic
        if field == b"predictions" and arithmetic.model.learner is None:
            raise UnusableError(f"Model {name!r} was fitted without a target. Use /transform.")
        if field == b"neighbors" or (field == b"predictions" and arithmetic.voter):
            await served.follow(shelf)
        return functools.partial(_OPERATIONS[field], arithmetic, served.known)


def _refusal(error: RowError, first_row: int) -> UnusableError:
    return UnusableError(f"rows[{first_row + error.row}]: {error}")
