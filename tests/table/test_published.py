"""Published tables are understood with nothing but the target's name."""

from collections import Counter

import numpy as np
import pytest

from pared.table import (
    ColumnOptions,
    ReadOptions,
    read_table,
    read_values,
    stream_table,
    understand,
)

PENGUIN_EXTRAS = ["Sample Number", "Region", "Stage", "Individual ID", "Comments"]


@pytest.mark.parametrize(
    ("pattern", "target", "n_rows", "n_classes", "kinds", "set_aside"),
    [
        ("AirQuality*", "C6H6(GT)", 8991, 0, {"number": 12, "date": 1, "time": 1}, []),
        ("Ames*", "saleprice", 2930, 0, {"number": 35, "category": 44}, ["Order", "PID"]),
        ("ENB*", "Y1", 768, 0, {"number": 9}, []),
        ("cpu*", "class", 209, 0, {"number": 6, "category": 1}, []),
        ("penguins.csv", "species", 344, 3, {"number": 5, "category": 2}, []),
        ("*-raw.csv", "species", 344, 3, {"number": 6, "category": 4, "date": 1}, PENGUIN_EXTRAS),
        ("soybean*", "class", 683, 19, {"category": 35}, []),
        ("watermelon2_0_*", "好瓜", 17, 2, {"category": 6}, ["编号"]),
        ("watermelon2_0a*", "好瓜", 17, 2, {"category": 6}, ["编号"]),
        ("watermelon3_0_Ch*", "好瓜", 17, 2, {"number": 2, "category": 6}, ["编号"]),
        ("*gbk.csv", "好瓜", 17, 2, {"number": 2, "category": 6}, []),
        ("wine*", "quality", 1599, 6, {"number": 11}, []),
        ("GAMETES*20atts*", "class", 1600, 2, {"number": 20}, []),
        ("GAMETES*continuous*", "class", 1600, 0, {"number": 20}, []),
        ("GAMETES*missing*", "class", 1600, 2, {"number": 20}, []),
        ("GAMETES*mixed*", "class", 1600, 2, {"number": 20}, []),
        ("3Class*", "class", 1600, 3, {"number": 20}, []),
    ],
)
def test_published_table(outside_data, pattern, target, n_rows, n_classes, kinds, set_aside):
    (path,) = outside_data.glob(f"*/{pattern}")
    dataset = understand(read_table(path), ColumnOptions(target=target))
    assert (len(dataset.y), len(dataset.target.classes)) == (n_rows, n_classes)
    assert Counter(column.kind for column in dataset.columns) == kinds
    assert list(dataset.set_aside) == set_aside
    assert not (dataset.values == -200).any()

    (batch,) = stream_table(path, ReadOptions(), dataset.columns)
    again = read_values(batch, dataset.columns)
    np.testing.assert_array_equal(again.values[dataset.kept_rows], dataset.values)
    assert not again.notes
