"""Taking a frame's plain numbers as one matrix changes no value, note or error."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pared.table import TableError, read_frame, read_values, table_from_frame, understand

LEARNED = understand(
    table_from_frame(
        {
            "Size": np.linspace(0, 9, 30),
            "count": np.arange(30) % 7,
            "depth": [-999, -999, *np.linspace(1, 2, 28)],
            "share": [f"{n}%" for n in range(30)],
            "zone": ["01", "02", "03"] * 10,
        }
    )
).columns
NEW = {
    "extra": ["a", "b", "c"],
    "zone": [2, 1, 7],
    "share": [0.1, 0.2, 0.3],
    "depth": [1.5, -999, 1.0],
    "count": [1, 2, 3],
    "size": [0.1, None, 2.5],
}


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"size": [1.0, np.inf, -1e200]},
        {"size": [np.nan] * 3},
        {"size": ["1,5", None, "2,25"]},
        {"size": np.float32([0.1, 0.2, 0.3]), "count": np.int8([1, 2, 3])},
        {"count": [True, False, True]},
        {"count ": [7, 8, 9]},
    ],
)
def test_a_frame_is_read_as_its_table_is(library, change):
    frame = library.DataFrame(NEW | change)
    quick, slow = read_frame(frame, LEARNED), read_values(table_from_frame(frame), LEARNED)
    np.testing.assert_array_equal(quick.values, slow.values)
    assert sorted(quick.notes) == sorted(slow.notes)
    assert np.isnan(quick.values[1, 2])
    assert list(frame.columns) == list(NEW | change)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_bad_cell_of_a_frame_is_named(library):
    with pytest.raises(TableError, match=r"row 2: column 'share' holds '12\.0', which has no %"):
        read_frame(library.DataFrame(NEW | {"share": [0.1, 12.0, 0.3]}), LEARNED)


@pytest.mark.parametrize("dtype", ["str", "string", "string[python]", "object", "category"])
def test_every_pandas_type_of_text_is_read_alike(dtype):
    frame = pd.DataFrame(NEW | {"zone": pd.Series(["03", None, "01"], dtype=dtype, name=0)})
    np.testing.assert_array_equal(read_frame(frame, LEARNED).values[:, 4], [2, np.nan, 0])
