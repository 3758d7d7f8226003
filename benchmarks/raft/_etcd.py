"""etcd, as Debian's `etcd-server` installs it."""

import asyncio
import contextlib
import itertools

import uvloop

from benchmarks.raft._grpc import Channel, decode, encode
from benchmarks.raft._load import KEYS, OFFER_SECONDS, VALUE, Stopwatch, now
from tests.processes import PATIENCE_SECONDS, Processes, wait_until

_QUICK_ELECTIONS = ["--heartbeat-interval=15", "--election-timeout=150", "--pre-vote"]
_PUTS = [encode(key.encode(), VALUE) for key in KEYS]
_GETS = [encode(key.encode()) for key in KEYS]


class Etcd(Processes):
    name = "etcd"

    def begin(self, load):
        """Start three nodes that suit the load or, without one, a failover."""
        self._options = [] if load else _QUICK_ELECTIONS
        self._for_clients = {name: self.free_address() for name in "abc"}
        self._for_peers = {name: f"http://{self.free_address()}" for name in "abc"}
        for name in "abc":
            self._start(name)
        self._leader = self._find_leader()

    def run(self, load):
        return uvloop.run(asyncio.wait_for(self._run(load), load.seconds + PATIENCE_SECONDS))

    def fail_over(self):
        leader = self._find_leader()
        seconds = uvloop.run(asyncio.wait_for(self._write_after_killing(leader), PATIENCE_SECONDS))
        self.wait(leader)
        self._start(leader)
        return seconds

    def _start(self, name):
        options = {
            "name": name,
            "data-dir": self.folder / name,
            "listen-client-urls": f"http://{self._for_clients[name]}",
            "advertise-client-urls": f"http://{self._for_clients[name]}",
            "listen-peer-urls": self._for_peers[name],
            "initial-advertise-peer-urls": self._for_peers[name],
            "initial-cluster": ",".join(map("=".join, self._for_peers.items())),
        }
        self.spawn(name, ["etcd", *(f"--{k}={v}" for k, v in options.items()), *self._options])

    @contextlib.asynccontextmanager
    async def _channels(self, names, method):
        loop, channels = asyncio.get_running_loop(), []
        try:
            for name in names:
                host, port = self._for_clients[name].split(":")
                _, channel = await loop.create_connection(lambda: Channel(method), host, port)
                channels.append(channel)
            yield channels
        finally:
            for channel in channels:
                channel.transport.abort()

    def _find_leader(self):
        async def ask():
            with contextlib.suppress(OSError):
                async with asyncio.timeout(2), self._channels("abc", "Maintenance/Status") as each:
                    statuses = [decode(await channel.ask(b"") or b"") for channel in each]
                leaders = {status.get(4) for status in statuses}
                if len(leaders) == 1 and None not in leaders:
                    members = [decode(status[1])[2] for status in statuses]
                    return "abc"[members.index(*leaders)]
            return None

        return wait_until(lambda: uvloop.run(ask()), "etcd's leader")

    async def _run(self, load):
        if load.is_read:
            async with self._channels([self._leader], "KV/Put") as [channel]:
                for start in range(0, len(_PUTS), 250):
                    await asyncio.gather(*map(channel.ask, _PUTS[start : start + 250]))
        method, requests = ("KV/Range", _GETS) if load.is_read else ("KV/Put", _PUTS)
        async with self._channels([self._leader] * load.connections, method) as channels:
            stopwatch, requests = Stopwatch(load), itertools.cycle(requests)
            expected = VALUE if load.is_read else b""
            callers = itertools.islice(itertools.cycle(channels), load.callers)
            await asyncio.gather(*(_call(it, requests, expected, stopwatch) for it in callers))
        return stopwatch.outcome()

    async def _write_after_killing(self, leader):
        async with self._channels(self.running.keys() - {leader}, "KV/Put") as channels:
            await channels[0].ask(_PUTS[0])
            await asyncio.sleep(0.3)
            acknowledged, killed = [], now()
            self.running[leader].kill()
            while not acknowledged:
                for channel in channels:
                    channel.call(_PUTS[0], lambda reply: reply and acknowledged.append(now()))
                await asyncio.sleep(OFFER_SECONDS)
            return acknowledged[0] - killed


def _call(channel, requests, expected, stopwatch):
    """Call again from each reply's callback, which is lighter than a task. Return a future."""
    done, called = asyncio.get_running_loop().create_future(), now()

    def on_reply(reply):
        nonlocal called
        if reply is None or expected not in reply:
            done.set_exception(RuntimeError(f"etcd answered {reply!r}."))
        elif called := stopwatch.note(called):
            channel.call(next(requests), on_reply)
        else:
            done.set_result(None)

    channel.call(next(requests), on_reply)
    return done
