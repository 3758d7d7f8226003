"""A leader's watches on the store, without a network."""

from random import Random

import pytest
from msgspec.msgpack import decode

from pared.kv._history import History
from pared.kv._machine import Store
from pared.kv._requests import Follow, Put, encode
from pared.raft.net._watches import Watches
from tests.kv.model import run


class Follower:
    """Asks again after each answer, as a client does."""

    def __init__(self, watches, prefix, is_whole_key, revision):
        self.watches, self.prefix, self.is_whole_key = watches, prefix, is_whole_key
        self.start = self.revision = revision
        self.changes, self.is_asking = [], False

    def ask(self):
        while not self.is_asking:
            self.is_asking = True
            query = encode(Follow(self.prefix, self.is_whole_key, self.revision))
            self.watches.add(self, 0, query, self.hear)

    def hear(self, seen):
        self.revision, changes = decode(seen.answer)
        self.changes += [(revision, key) for key, revision, _ in changes]
        self.is_asking = False

    def wants(self, key):
        return key == self.prefix if self.is_whole_key else key.startswith(self.prefix)


@pytest.mark.parametrize("seed", range(10))
def test_watches_that_come_and_go_miss_no_change(tiny_parts, seed):
    random, store, followers, written = Random(seed), Store(), [], []
    watches = Watches(store)
    store.restore(iter(store.snapshot()))

    def text(shortest):
        return "".join(random.choices("ab\0", k=random.randint(shortest, 4)))

    for turn in range(1, 300):
        if random.random() < 0.3:
            followers.append(Follower(watches, text(0), random.random() < 0.5, len(written)))
        if followers and random.random() < 0.25:
            watches.forget_all(followers.pop(random.randrange(len(followers))))
        for key in [text(1) for _ in range(random.choice([0, 1, 1, 1, 3, 20]))]:
            written.append((run(store, Put(key, b"v")), key))
        watches.after_turn(turn)
        for each in followers:
            each.ask()
            assert each.changes == [it for it in written[each.start :] if each.wants(it[1])]
    for each in followers:
        watches.forget_all(each)
    assert not store.watchers._resting


def test_a_write_looks_only_at_the_watches_that_it_concerns(monkeypatch):
    store, looked, changes = Store(), [], History.changes
    watches = Watches(store)
    followers = [Follower(watches, f"{number}/", number % 2 == 0, 0) for number in range(100)]
    for each in followers:
        each.ask()

    def counted(history, follow, after):
        looked.append((follow.prefix, after))
        return changes(history, follow, after)

    monkeypatch.setattr(History, "changes", counted)
    commands = Put("other", b""), Put("7/a", b""), Put("8/", b"")
    for turn, command in enumerate(commands, 1):
        run(store, command)
        watches.after_turn(turn)
    assert looked == [("7/", 1), ("8/", 2)]
