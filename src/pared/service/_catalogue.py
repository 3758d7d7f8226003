"""The versions that this node has loaded."""

import asyncio
import contextlib
from collections.abc import Iterator, Sequence

from pared.service._served import ServedModel
from pared.service._state import State

_Key = tuple[str, str]  # A model's name, and its file's digest.


class Catalogue:
    def __init__(self) -> None:
        self._loaded: dict[_Key, asyncio.Future[ServedModel]] = {}
        self._staged: set[_Key] = set()

    async def get(self, state: State, name: str, digest: str) -> ServedModel:
        loading = self._loaded.get((name, digest))
        if loading is None:
            loading = asyncio.ensure_future(asyncio.to_thread(_load, state.files[digest]))
            self._loaded[name, digest] = loading
        return loading.result() if loading.done() else await asyncio.shield(loading)

    @contextlib.contextmanager
    def staging(self, name: str, digest: str, served: ServedModel) -> Iterator[None]:
        """Keep a version that is about to be current, since checking it has built its index."""
        loaded = self._loaded[name, digest] = asyncio.get_running_loop().create_future()
        loaded.set_result(served)
        self._staged.add((name, digest))
        try:
            yield
        finally:
            self._staged.remove((name, digest))

    def forget_unused(self, state: State) -> None:
        used = {(shelf.name, shelf.current.digest) for shelf in state.shelves.values()}
        for key in self._loaded.keys() - used - self._staged:
            del self._loaded[key]


def _load(parts: Sequence[bytes]) -> ServedModel:
    return ServedModel.load(b"".join(parts))
