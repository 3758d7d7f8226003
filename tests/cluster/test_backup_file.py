"""The golden backup was written once and must never change. A new version adds another."""

import asyncio
import errno
import hashlib
import shutil
from pathlib import Path

import pytest

from pared._errors import InputError
from pared.raft import Node
from pared.raft.backup import Backup, restore_backup, save_backup
from pared.raft.storage import FileDisk
from tests.processes import pared
from tests.raft.test_formats import Words

GOLDEN = Path(__file__).parent / "golden" / "version-1.backup"
PIECES = [b"ash", b"", b"elm", bytes(range(256))]


def save(path, pieces=PIECES, **options):
    async def stream():
        for piece in pieces:
            yield piece

    asyncio.run(save_backup(path, "words", stream(), **options))


def served_words(data, *added, **options):
    machine = Words()
    machine.kind = "words"

    async def serve():
        async with Node(machine, data, listen="127.0.0.1:0", **options) as node:
            for word in added:
                await node.client.execute(word)
            await node.catch_up()
            return machine.words

    return asyncio.run(serve())


def test_the_format_has_not_changed(tmp_path):
    save(tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == GOLDEN.read_bytes()
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0


def test_the_golden_backup_starts_a_node_of_any_id_which_then_resumes(tmp_path):
    assert pared("cluster", "restore", GOLDEN, "--data", tmp_path).exit_code == 0
    assert served_words(tmp_path, b"oak", id="z") == [*PIECES, b"oak"]
    assert served_words(tmp_path, id="z") == [*PIECES, b"oak"]


def test_every_flipped_bit_and_every_cut_is_noticed(tmp_path):
    whole, path = GOLDEN.read_bytes(), tmp_path / "backup"
    flipped = [whole[:at] + bytes([byte ^ 2]) + whole[at + 1 :] for at, byte in enumerate(whole)]
    for data in [*flipped, *(whole[:size] for size in range(len(whole))), whole + b"\n"]:
        path.write_bytes(data)
        with pytest.raises(InputError, match=r"is damaged|is not a file that"):
            restore_backup(path, tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_later_version_is_not_called_damage(tmp_path):
    content = b"paredbak\2\0\0\0something new"
    (tmp_path / "backup").write_bytes(content + hashlib.sha256(content).digest())
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        Backup(tmp_path / "backup")


def test_a_backup_that_breaks_off_leaves_the_last_one(tmp_path):
    def pieces():
        yield b"ash"
        raise TimeoutError

    shutil.copy(GOLDEN, tmp_path / "backup")
    with pytest.raises(TimeoutError):
        save(tmp_path / "backup", pieces(), replace=True)
    with pytest.raises(InputError, match="exists"):
        save(tmp_path / "backup", [b"other"])
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [GOLDEN.read_bytes()]


def test_a_used_directory_is_left_alone(tmp_path):
    served_words(tmp_path, b"kept")
    result = pared("cluster", "restore", GOLDEN, "--data", tmp_path)
    assert (result.exit_code, "is not empty" in result.stderr) == (2, True)
    assert served_words(tmp_path) == [b"kept"]


def fail(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_restore_that_fails_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(FileDisk, "sync", fail)
    result = pared("cluster", "restore", GOLDEN, "--data", tmp_path / "data")
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []


def test_a_restore_that_was_killed_starts_no_empty_cluster(tmp_path):
    restore_backup(GOLDEN, tmp_path)
    (tmp_path / "backup.raft-restored").write_bytes(GOLDEN.read_bytes()[:100])
    with pytest.raises(InputError, match="cut short"):
        served_words(tmp_path)


@pytest.mark.parametrize("step", ["rename", "truncate", "remove"])
def test_a_first_start_that_fails_can_be_repeated(tmp_path, monkeypatch, step):
    restore_backup(GOLDEN, tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(FileDisk, step, fail)
        with pytest.raises(OSError, match="No space"):
            served_words(tmp_path)
    assert served_words(tmp_path, id="b") == PIECES


@pytest.mark.parametrize(
    "options", [{"join": True}, {"peers": {"a": "127.0.0.1:1", "b": "127.0.0.1:2"}}]
)
def test_a_restored_directory_is_not_one_of_several(tmp_path, options):
    """Three nodes restored from one file would otherwise be three clusters."""
    restore_backup(GOLDEN, tmp_path)
    with pytest.raises(InputError, match="cluster of one"):
        served_words(tmp_path, **options)
    assert served_words(tmp_path) == PIECES
