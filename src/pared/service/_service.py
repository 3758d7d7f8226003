"""What the service does on one node, apart from HTTP. Answers are JSON."""

import asyncio
import contextlib
import logging
import time

from pared.raft import Node
from pared.service._catalogue import Catalogue
from pared.service._cluster import CATCH_UP_SECONDS, Cluster
from pared.service._errors import OutdatedError, UnavailableError
from pared.service._machine import ModelMachine
from pared.service._portions import PORTION_ROWS
from pared.service._publisher import Publisher
from pared.service._reads import Reads
from pared.service._records import Once, Write
from pared.service._served import Checks, ServedModel
from pared.service._state import Shelf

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
        self.reads = Reads(self.find)
        self._checks = Checks()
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

    async def find(self, name: str, stale: bool) -> tuple[Shelf, ServedModel]:
        await self.shelf(name, stale)
        return await self._current(name)

    async def write(
        self, name: str, put: dict[bytes, bytes], delete: list[bytes], once: Once | None
    ) -> bytes:
        """Check examples against the current version, and store all the changes or none."""
        await self._started()
        checked, insist_at = None, float("inf")
        while not (answer := await self.cluster.recall(once)):
            shelf, served = await self._current(name)
            if (digest := shelf.current.digest) != checked:
                await self._checks.check(served, put)
                checked = digest
            try:
                write = Write(name, digest, put, delete, insists=time.monotonic() > insist_at)
                return await self._commit(write, once)
            except OutdatedError:
                insist_at = min(insist_at, time.monotonic() + _DEFERENCE_SECONDS)
                await asyncio.sleep(_RETRY_SECONDS)
        return answer

    async def _current(self, name: str) -> tuple[Shelf, ServedModel]:
        """Return a model as this node has it now."""
        while True:
            state = self.cluster.state
            digest = state.shelf(name).current.digest
            served = await self._catalogue.get(state, name, digest)
            if (shelf := self.cluster.state.shelf(name)).current.digest == digest:
                return shelf, served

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
                is_alone = set(self.node.status().addresses) == {self.node.id}
                for name, file in files.items():
                    await self.publisher.start_with(name, file, is_alone)
                return
            except (UnavailableError, OutdatedError):
                await asyncio.sleep(_UPKEEP_SECONDS)

    async def _keep_up(self) -> None:
        """Load versions and index examples ahead of the requests that would wait for it."""
        self._catalogue.forget_unused(self.cluster.state)
        for name in list(self.cluster.state.shelves):
            # The model's own requests meet the same error, and report it.
            with contextlib.suppress(Exception):
                shelf, served = await self._current(name)
                await served.follow(shelf)
