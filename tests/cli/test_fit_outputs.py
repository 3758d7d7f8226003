"""The three files of `pared fit` appear together or not at all."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pared.model import Model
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


def test_a_full_disk_leaves_the_old_files(pared, old_outputs, monkeypatch):
    def no_room(model, path):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Model, "save", no_room)
    assert "No space left" in pared(*FIT, "--force", status=2).stderr
    assert written() == old_outputs


def test_ctrl_c_while_writing_lets_all_three_appear(pared, old_outputs, monkeypatch):
    save = Model.save

    def save_and_interrupt(model, path):
        save(model, path)
        os.kill(os.getpid(), signal.SIGINT)

    monkeypatch.setattr(Model, "save", save_and_interrupt)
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
