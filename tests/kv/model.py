"""The store, written slowly and obviously, and random requests for it."""

import copy
import struct

from msgspec.msgpack import decode

from pared.kv._requests import (
    Delete,
    Expire,
    Get,
    Grant,
    Increment,
    List,
    Put,
    Renew,
    RevisionIs,
    Revoke,
    Transaction,
    ValueIs,
    encode,
)


class Failed(Exception):
    pass


class Model:
    def __init__(self, max_lease_keys):
        self.max_lease_keys = max_lease_keys
        self.keys = {}  # Each to its value, revision and lease.
        self.changes = []
        self.renewals = {}
        self.granted = 0

    def apply(self, command):
        before = copy.deepcopy(vars(self))
        try:
            return self._run(command)
        except Failed as failure:
            vars(self).update(before)
            return str(failure)

    def record(self, key):
        if key not in self.keys:
            return b""
        value, revision, lease = self.keys[key]
        return struct.pack(">QQ", revision, lease or 0) + value

    def list(self, prefix, after, limit):
        keys = sorted(key for key in self.keys if key.startswith(prefix) and key > after)
        return [(key, self.record(key)) for key in keys[:limit]], len(keys) > limit

    def _run(self, command):
        match command:
            case Get(key):
                return self.record(key) or None
            case Put(key, value, lease):
                return self._put(key, value, lease)
            case Delete(key):
                return self._delete(key)
            case Increment(key, by):
                return self._increment(key, by)
            case Transaction(when, then, otherwise):
                holds = all(map(self._holds, when))
                results = [self._run(step) for step in (then if holds else otherwise)]
                return [holds, len(self.changes), results]
            case Grant():
                self.granted += 1
                self.renewals[self.granted] = 0
                return self.granted
            case Renew(lease):
                if lease not in self.renewals:
                    raise Failed("LeaseLostError")
                self.renewals[lease] += 1
                return lease
            case Revoke(lease):
                return lease in self.renewals and self._end(lease)
            case Expire(lease, renewals):
                return self.renewals.get(lease) == renewals and self._end(lease)

    def _holds(self, condition):
        value, revision, _ = self.keys.get(condition.key, (None, 0, None))
        if isinstance(condition, ValueIs):
            return value == condition.value
        return revision == condition.revision

    def _put(self, key, value, lease):
        self.keys[key] = value, len(self.changes) + 1, lease
        self.changes.append((key, len(self.changes) + 1, self.record(key)))
        if lease and lease not in self.renewals:
            raise Failed("LeaseLostError")
        if lease and len(self._keys_of(lease)) > self.max_lease_keys:
            raise Failed("LimitError")
        return len(self.changes)

    def _delete(self, key):
        if self.keys.pop(key, None) is None:
            return False
        self.changes.append((key, len(self.changes) + 1, b""))
        return True

    def _increment(self, key, by):
        value, _, lease = self.keys.get(key, (b"0", 0, None))
        try:
            number = int(value) + by
        except ValueError:
            raise Failed("NotANumberError") from None
        if number not in range(-(2**63), 2**63):
            raise Failed("LimitError")
        if by:
            self._put(key, str(number).encode(), lease)
        return number

    def _keys_of(self, lease):
        return sorted(key for key, (_, _, holder) in self.keys.items() if holder == lease)

    def _end(self, lease):
        for key in self._keys_of(lease):
            self._delete(key)
        del self.renewals[lease]
        return True


def run(store, command):
    """Return a store's answer as the model gives it: decoded, or the name of the error."""
    encoded = encode(command)
    try:
        return decode(store.apply(encoded))
    except (ValueError, RuntimeError) as error:
        return type(error).__name__


def random_key(random, shortest=1):
    return "".join(random.choices("ab\0é😀", k=random.randint(shortest, 2)))


def random_value(random):
    return random.choice([b"", b"7", b"-3\n", b"\xff", b"word" * 10, b"%d" % (2**63 - 1)])


def random_operation(random):
    key, lease = random_key(random), random.choice([None, None, random.randint(1, 4)])
    put = Put(key, random_value(random), lease)
    return random.choice([put, put, Delete(key), Increment(key, random.randint(-1, 2))])


def random_transaction(random):
    def condition():
        key = random_key(random)
        value = random.choice([None, random_value(random)])
        return random.choice([ValueIs(key, value), RevisionIs(key, random.randint(0, 3))])

    def steps():
        choices = ([random_operation(random), Get(random_key(random))] for _ in range(4))
        return [random.choice(pair) for pair in choices]

    return Transaction([condition() for _ in range(random.randint(0, 2))], steps(), steps())


def random_command(random):
    if random.random() < 0.8:
        return random.choice([random_operation, random_operation, random_transaction])(random)
    lease = random.randint(1, 4)
    ends = [Revoke(lease), Expire(lease, random.randint(0, 1))]
    return random.choice([Grant(5), Grant(5), Renew(lease), random.choice(ends)])


def random_query(random):
    listing = List(random_key(random, 0), random_key(random, 0), random.choice([1, 3, 100]))
    return random.choice([Get(random_key(random)), listing])
