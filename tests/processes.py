"""Real nodes in processes of their own, on loopback."""

import asyncio
import contextlib
import signal
import socket
import subprocess
import sys
import time

import psutil
from click.testing import CliRunner

from pared.cli import main
from pared.raft.net import server_status

PATIENCE_SECONDS = 60


def pared(*arguments):
    """Run a command in this process, and return click's result."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def wait_until(condition, what="the condition"):
    """Return the first true result of `condition`."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}.")
        time.sleep(0.02)
    return result


class Processes(contextlib.ExitStack):
    """Named processes with logs in `folder`, and their ports. Leaving the block kills them all."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.running = {}
        self.callback(self._kill_all)

    def free_address(self):
        reservation = self.enter_context(socket.socket())
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        # Linux lets a server listen beside this socket, which keeps the port through restarts.
        if sys.platform != "linux":
            reservation.close()
        return f"127.0.0.1:{port}"

    def spawn(self, name, command):
        assert name not in self.running, f"{name} is running"
        with (self.folder / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def signal(self, name, number):
        self.running[name].send_signal(number)

    def wait(self, name, seconds=PATIENCE_SECONDS):
        """Wait for a process to end, and return its exit status."""
        self.running[name].wait(seconds)
        return self.running.pop(name).returncode

    def stop(self, name):
        self.signal(name, signal.SIGTERM)
        return self.wait(name)

    def kill(self, *names):
        for name in names:
            self.signal(name, signal.SIGKILL)
        for name in names:
            self.wait(name)

    def _kill_all(self):
        for process in self.running.values():
            with contextlib.suppress(psutil.NoSuchProcess):
                if process.poll() is None:
                    for child in psutil.Process(process.pid).children(recursive=True):
                        child.kill()
        self.kill(*self.running)


class Cluster(Processes):
    """Nodes that each run `pared *command`, with their data in `folder`.

    with Cluster(tmp_path) as cluster:
        cluster.found("a", "b", "c")
        cluster.kill(cluster.leader())
    """

    def __init__(self, folder, command=("kv", "serve"), certs=None):
        super().__init__(folder)
        self.command = [sys.executable, "-m", "pared", *command]
        self.certs = certs
        self.addresses = {}
        self.options = {}

    @property
    def at(self):
        """The options that lead a client command to the cluster."""
        addresses = ",".join(self.addresses.values())
        return ["--at", addresses, "--timeout", str(PATIENCE_SECONDS), *self._tls]

    @property
    def _tls(self):
        return ["--certs", self.certs] if self.certs else []

    def define(self, name, *options):
        """Give a node an address, a directory and more options, without starting it."""
        if name not in self.addresses:
            self.addresses[name] = self.free_address()
            place = ["--data", self.folder / name, "--listen", self.addresses[name]]
            self.options[name] = ["--id", name, *place, *self._tls]
        self.options[name] += options

    def found(self, *names):
        """Start a new cluster, and return its leader."""
        for name in names:
            self.define(name)
        for name in names:
            self.define(name, "--peers", ",".join(map(self.member, names)))
        self.start(*names)
        return self.leader()

    def start_joining(self, name):
        self.define(name, "--join")
        self.start(name)

    def start(self, *names):
        """Start nodes with the options that they have always had."""
        for name in names:
            self.spawn(name, self.command + self.options[name])

    def member(self, name):
        return f"{name}={self.addresses[name]}"

    def status(self, name):
        """Return a node's own view, or None if it gives none."""
        if self.running[name].poll() is not None:
            raise RuntimeError(f"{name} has ended:\n{self.log(name)}")
        with contextlib.suppress(OSError):
            return asyncio.run(server_status(self.addresses[name], certs=self.certs))
        return None

    def leader(self):
        """Wait until the running nodes all answer and one leads, with something committed."""

        def find():
            views = [self.status(name) for name in self.running]
            if all(views):
                newest = max(views, key=lambda view: (view.term, view.role == "leader"))
                return newest.role == "leader" and newest.commit_index and newest.id
            return None

        return wait_until(find, "a leader")
