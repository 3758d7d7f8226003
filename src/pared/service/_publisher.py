"""Changing a model's version: upload, check the examples, and switch in one command."""

import asyncio
import contextlib
import datetime
import hashlib
import logging
from collections.abc import Callable
from functools import partial

from pared.service._catalogue import Catalogue
from pared.service._cluster import Cluster
from pared.service._errors import ConflictError, OutdatedError, UnavailableError
from pared.service._portions import PORTION_BYTES
from pared.service._records import Abandon, Action, Once, Part, Publish, RollBack
from pared.service._served import ServedModel

ABANDONED_SECONDS = 600.0
_MAX_TRIES = 20
_UNCHECKED = -1

_log = logging.getLogger("pared.service")


class Publisher:
    def __init__(self, cluster: Cluster, catalogue: Catalogue) -> None:
        self._cluster = cluster
        self._catalogue = catalogue
        self._one_at_a_time = asyncio.Lock()

    async def publish(
        self, name: str, file: bytes, once: Once | None = None, at_start: bool = False
    ) -> bytes:
        digest = await _digest(file)
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        command = partial(Publish, name, digest, len(file), now, at_start)
        async with self._one_at_a_time:
            if answer := await self._cluster.recall(once):
                return answer
            shelf = self._cluster.state.shelves.get(name)
            if shelf and shelf.has_no_need_of(digest, at_start):
                return await self._cluster.commit(command(_UNCHECKED), once)
            candidate = await asyncio.to_thread(ServedModel.load, file)
            await self._check(name, candidate)
            await self._upload(digest, file)
            return await self._switch(name, digest, candidate, command, once)

    async def start_with(self, name: str, file: bytes, is_alone: bool) -> None:
        """Publish the file of a command line, unless that would undo what came after it."""
        digest, shelf = await _digest(file), self._cluster.state.shelves.get(name)
        # Among several, an earlier file is that of a node which has not been told of the later.
        if is_alone and shelf and digest not in shelf.started_with[-1:]:
            await self.publish(name, file)
        await self.publish(name, file, at_start=True)
        shelf = self._cluster.state.shelves.get(name)
        if shelf and shelf.current.digest != digest:
            _log.warning(
                "Model %r stays at version %d, which replaced the file of this start. To serve "
                "that file again, publish it or roll back.",
                name,
                shelf.current.number,
            )

    async def roll_back(self, name: str, number: int | None, once: Once | None = None) -> bytes:
        async with self._one_at_a_time:
            if answer := await self._cluster.recall(once):
                return answer
            state = self._cluster.state
            shelf = state.shelf(name)
            if number is None and shelf.current == shelf.versions[0]:
                raise ConflictError(f"Model {name!r} keeps no version before the current one.")
            version = shelf.version(shelf.current.number - 1 if number is None else number)
            file = await asyncio.to_thread(b"".join, state.files[version.digest])
            candidate = await asyncio.to_thread(ServedModel.load, file)
            command = partial(RollBack, name, version.number)
            return await self._switch(name, version.digest, candidate, command, once)

    async def drop_abandoned_uploads(self) -> None:
        """Drop the files that no version has, once they have stopped growing for a while."""
        earlier: set[tuple[str, int]] = set()
        while True:
            state = self._cluster.state
            uploads = {(digest, len(state.files[digest])) for digest in state.uploads()}
            for digest, _ in uploads & earlier:
                with contextlib.suppress(UnavailableError):
                    await self._cluster.commit(Abandon(digest))
            earlier = uploads
            await asyncio.sleep(ABANDONED_SECONDS)

    async def _check(self, name: str, candidate: ServedModel) -> None:
        if shelf := self._cluster.state.shelves.get(name):
            await candidate.follow(shelf, must_fit=True)

    async def _upload(self, digest: str, file: bytes) -> None:
        try:
            for start in range(0, len(file), PORTION_BYTES):
                await self._cluster.commit(Part(digest, start, file[start : start + PORTION_BYTES]))
        except UnavailableError:
            raise UnavailableError("The upload lost its majority. Nothing was published.") from None

    async def _switch(
        self,
        name: str,
        digest: str,
        candidate: ServedModel,
        command: Callable[[int], Action],
        once: Once | None,
    ) -> bytes:
        with self._catalogue.staging(name, digest, candidate):
            for _ in range(_MAX_TRIES):
                await self._check(name, candidate)
                try:
                    return await self._cluster.commit(command(candidate.revision), once)
                except OutdatedError as error:
                    refusal = error
                await self._cluster.catch_up()
        raise refusal


async def _digest(file: bytes) -> str:
    return (await asyncio.to_thread(hashlib.sha256, file)).hexdigest()
