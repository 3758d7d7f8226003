import pytest

from pared.kv import Client, StoreNode, _history, _snapshot, _tree


@pytest.fixture
def tiny_parts(monkeypatch):
    """Make a few keys enough to split and merge leaves, close spans and cut pieces."""
    monkeypatch.setattr(_tree, "MAX_LEAF_KEYS", 8)
    monkeypatch.setattr(_history, "SPAN_BYTES", 700)
    monkeypatch.setattr(_history, "ANSWER_BYTES", 1_500)
    monkeypatch.setattr(_history, "HISTORY_BYTES", 12_000)
    monkeypatch.setattr(_snapshot, "PIECE_BYTES", 60)


@pytest.fixture
def node(tmp_path):
    with StoreNode(tmp_path / "data", listen="127.0.0.1:0") as node:
        yield node


@pytest.fixture
def kv(node):
    with Client(node.address) as kv:
        kv.get("ready")
        yield kv
