"""A command that runs only while a lock is held. Import this late."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence

import psutil

from pared._errors import InputError
from pared.kv import Client, Lock
from pared.kv._holding import TRUSTED_SHARE

_POLL_SECONDS = 0.01


def run_locked(
    store: Client, name: str, command: Sequence[str], seconds: float, wait: float | None
) -> int:
    """Return the command's exit status, as a shell would give it."""
    if shutil.which(command[0]) is None:  # Said now, and not after a long wait.
        raise InputError(f"{command[0]!r} is not a program that can be run.")
    with (
        _on_signals(lambda number: sys.exit(128 + number)),  # Leaves the queue on its way out.
        store.lock(name, seconds=seconds, wait=wait) as lock,
    ):
        status = _run(command, lock)
    return 128 - status if status < 0 else status


def _run(command: Sequence[str], lock: Lock) -> int:
    received: list[int] = []
    environment = {**os.environ, "PARED_FENCE": str(lock.fence)}
    # It stays in our process group, so that it can use the terminal.
    with _on_signals(received.append), subprocess.Popen(command, env=environment) as process:
        while not lock.is_lost:
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(_POLL_SECONDS)
            while received:
                number = received.pop()
                if number != signal.SIGINT or not sys.stdin.isatty():  # Ctrl-C reached it too.
                    _send(number, _with_descendants([psutil.Process(process.pid)]))
        _stop(process.pid, grace_seconds=(1 - TRUSTED_SHARE) * lock.lease.seconds / 2)
    return process.returncode


def _stop(pid: int, grace_seconds: float) -> None:
    family = _with_descendants([psutil.Process(pid)])
    _send(signal.SIGTERM, family)
    _, alive = psutil.wait_procs(family, grace_seconds)
    _send(signal.SIGKILL, _with_descendants(alive))


def _with_descendants(processes: list[psutil.Process]) -> list[psutil.Process]:
    family = list(processes)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            family += process.children(recursive=True)
    return family


def _send(number: int, processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.send_signal(number)


@contextlib.contextmanager
def _on_signals(handle: Callable[[int], object]) -> Iterator[None]:
    with contextlib.ExitStack() as restore:
        for number in signal.SIGTERM, signal.SIGHUP, signal.SIGINT:
            if signal.getsignal(number) != signal.SIG_IGN:  # As `nohup` leaves it.
                before = signal.signal(number, lambda number, _: handle(number))
                restore.callback(signal.signal, number, before)
        yield
