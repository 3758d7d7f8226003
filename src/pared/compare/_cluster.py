"""Running trials on a Dask cluster."""

import contextlib
import functools
import importlib.metadata
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import Any, cast

import distributed

from pared._errors import InputError
from pared._estimator import Held, held_by_workers
from pared.compare._design import Design
from pared.compare._plan import Skip
from pared.compare._trials import Finished, Outcome, Runner, Trial, attempt

CONNECT_SECONDS = 10
NO_WORKER_SECONDS = 60
_ASK_AGAIN_SECONDS = 5
_VERSION = importlib.metadata.version("pared")

# Dask's own annotations leave most of these calls untyped.
_dask: Any = distributed


@contextlib.contextmanager
def cluster_runner(address: str, design: Design) -> Iterator[Runner]:
    """Yield a runner on the workers of a scheduler, and leave nothing behind on them."""
    with _connect(address) as client:
        try:
            _await_worker(client, address)
            _check_versions(client)
            with held_by_workers(client, design) as held:
                yield functools.partial(_run, client, address, held)
        except (OSError, CancelledError, distributed.KilledWorker) as error:
            raise InputError(
                f"The Dask cluster at {address} failed ({str(error) or 'it went away'}). "
                "See its logs, or leave out --scheduler."
            ) from error


def _connect(address: str) -> Any:
    try:
        return _dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give its address, such as tcp://127.0.0.1:8786, or leave out --scheduler."
        ) from error


def _await_worker(client: Any, address: str) -> None:
    try:
        client.wait_for_workers(1, timeout=NO_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The Dask scheduler at {address} has had no worker for {NO_WORKER_SECONDS} seconds. "
            f"Start one with: dask worker {address}"
        ) from error


def _check_versions(client: Any) -> None:
    versions = client.run(importlib.metadata.version, "pared", on_error="return")
    for worker, theirs in versions.items():
        # An OSError is that of a worker that has just gone.
        if theirs != _VERSION and not isinstance(theirs, OSError):
            found = f"pared {theirs}" if isinstance(theirs, str) else "no pared"
            raise InputError(
                f"The Dask worker at {worker} has {found}. Install pared {_VERSION} there."
            )


def _run(
    client: Any, address: str, held: Held[Design], trials: Sequence[Trial], finished: Finished
) -> None:
    # Not `client.get_executor`: its futures never finish if fetching a result fails.
    futures = deque(client.submit(_attempt_on_worker, each, held, pure=False) for each in trials)
    for trial in trials:
        finished(trial, _fetch(client, address, futures.popleft()))


def _fetch(client: Any, address: str, future: Any) -> Outcome | Skip:
    """Ask afresh now and then: a request can wait 30 s on a worker that died with the result."""
    while True:
        try:
            return cast(Outcome | Skip, future.result(timeout=_ASK_AGAIN_SECONDS))
        except TimeoutError:
            _await_worker(client, address)


def _attempt_on_worker(trial: Trial, held: Held[Design]) -> Outcome | Skip:
    return attempt(held.value, trial)
