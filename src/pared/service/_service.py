"""What the service does on one node, apart from HTTP. Answers are JSON."""

import asyncio
import contextlib
import logging
import time

import msgspec
from msgspec import Raw

from pared.raft import Node
from pared.service._arithmetic import Arithmetic, Operation
from pared.service._catalogue import Catalogue
from pared.service._cluster import CATCH_UP_SECONDS, Cluster
from pared.service._errors import OutdatedError, UnavailableError, UnusableError
from pared.service._machine import ModelMachine
from pared.service._portions import PORTION_ROWS
from pared.service._publisher import Publisher
from pared.service._records import Once, Write
from pared.service._requests import MAX_NEIGHBORS_IN_ALL, check_count
from pared.service._served import ServedModel
from pared.service._state import Shelf
from pared.table import Remarks

_log = logging.getLogger("pared.service")

_UPKEEP_SECONDS = 0.1
_RETRY_SECONDS = 0.02
# A write waits this long for a publisher, which may have died, and then goes ahead.
_DEFERENCE_SECONDS = 1.0


class Service:
    """Serves the models of a started node, while `run` runs."""

    def __init__(self, node: Node[ModelMachine]) -> None:
        self.node = node
        self.cluster = Cluster(node)
        self._catalogue = Catalogue()
        self.publisher = Publisher(self.cluster, self._catalogue)
        self.is_warm = False
        self._has_started = asyncio.Event()
        self._large_write = asyncio.Lock()

    async def run(self, files: dict[str, bytes]) -> None:
        """Publish the files that the node was started with, and then keep its models loaded."""
        self.node.while_leading(self.publisher.drop_abandoned_uploads)
        await self._start(files)
        self._has_started.set()
        await self._keep_up()
        self.is_warm = True
        _log.info("Ready, with %s.", ", ".join(self.cluster.state.shelves) or "no model yet")
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            await self._keep_up()

    async def catch_up(self) -> None:
        """Wait until this node has every acknowledged write, and the files it was started with."""
        await self._started()
        await self.cluster.catch_up()

    async def shelf(self, name: str, stale: bool = False) -> Shelf:
        if not (stale and name in self.cluster.state.shelves):
            await self.catch_up()
        return self.cluster.state.shelf(name)

    async def current(self, name: str) -> tuple[Shelf, ServedModel]:
        """Return a model as this node has it now."""
        while True:
            state = self.cluster.state
            digest = state.shelf(name).current.digest
            served = await self._catalogue.get(state, name, digest)
            if (shelf := self.cluster.state.shelf(name)).current.digest == digest:
                return shelf, served

    async def predict(self, name: str, rows: list[Raw], stale: bool) -> bytes:
        await self.shelf(name, stale)
        shelf, served = await self.current(name)
        if served.arithmetic.model.learner is None:
            raise UnusableError(f"Model {name!r} was fitted without a target. Use /transform.")
        if served.arithmetic.voter:
            await served.follow(shelf)
        return await _answer(b"predictions", served, Arithmetic.predict, rows)

    async def transform(self, name: str, rows: list[Raw], stale: bool) -> bytes:
        await self.shelf(name, stale)
        _, served = await self.current(name)
        return await _answer(b"coordinates", served, Arithmetic.transform, rows)

    async def neighbors(self, name: str, rows: list[Raw], stale: bool, k: int | None) -> bytes:
        await self.shelf(name, stale)
        shelf, served = await self.current(name)
        k = k or served.arithmetic.usual_k
        check_count(len(rows) * k, "neighbours", MAX_NEIGHBORS_IN_ALL)
        await served.follow(shelf)
        return await _answer(b"neighbors", served, Arithmetic.neighbors, rows, k)

    async def write(
        self, name: str, put: dict[bytes, bytes], delete: list[bytes], once: Once | None
    ) -> bytes:
        """Check examples against the current version, and store all the changes or none."""
        await self._started()
        checked, insist_at = None, float("inf")
        while not (answer := await self.cluster.recall(once)):
            shelf, served = await self.current(name)
            if (digest := shelf.current.digest) != checked:
                await served.check(put)
                checked = digest
            try:
                write = Write(name, digest, put, delete, insists=time.monotonic() > insist_at)
                return await self._commit(write, once)
            except OutdatedError:
                insist_at = min(insist_at, time.monotonic() + _DEFERENCE_SECONDS)
                await asyncio.sleep(_RETRY_SECONDS)
        return answer

    async def _commit(self, write: Write, once: Once | None) -> bytes:
        # Large writes that shared a log entry would be applied in one turn, past a heartbeat.
        is_large = len(write.put) + len(write.delete) > PORTION_ROWS
        async with self._large_write if is_large else contextlib.nullcontext():
            return await self.cluster.commit(write, once)

    async def _started(self) -> None:
        if not self._has_started.is_set():
            try:
                await asyncio.wait_for(self._has_started.wait(), CATCH_UP_SECONDS)
            except TimeoutError:
                raise UnavailableError(
                    "This node is starting, or has not yet met a majority. Nothing was changed."
                ) from None

    async def _start(self, files: dict[str, bytes]) -> None:
        while True:
            try:
                await self.cluster.catch_up()
                for name, file in files.items():
                    await self.publisher.publish(name, file, at_start=True)
                return
            except (UnavailableError, OutdatedError):
                await asyncio.sleep(_UPKEEP_SECONDS)

    async def _keep_up(self) -> None:
        """Load versions and index examples ahead of the requests that would wait for it."""
        self._catalogue.forget_unused(self.cluster.state)
        for name in list(self.cluster.state.shelves):
            # The model's own requests meet the same error, and report it.
            with contextlib.suppress(Exception):
                shelf, served = await self.current(name)
                await served.follow(shelf)


async def _answer(
    field: bytes, served: ServedModel, operation: Operation, rows: list[Raw], k: int = 0
) -> bytes:
    replies = await served.answer(operation, rows, k)
    items = b",".join([reply.items for reply in replies])
    if remarks := [reply.remarks for reply in replies if reply.remarks]:
        notes = msgspec.json.encode(sum(remarks, Remarks()).notes)
        return b'{"%b":[%b],"notes":%b}' % (field, items, notes)
    return b'{"%b":[%b]}' % (field, items)
