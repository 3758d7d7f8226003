import pytest

from tests.processes import Cluster


@pytest.fixture
def cluster(tmp_path):
    with Cluster(tmp_path) as nodes:
        yield nodes
