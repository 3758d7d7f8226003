import os
import subprocess
import sys

import numpy as np
import pytest

from pared._numeric import kernel, require_memory

CALLEE = "from pared._numeric import kernel\n@kernel(inline=True)\ndef step(x): return x + {}\n"
CALLER = """
from callee import step
from pared._numeric import kernel

@kernel
def twice(x): return step(step(x))
"""
TAKES_A_RECORD = """
from typing import NamedTuple
from pared._numeric import kernel

class {0}(NamedTuple):
    x: int

@kernel
def first(record): return record.x

def twice(x): return first({0}(x + 1))
twice.stats = first.stats
"""


def run_caller(folder, **env):
    """Return the kernel's answer in a new process, and whether it came from the cache."""
    code = "from caller import twice; print(twice(0), len(twice.stats.cache_hits))"
    command = [sys.executable, "-B", "-c", code]
    output = subprocess.check_output(command, cwd=folder, env=os.environ | env, text=True)
    return tuple(map(int, output.split()))


@pytest.fixture
def project(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    return tmp_path


def test_the_cache_is_used_until_a_callee_in_another_file_changes(project):
    assert run_caller(project) == (2, False)
    assert run_caller(project) == (2, True)
    (project / "callee.py").write_text(CALLEE.format(5))
    assert run_caller(project) == (10, False)


def test_a_cache_left_by_an_older_release_may_name_classes_that_are_gone(tmp_path):
    for name in "Old", "New":
        (tmp_path / "caller.py").write_text(TAKES_A_RECORD.format(name))
        assert run_caller(tmp_path) == (1, False)


def test_kernels_run_where_no_cache_can_be_written(project):
    in_the_way = project / "__pycache__"
    in_the_way.write_text("a file, where a folder is wanted")
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(in_the_way))
    assert run_caller(project, **nowhere) == (2, False)


@kernel(reassociate=True)
def _sum_is_nan(values):
    total = 0.0
    for value in values:
        total += value
    return np.isnan(total)


def test_reassociation_does_not_hide_nan():
    assert _sum_is_nan(np.array([1.0, np.nan, 2.0]))
    assert not _sum_is_nan(np.array([1.0, 2.0]))


def test_a_job_that_cannot_fit_is_refused_with_its_size_and_the_remedy():
    with pytest.raises(MemoryError, match=r"The job needs 1,000,000\.0 GB .* Use fewer rows\."):
        require_memory(1e15, "The job", "Use fewer rows.")
