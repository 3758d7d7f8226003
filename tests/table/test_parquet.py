import datetime
import decimal
import uuid

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pared.table import (
    ReadOptions,
    TableError,
    read_table,
    read_values,
    stream_table,
    table_from_frame,
    understand,
)


def streamed(path, columns):
    batches = stream_table(path, ReadOptions(), columns)
    return np.concatenate([read_values(batch, columns).values for batch in batches])


def learned(frame):
    return understand(table_from_frame(frame)).columns


def test_dask_parts_come_in_order_and_their_index_is_set_aside(tmp_path):
    frame = pd.DataFrame({"x": np.arange(120) / 4}, index=np.arange(120) % 10)
    dd.from_pandas(frame, npartitions=12, sort=False).to_parquet(tmp_path, write_metadata_file=True)
    dataset = understand(read_table(tmp_path))
    assert dataset.set_aside == {"__null_dask_index__": "an id"}
    assert dataset.values.tolist() == frame.to_numpy().tolist()
    assert streamed(tmp_path, dataset.columns).tolist() == frame.to_numpy().tolist()


def test_spark_parts_have_columns_in_the_names_of_folders(tmp_path):
    parts = {
        "town=New%20York/part-00000-c000.snappy.parquet": {"x": [1, 2], "a.b": [None, None]},
        "town=New%20York/part-00001-c000.snappy.parquet": {"x": [], "a.b": []},
        "town=Oslo/part-00000-c000.snappy.parquet": {"a.b": [7], "x": [2.5]},
        "town=__HIVE_DEFAULT_PARTITION__/000000_0": {"x": [4.0], "a.b": [8.5]},
    }
    for name, cells in parts.items():
        pl.DataFrame(cells).write_parquet(tmp_path / name, mkdir=True)
    for marker in ["_SUCCESS", "town=Oslo/.part-00000-c000.snappy.parquet.crc"]:
        (tmp_path / marker).touch()
    table = read_table(tmp_path)
    assert table.cells.to_dict(as_series=False) == {
        "x": [1, 2, 2.5, 4],
        "a.b": [None, None, 7, 8.5],
        "town": ["New York", "New York", "Oslo", None],
    }
    dataset = understand(table)
    np.testing.assert_array_equal(streamed(tmp_path, dataset.columns), dataset.values)
    np.testing.assert_array_equal(streamed(tmp_path, dataset.columns[2:]), dataset.values[:, 2:])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.parquet", {"y": [1]}, r"Only one of .*a.parquet and .*b.parquet has the column 'x'"),
        ("b.parquet", {"x": [{"deep": 1}]}, "disagree on a column's type"),
        ("notes.txt", "x\n1\n", "notes.txt is a damaged Parquet file, or of another format"),
        ("_delta_log", "", "Delta table"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(tmp_path, name, content, message):
    pl.DataFrame({"x": [[1]]}).write_parquet(tmp_path / "a.parquet")
    if isinstance(content, str):
        (tmp_path / name).write_text(content)
    else:
        pl.DataFrame(content).write_parquet(tmp_path / name)
    with pytest.raises(TableError, match=message):
        read_table(tmp_path)


def test_a_bad_cell_is_named_by_its_row_in_the_whole_folder(tmp_path):
    pl.DataFrame({" X": [1, 2]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({" X": ["3", "lots"]}).write_parquet(tmp_path / "2.parquet")
    with pytest.raises(TableError, match="row 4: column 'X' holds 'lots'"):
        streamed(tmp_path, learned({"x": [0.5, 2]}))


def test_every_writers_types_are_understood(tmp_path):
    noon = datetime.datetime(1970, 1, 2, 12, tzinfo=datetime.UTC)
    cells = {
        "half": pa.array(np.array([0.5, 1], np.float16)),
        "price": [decimal.Decimal("0.50"), decimal.Decimal("1.00")],
        "moment": [noon, noon.replace(day=3)],
        "clock": [datetime.time(6, 30), datetime.time(7)],
        "wait": [datetime.timedelta(seconds=1.5), datetime.timedelta(seconds=2)],
        "code": pa.array(["7", "5"]).dictionary_encode(),
        "token": pa.array([uuid.UUID(int=n).bytes for n in (1, 2)], pa.uuid()),
        "pairs": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        "nothing": [None, None],
    }
    pq.write_table(pa.table(cells), tmp_path / "t.parquet", use_deprecated_int96_timestamps=True)
    dataset = understand(read_table(tmp_path / "t.parquet"))
    assert dataset.values.tolist() == [[0.5, 0.5, 1.5, 6.5, 1.5, 1], [1, 1, 2.5, 7, 2, 0]]
    assert list(dataset.set_aside) == ["token", "pairs", "nothing"]


def test_one_huge_row_group_is_held_a_page_at_a_time(tmp_path):
    frame = pl.DataFrame({"x": np.random.default_rng(0).random(4_000_000), "other": 0})
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=10**9, compression="uncompressed")
    assert pq.read_metadata(tmp_path / "t.parquet").num_row_groups == 1
    before, held, n_rows = pa.total_allocated_bytes(), [], 0
    for batch in stream_table(tmp_path / "t.parquet", ReadOptions(), learned({"x": [0.5, 2]})):
        assert batch.names == ["x"]
        held.append(pa.total_allocated_bytes() - before)
        n_rows += len(batch)
    assert n_rows == len(frame)
    assert 0 < max(held) < frame["x"].estimated_size() / 5
