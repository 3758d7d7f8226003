from dataclasses import replace

import pytest

from pared.compare import METHODS


@pytest.fixture
def patch_method(monkeypatch):
    return lambda name, **changes: monkeypatch.setitem(
        METHODS, name, replace(METHODS[name], **changes)
    )
