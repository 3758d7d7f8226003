"""PySyncObj, tuned. Run as a module, this is one of its nodes.

It is embedded, so the load is made inside its leader, from callbacks, which is its best case.
It never syncs its journal. It has no linearizable read but one that goes through the log.
"""

import itertools
import sys
import threading
import time
from multiprocessing import connection

from pysyncobj import FAIL_REASON, SyncObj, SyncObjConf, replicated

from benchmarks.raft._load import KEYS, OFFER_SECONDS, VALUE, Stopwatch, now
from tests.processes import PATIENCE_SECONDS, Processes, wait_until

_SETTINGS = {
    "pollerType": "select",
    "logCompactionMinEntries": 100_000,
    "raftMinTimeout": 0.15,
    "raftMaxTimeout": 0.3,
    "connectionRetryTime": 0.1,
    "sendBufferSize": 1 << 20,
    "recvBufferSize": 1 << 20,
}
_AIMS = {
    "throughput": {"autoTickPeriod": 0.0001, "appendEntriesPeriod": 0.0005},
    "latency": {
        "autoTickPeriod": 0.005,
        "appendEntriesPeriod": 0.02,
        "appendEntriesUseBatch": False,
    },
}


class PySyncObj(Processes):
    name = "PySyncObj"

    def begin(self, load):
        self._aim = "throughput" if load and load.callers > 1 else "latency"
        self._addresses = {name: self.free_address() for name in "abc"}
        self._pipes = {}
        for name in "abc":
            self._start(name)
        self._leader = self._find_leader()

    def run(self, load):
        return self._ask(self._leader, "run", load)

    def fail_over(self):
        leader = self._find_leader()
        time.sleep(0.3)
        killed = now()
        self.running[leader].kill()
        seconds = self._ask(min(self.running.keys() - {leader}), "first_write") - killed
        self.wait(leader)
        self._start(leader)
        return seconds

    def _start(self, name):
        path = self.folder / name
        others = [address for other, address in self._addresses.items() if other != name]
        with connection.Listener(f"{path}.pipe") as listener:
            arguments = [path, self._aim, self._addresses[name], *others]
            self.spawn(name, [sys.executable, "-m", __name__, *arguments])
            self._pipes[name] = self.enter_context(listener.accept())

    def _ask(self, name, method, *arguments):
        self._pipes[name].send((method, arguments))
        if not self._pipes[name].poll(PATIENCE_SECONDS):
            raise TimeoutError(f"PySyncObj did not finish {method}:\n{self.log(name)}")
        return self._pipes[name].recv()

    def _find_leader(self):
        def find():
            leaders = {self._ask(name, "known_leader") for name in self.running}
            names = [name for name, address in self._addresses.items() if {address} == leaders]
            return names and names[0]

        return wait_until(find, "PySyncObj's leader")


class _Store(SyncObj):
    def __init__(self, path, aim, address, *others):
        files = {"journalFile": f"{path}.journal", "fullDumpFile": f"{path}.dump"}
        super().__init__(address, others, SyncObjConf(**_SETTINGS, **_AIMS[aim], **files))
        self.values = dict.fromkeys(KEYS, VALUE)

    @replicated
    def put(self, key, value):
        self.values[key] = value

    @replicated
    def get(self, key):
        return self.values[key]

    def known_leader(self):
        leader = self.getStatus()["leader"]
        return leader.address if leader and self.isReady() else None

    def run(self, load):
        stopwatch, keys = Stopwatch(load), itertools.cycle(KEYS)
        for done in [self._call(load, keys, stopwatch) for _ in range(load.callers)]:
            done.wait(load.seconds + 2)
        return stopwatch.outcome()

    def first_write(self):
        acknowledged = []
        while not acknowledged:
            self.put(KEYS[0], VALUE, callback=lambda _, error: error or acknowledged.append(now()))
            time.sleep(OFFER_SECONDS)
        return acknowledged[0]

    def _call(self, load, keys, stopwatch):
        done, called = threading.Event(), now()

        def call():
            if load.is_read:
                self.get(next(keys), callback=on_answer)
            else:
                self.put(next(keys), VALUE, callback=on_answer)

        def on_answer(_, error):
            nonlocal called
            if error != FAIL_REASON.SUCCESS or (called := stopwatch.note(called)):
                call()
            else:
                done.set()

        call()
        return done


if __name__ == "__main__":
    with connection.Client(f"{sys.argv[1]}.pipe") as pipe:
        store = _Store(*sys.argv[1:])
        while True:
            method, arguments = pipe.recv()
            pipe.send(getattr(store, method)(*arguments))
