"""The three files of `pared fit` appear together or not at all."""

import errno
import itertools
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.tables import planted

FIT = ("fit", "table.csv", "--target", "outcome", "--methods", "none,pca", "--effort", "quick")
OUTPUTS = ["model.pared", "report.html", "result.json"]
# The command, with a method that never finishes on any thread and ignores exceptions.
STUCK = """
import contextlib, dataclasses, threading
from pared.cli import main
from pared.compare import METHODS

def stuck(training, size):
    print("stuck", flush=True)
    with contextlib.suppress(BaseException):
        threading.Event().wait(100)

METHODS["pca"] = dataclasses.replace(METHODS["pca"], fit=stuck, cost=lambda shape: 0.1)
main()
"""


@pytest.fixture
def old_outputs(pared):
    planted().write_csv("table.csv")
    Path("pared-out").mkdir()
    for name in OUTPUTS:
        Path("pared-out", name).write_bytes(b"old")
    return written()


def written():
    return {path.name: path.read_bytes() for path in Path("pared-out").iterdir()}


@pytest.mark.parametrize("failing", range(4))
def test_a_disk_error_at_any_sync_leaves_one_run_s_files(pared, old_outputs, monkeypatch, failing):
    syncs = itertools.count()

    def sync(descriptor):
        if next(syncs) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", sync)
    assert "No space left" in pared(*FIT, "--force", status=2).stderr
    assert sorted(written()) == OUTPUTS
    is_folder = failing == len(OUTPUTS)  # It is synced last, once all have their names.
    assert [content == b"old" for content in written().values()] == [not is_folder] * 3


def test_ctrl_c_while_writing_lets_all_three_appear(pared, old_outputs, monkeypatch):
    replace = Path.replace

    def replace_and_interrupt(partial, final):
        replace(partial, final)
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        pared(*FIT, "--force")
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert sorted(written()) == OUTPUTS
    assert b"old" not in written().values()


def test_ctrl_c_does_not_wait_for_a_fit(old_outputs):
    with subprocess.Popen(
        [sys.executable, "-c", STUCK, *FIT, "--force"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A CI job may ignore it.
    ) as process:
        try:
            assert "stuck" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=50)
        finally:
            process.kill()
    assert (process.returncode, errors.split()[-1]) == (1, "Aborted!")
    assert "Traceback" not in errors
    assert written() == old_outputs


def test_a_column_that_gives_the_target_away_is_named(pared):
    frame = planted()
    frame.with_columns(verdict=frame["outcome"] + "!").write_csv("table.csv")
    assert "Warning: 'verdict' gives the target away" in pared(*FIT).stderr
