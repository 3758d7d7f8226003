import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pared.compare import METHODS, compare
from pared.model import load
from pared.table import TableError
from tests.tables import dataset_of, planted


@pytest.fixture(scope="module")
def model():
    return compare(dataset_of(planted()), methods=["relieff"], effort="quick").model


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_a_model_that_survives_its_file(method, tmp_path):
    fitted = compare(dataset_of(planted(n_noise=2)), methods=[method], effort="quick").model
    fitted.save(tmp_path / "model.pared")
    loaded, fresh = load(tmp_path / "model.pared"), planted(n_noise=2, seed=1)
    np.testing.assert_array_equal(loaded.transform(fresh), fitted.transform(fresh))
    np.testing.assert_array_equal(loaded.predict(fresh), fitted.predict(fresh))
    assert loaded.method == method
    assert np.mean(loaded.predict(fresh) == fresh["outcome"].to_numpy()) > 0.7


def test_every_kind_of_frame_gives_the_same_answer(model):
    frame = planted(20, seed=1)
    columns = frame.select("shade", "signal").to_dict(as_series=False)
    for same in (columns, pd.DataFrame(columns), frame.to_dicts()):
        np.testing.assert_array_equal(model.predict(same), model.predict(frame))


def test_a_row_gets_the_same_answer_alone_and_no_rows_get_none(model):
    frame = planted(20, seed=1)
    alone = [model.predict(frame[row : row + 1])[0] for row in range(20)]
    assert alone == model.predict(frame).tolist()
    assert model.predict(frame.clear()).shape == (0,)


def test_an_unseen_category_is_mentioned(model):
    with pytest.warns(UserWarning, match="unseen category.*mauve"):
        assert model.predict([{"signal": 9.0, "shade": "mauve"}]).tolist() == ["high"]


def test_a_missing_column_is_named(model):
    with pytest.raises(TableError, match="shade"):
        model.predict(pl.DataFrame({"signal": [1.0]}))


def test_a_saved_model_needs_no_scikit_learn(model, tmp_path):
    model.save(tmp_path / "model.pared")
    code = (
        "import sys; from pared.model import load;"
        "print(*load('model.pared').predict([{'signal': 9, 'shade': 'red'}]));"
        "print('sklearn' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert output.split() == ["high", "False"]
