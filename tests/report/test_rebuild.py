from pathlib import Path

import numpy as np
import polars as pl
import pytest

from pared.compare import METHODS
from pared.table import ReadOptions
from tests.report.pages import HOSTILE, fit, hostile_frame, run_listing
from tests.tables import planted


def assert_rebuilds(fitted, frame):
    saved, rebuilt = fitted.comparison.model, run_listing(fitted.page)["model"]
    assert rebuilt.columns == saved.columns
    np.testing.assert_array_equal(rebuilt.transform(frame), saved.transform(frame))
    np.testing.assert_array_equal(rebuilt.predict(frame), saved.predict(frame))


@pytest.mark.parametrize("method", METHODS)
def test_the_listing_gives_the_saved_model_for_every_method(tmp_path, method):
    fitted = fit(hostile_frame(60), tmp_path, [method], seed=3)
    assert fitted.comparison.model.method == method
    assert_rebuilds(fitted, hostile_frame(200))


def test_the_listing_repeats_the_options_and_the_contest_between_methods(tmp_path):
    frame = hostile_frame(task="regression")
    frame = frame.with_columns(site=np.arange(90) // 3).select("site", pl.exclude("site"))
    reading = ReadOptions(separator="|", missing=("n'a",))
    methods = ["none", "lasso", "pca"]
    fitted = fit(frame, tmp_path, methods, reading=reading, group="site", drop=(HOSTILE[3],))
    assert_rebuilds(fitted, frame)


def test_the_listing_draws_the_same_sample(tmp_path):
    frame = planted(6_000, n_noise=2)
    fitted = fit(frame, tmp_path, ["mds"])
    assert "sample" in " ".join(fitted.comparison.result.notes)
    assert_rebuilds(fitted, frame[:200])


@pytest.mark.parametrize("options", [[], ["--method", "isomap", "--neighbors", 7]], ids=str)
def test_the_listing_of_an_embedding_gives_its_coordinates(pared, options):
    hostile_frame().write_csv("t.csv")
    pared("embed", "t.csv", "--colour", HOSTILE[1], "--dimensions", 3, *options)
    embedding = run_listing(Path("pared-out/report.html").read_text(encoding="utf-8"))["embedding"]
    np.testing.assert_allclose(embedding.coordinates, pl.read_csv("pared-out/coordinates.csv"))


def test_the_listing_of_a_distance_matrix_gives_its_coordinates(pared):
    Path("t.csv").write_text("town,Ayr,Bath,Cork\nAyr,0,,\nBath,460,0,\nCork,470,430,0")
    pared("embed", "t.csv", "--distances")
    embedding = run_listing(Path("pared-out/report.html").read_text(encoding="utf-8"))["embedding"]
    written = pl.read_csv("pared-out/coordinates.csv").drop("label")
    np.testing.assert_allclose(embedding.coordinates, written)
