"""Settings and fixtures for the tests, and for the examples in docstrings and docs."""

from pathlib import Path

import pytest
from hypothesis import settings

OUTSIDE_DATA = Path(__file__).resolve().parent.parent / "shared" / "data"

# The first example of a test may compile a kernel, so no deadline would be fair.
settings.register_profile("pared", deadline=None, derandomize=True, max_examples=30, database=None)
settings.load_profile("pared")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of published data sets and answers, which are not ours to distribute."""
    if not OUTSIDE_DATA.is_dir():
        pytest.skip("the published data sets are not in ../shared/data")
    return OUTSIDE_DATA


@pytest.fixture(autouse=True)
def _examples_write_to_an_empty_folder(request, monkeypatch):
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
