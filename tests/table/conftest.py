import gzip

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, gzipped if the name says so, and return its path."""

    def save(content, name="table.csv", encoding="utf-8"):
        data = content if isinstance(content, bytes) else content.encode(encoding)
        path = tmp_path / name
        path.write_bytes(gzip.compress(data, 1) if name.endswith(".gz") else data)
        return path

    return save
