"""The golden file was written once and must never change. A new version adds another."""

import json
from pathlib import Path

import msgspec
import pytest

from pared._errors import InputError
from pared.kv._machine import Store
from pared.kv._requests import (
    Delete,
    Expire,
    Follow,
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
from tests.kv.model import run

GOLDEN = Path(__file__).parent / "golden" / "version-1.json"
COMMANDS = [
    Put("café", b"\x00\xff"),
    Grant(2.5),
    Grant(60),
    Grant(60),
    Put("leased", b"", 2),
    Put("expires", b"soon", 1),
    Renew(2),
    Increment("n", -7),
    Transaction(
        [ValueIs("n", b"-7"), ValueIs("none", None), RevisionIs("café", 1)],
        [Get("café"), Get("none"), Put("gone", b"x"), Increment("n", 9), Delete("none")],
        [Delete("n")],
    ),
    Delete("gone"),
    Expire(1, 0),
    Expire(2, 0),
    Revoke(3),
]


def golden(part):
    return [bytes.fromhex(each) for each in json.loads(GOLDEN.read_text())[part]]


def replayed():
    store = Store()
    assert [store.apply(command) for command in golden("commands")] == golden("answers")
    return store


def restored():
    store = Store()
    store.restore(iter(golden("snapshot")))
    return store


def test_today_writes_the_golden_bytes():
    assert list(map(encode, COMMANDS)) == golden("commands")
    assert list(replayed().snapshot()) == golden("snapshot")


@pytest.mark.parametrize("make_store", [replayed, restored])
def test_the_golden_store_opens_whole(make_store):
    store = make_store()
    revision, records, _ = msgspec.msgpack.decode(store.query(encode(List("", "", 10))))
    values = {key: record[16:] for key, record in records.items()}
    assert (revision, values) == (8, {"café": b"\x00\xff", "leased": b"", "n": b"2"})
    _, changes = msgspec.msgpack.decode(store.watch(encode(Follow("gone", True, 0)))())
    assert [(at, record[16:]) for _, at, record in changes] == [(5, b"x"), (7, b"")]
    assert store.leases.get(2) == (60, 1, 1)
    assert run(store, Grant(1)) == 4
    assert run(store, Revoke(2)) is True
    assert store.query(encode(Get("leased"))) == b""


def test_a_later_version_is_refused_and_changes_nothing():
    store = restored()
    with pytest.raises(InputError, match="has format 2"):
        store.restore(iter([msgspec.msgpack.encode([2, "anything"])]))
    assert list(store.snapshot()) == golden("snapshot")
