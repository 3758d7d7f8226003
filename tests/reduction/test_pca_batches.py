import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pared.reduction import PCA, Batches, _batches, _streamed_rows


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(_batches, "_BATCH_CELLS", 1)


@pytest.fixture
def save(tmp_path):
    def save(rows, name="rows.parquet"):
        pl.DataFrame(rows).write_parquet(tmp_path / name)
        return tmp_path / name

    return save


def rows_with(spreads, n_rows=2000):
    random = np.random.default_rng(0)
    rotation = np.linalg.qr(random.standard_normal((len(spreads), len(spreads)))).Q
    return (random.standard_normal((n_rows, len(spreads))) * spreads) @ rotation + 3


def assert_is_the_svd(pca, rows, tolerance=1e-10):
    _, singular_values, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    count, variances = pca.n_components_, singular_values**2 / (len(rows) - 1)
    assert_allclose(pca.singular_values_, singular_values[:count], rtol=tolerance)
    assert_allclose(np.abs(pca.components_ @ axes[:count].T), np.eye(count), atol=100 * tolerance)
    assert_allclose(pca.explained_variance_ratio_, variances[:count] / variances.sum(), tolerance)
    assert_allclose(pca.noise_variance_, variances[count:].sum() / max(1, len(axes) - count))
    assert_allclose(pca.mean_, rows.mean(axis=0), rtol=1e-12)
    assert pca.n_samples_ == len(rows)


@pytest.mark.parametrize("n_components", [None, 0, 3, 0.9, "mle"])
@pytest.mark.parametrize("n_rows", [8, 2000])
def test_a_file_gives_the_fit_of_its_rows(save, n_components, n_rows):
    rows = rows_with([9, 7, 5, 3, 1.3, 1.2, 1.1, 1], n_rows)
    stored, loaded = PCA(n_components, whiten=True), PCA(n_components, whiten=True)
    coordinates = stored.fit_transform(str(save(rows)))
    assert_allclose(coordinates, loaded.fit_transform(rows), atol=1e-9)
    assert_allclose(stored.explained_variance_, loaded.explained_variance_, atol=1e-9)
    assert stored.feature_names_in_.tolist() == [f"column_{j}" for j in range(8)]


def test_small_axes_keep_their_digits_in_sorted_rows(save):
    rows = rows_with(10.0 ** -np.arange(8))
    rows = rows[np.argsort(rows[:, 0])]
    assert_is_the_svd(PCA().fit(save(rows)), rows, tolerance=1e-7)


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e200), (0, 1e-200)])
def test_offsets_and_units_change_no_axis(save, offset, unit):
    rows = np.round(64 * rows_with([4, 3, 2, 1]))
    pca, plain = PCA().fit(save((rows + offset) * unit)), PCA().fit(rows)
    assert_allclose(pca.components_, plain.components_, atol=1e-12)
    assert_allclose(pca.singular_values_ / unit, plain.singular_values_, rtol=1e-12)


def test_constant_rows_have_no_variance(save):
    pca = PCA(2).fit(save(np.full((1000, 3), 0.1)))
    assert (pca.explained_variance_.tolist(), pca.mean_.tolist()) == ([0, 0], [0.1] * 3)


@pytest.mark.parametrize(("n_rows", "scatter_columns"), [(500, 8192), (500, 10), (100, 10)])
def test_many_columns_give_the_leading_axes(save, monkeypatch, n_rows, scatter_columns):
    monkeypatch.setattr(_streamed_rows, "_SCATTER_COLUMNS", scatter_columns)
    monkeypatch.setattr(_streamed_rows, "_ALL_AXES_COLUMNS", 10)
    monkeypatch.setattr(_streamed_rows.StreamedRows, "n_free_vectors", 2)
    rows = rows_with(np.arange(1, 401) ** -1.5, n_rows)
    assert_is_the_svd(PCA(3).fit(save(rows)), rows)


def test_too_many_columns_for_every_axis_are_refused(save, monkeypatch):
    monkeypatch.setattr(_streamed_rows, "_SCATTER_COLUMNS", 2)
    with pytest.raises(ValueError, match=r"3 columns are too many.*as a count"):
        PCA(0.9).fit(save(rows_with([3, 2, 1])))


def test_every_source_gives_the_same_coordinates(tmp_path):
    rows = rows_with([4, 3, 2, 1])
    frame = pd.DataFrame(rows, columns=["a", "b.c", "^d$", "*"], index=np.arange(2000) ** 2)
    parted = dd.from_pandas(frame, npartitions=12)
    parted.to_parquet(tmp_path / "parts")
    expected = PCA(2).fit_transform(rows)
    lazy = pl.from_pandas(frame).lazy()
    for source in [tmp_path / "parts", lazy, parted, da.from_array(rows, chunks=(700, 3))]:
        pca = PCA(2)
        assert_allclose(pca.fit_transform(source), expected, atol=1e-10)
        names = getattr(pca, "feature_names_in_", [])
        assert list(names) == ([] if isinstance(source, da.Array) else list(frame.columns))


def test_types_are_those_of_rows_in_memory(save):
    singles = save(rows_with([2, 1]).astype(np.float32))
    pca = PCA().fit(singles)
    assert pca.components_.dtype == pca.transform(singles).dtype == np.float32
    mixed = pl.DataFrame({"n": [1, 2, 6], "yes": [True, False, True], "price": [1.5, 2, 0.25]})
    path = save(mixed.cast({"price": pl.Decimal(5, 2)}))
    assert_allclose(PCA().fit(path).mean_, [3, 2 / 3, 1.25])


def test_transform_finds_columns_by_name_and_yields_pieces(save):
    frame = pl.DataFrame(rows_with([3, 2, 1]), schema=["a", "b", "c"])
    other = save(frame.select("c", pl.lit("x").alias("label"), "a", "b"))
    pca = PCA(2).fit(Batches(other, columns=["a", "b", "c"]))
    pieces = list(pca.transform_batches(other))
    assert [len(piece) for piece in pieces] == [512, 512, 512, 464]
    assert_allclose(np.concatenate(pieces), pca.transform(frame), atol=1e-12)
    assert list(pca.set_output(transform="pandas").transform(other)) == ["pca0", "pca1"]
    with pytest.raises(ValueError, match="no column 'b'"):
        pca.transform(save(frame.drop("b")))
    with pytest.raises(ValueError, match="2 features, but PCA is expecting 3"):
        PCA().fit(frame.to_numpy()).transform(save(frame.drop("b")))
    with pytest.raises(NotFittedError):
        PCA().transform_batches(other)


def test_a_fit_goes_on_in_a_pipeline_and_in_partial_fit(save):
    frame = pl.DataFrame(rows_with([3, 2, 1]))
    path = save(frame[:1500])
    assert_allclose(make_pipeline(PCA(2), StandardScaler()).fit_transform(path).std(axis=0), 1)
    assert_is_the_svd(PCA(2).fit(path).partial_fit(frame[1500:]), frame.to_numpy())


@pytest.mark.parametrize(
    ("column", "message"),
    [
        (["x"] * 1000, r"'b' of .*rows.parquet holds String.*Batches\(X, columns="),
        ([None] * 1000, "'b' .* null or NaN in row 0"),
        ([1] * 999 + [None], "'b' .* null or NaN in row 999"),
        ([1.0] * 600 + [np.inf] * 400, "'b' .* infinity in row 600"),
    ],
)
def test_what_is_not_a_number_is_named(save, column, message):
    with pytest.raises(ValueError, match=message):
        PCA().fit(save({"a": range(1000), "b": column}))


def test_other_mistakes_are_named(save, tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        PCA().fit(tmp_path / "nowhere.parquet")
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n3,4\n")
    with pytest.raises(ValueError, match=r"rows\.csv .* another format"):
        PCA().fit(tmp_path / "rows.csv")
    with pytest.raises(ValueError, match=r"shape \(0, 2\)"):
        PCA().fit(save(np.empty((0, 2))))
    with pytest.raises(ValueError, match="n_components must be"):
        PCA(3).fit(save(rows_with([2, 1])))


def test_no_array_grows_with_the_rows(save, monkeypatch):
    monkeypatch.setattr(_batches, "_FEWEST_ROWS", 4000)
    rows = rows_with(10.0 ** -np.arange(8), 200_000)
    path = save(rows)
    PCA().fit(save(rows[:600], "first.parquet"))  # Imports take memory too.
    tracemalloc.start()
    try:
        n_rows = sum(map(len, PCA().fit(path).transform_batches(path)))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert n_rows == len(rows)
    assert peak < rows.nbytes / 5
