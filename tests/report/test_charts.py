import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import scale

from pared.report._chart import Axis, number
from pared.report._colours import GREY, Colouring, key_for
from pared.report._mistakes import confusion
from pared.report._paths import penalty_paths
from tests.tables import dataset_of, planted


@given(st.floats(-1e9, 1e9), st.floats(1e-9, 1e9), st.booleans())
def test_ticks_are_few_distinct_and_on_the_axis(low, span, flat):
    axis = Axis.around([low, low + (0 if flat else span)])
    values, labels = zip(*axis.ticks, strict=True)
    assert len(set(labels)) == len(labels) <= 7
    assert max(map(len, labels)) <= 8
    assert np.allclose(np.clip(values, axis.start, axis.end), values)


@pytest.mark.parametrize(
    ("value", "text"),
    [(-0.0, "0"), (0.1 + 0.2, "0.3"), (-1234, "−1230"), (180_400, "180k"), (2.5e6, "2.5M")],
)
def test_numbers_are_short(value, text):
    assert number(value) == text


def test_every_number_lies_in_the_range_that_its_colour_names():
    values = np.append(np.random.default_rng(0).integers(1990, 2020, 500), [9_000, np.nan])
    key = key_for(Colouring("year", values))
    assert key.swatches[key.of_rows[-1]].label == "missing"
    for value, place in zip(values[:-1], key.of_rows, strict=False):
        low, high = map(float, key.swatches[place].label.split(" to "))
        assert low <= value <= high


def test_dates_are_named_as_dates():
    key = key_for(Colouring("day", np.array([0.0, 365]), is_date=True))
    assert [each.label for each in key.swatches] == ["1970-01-01", "1971-01-01"]


def test_of_many_categories_the_commonest_get_the_colours():
    key = key_for(
        Colouring("c", np.repeat(np.arange(30.0), np.arange(30)), list(map(str, range(30))))
    )
    assert [each.label for each in key.swatches] == [*map(str, range(20, 30)), "20 more"]
    assert key.swatches[key.of_rows[0]].colour == GREY


def test_the_confusion_matrix_is_scikit_learns():
    truth, predicted = np.random.default_rng(0).integers(4, size=(2, 200))
    counts = [each.counts for each in confusion(truth, predicted, 4)]
    assert counts == confusion_matrix(truth, predicted).tolist()


def test_a_path_ends_at_the_coefficient_of_its_column():
    frame = planted(task="regression").drop("shade").with_columns(signal=-planted()["signal"])
    ranking = frame.columns[-2::-1]
    paths = penalty_paths(dataset_of(frame), np.arange(len(frame)), ranking)
    ridge = Ridge(0.01 * len(frame)).fit(scale(frame[ranking]), scale(frame["outcome"]))
    for swatch, expected in zip(paths.swatches[:6], ridge.coef_, strict=False):
        for chart in (paths.ridge, paths.lasso):
            [mark] = [each for each in chart.marks if each.colour == swatch.colour]
            share = int(mark.path.split()[-1]) / 1000
            drawn = chart.y.end + share * (chart.y.start - chart.y.end)
            assert drawn == pytest.approx(expected, abs=0.01)
