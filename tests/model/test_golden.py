"""Files of every format version must open for ever, and give the answers that they gave then.

Never write these again. For a new version, add a folder.
"""

import json
import typing
from pathlib import Path

import numpy as np
import pytest

from pared._maps import AnyLearner, AnyMap
from pared.model import _file, load

GOLDEN = Path(__file__).parent / "golden"
FILES = sorted(GOLDEN.glob("version-*/*.pared"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_stored_model_gives_its_stored_answers(path):
    model, stored = load(path), json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(model.transform(stored["rows"]), stored["coordinates"], atol=1e-7)
    if model.target:
        assert model.predict(stored["rows"]).tolist() == pytest.approx(stored["predictions"])


def test_the_current_version_has_a_file_of_every_map_and_learner():
    models = [load(path) for path in FILES if path.parent.name == f"version-{_file.VERSION}"]
    kinds = {type(part) for model in models for part in (model.map, model.learner) if part}
    assert kinds == {*typing.get_args(AnyMap), *typing.get_args(AnyLearner)}
