"""Following joblib's Dask backend. Dask is imported only once that is in use."""

import contextlib
import importlib
import secrets
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Generic, TypeVar

from joblib.parallel import get_active_backend

Value = TypeVar("Value")


def dask_client() -> Any:
    """Return the client of the cluster to which joblib now sends its work, or None."""
    return getattr(get_active_backend()[0], "client", None)


class Held(Generic[Value]):
    """A value that every worker has. As the argument of a task, only its name travels."""

    def __init__(self, value: Value) -> None:
        self.name, self.value = f"pared-{secrets.token_hex(8)}", value

    def __getstate__(self) -> dict[str, str]:
        return {"name": self.name}

    @cached_property
    def value(self) -> Value:
        held: Value = importlib.import_module("distributed").get_worker().plugins[self.name].value
        return held


@contextlib.contextmanager
def held_by_workers(client: Any, value: Value) -> Iterator[Held[Value]]:
    """Bring a value to each worker once, even to one that joins late or replaces another.

    Scattering would not do: Dask thins out the copies, and they are lost with their last worker.
    """
    held, plugin = Held(value), importlib.import_module("distributed").WorkerPlugin()
    plugin.value = value
    try:
        try:
            client.register_plugin(plugin, name=held.name)
        except OSError:  # Dask gives up on all workers if one dies meanwhile.
            client.register_plugin(plugin, name=held.name)
        yield held
    finally:
        # A lost scheduler holds nothing, and a worker that is lost meanwhile is no matter.
        with contextlib.suppress(Exception):
            client.unregister_worker_plugin(held.name)
