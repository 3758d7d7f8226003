import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_swiss_roll

from tests.tables import planted

TOWNS = {"Ayr": (0, 0), "=Bath": (3, 0), "北京": (3, 4), "<b>$x$": (9, 1)}


def coordinates():
    return pl.read_csv("pared-out/coordinates.csv")


def applied(pared, table):
    return pl.read_csv(io.StringIO(pared("apply", "pared-out/model.pared", table).stdout))


def picture_text():
    return {each.text for each in ElementTree.parse("pared-out/picture.svg").iterfind(".//{*}text")}


def write_matrix(matrix, rows=tuple(TOWNS), columns=tuple(TOWNS)):
    cells = [[label, *map(str, row)] for label, row in zip(rows, matrix, strict=True)]
    lines = map(",".join, [["", *columns], *cells])
    Path("towns.csv").write_text("\n".join(lines).replace("nan", ""), encoding="utf-8")


@pytest.fixture
def distances():
    return cdist(list(TOWNS.values()), list(TOWNS.values()))


@pytest.mark.parametrize("method", ["pca", "mds", "kernel-pca", "isomap", "lle"])
def test_the_model_places_the_rows_where_the_embedding_has_them(pared, method):
    planted().write_csv("table.csv")
    pared("embed", "table.csv", "--method", method, "--dimensions", 3, "--colour", "Outcome")
    assert coordinates().columns == ["dim1", "dim2", "dim3"]
    planted().drop("outcome").write_csv("bare.csv")
    np.testing.assert_allclose(applied(pared, "bare.csv"), coordinates(), atol=1e-6)
    assert {"outcome", "high", "low"} <= picture_text()


def test_isomap_unrolls_a_roll(pared):
    points, along = make_swiss_roll(1500, random_state=0)
    pl.DataFrame(points).with_columns(along=along).write_csv("roll.csv")
    pared("embed", "roll.csv", "--method", "isomap", "--colour", "along")
    assert abs(spearmanr(coordinates()["dim1"], along).statistic) > 0.99


def test_an_id_labels_the_rows(pared):
    planted(20).with_columns(name=pl.Series([f"plot{row}" for row in range(20)])).write_csv("t.csv")
    pared("embed", "t.csv", "--dimensions", 1)
    assert coordinates()["label"].to_list() == [f"plot{row}" for row in range(20)]
    assert "plot7" in picture_text()


def test_rows_after_an_empty_one_can_still_be_told_apart(pared):
    Path("t.csv").write_text("a,b\n1.5,2\n,\n3.5,1\n0.5,7\n")
    pared("embed", "t.csv")
    assert coordinates()["label"].to_list() == ["line 2", "line 4", "line 5"]


@pytest.mark.parametrize("form", ["whole", "lower triangle", "rows reversed"])
def test_distances_come_back_and_labels_stay_text(pared, distances, form):
    if form == "rows reversed":
        write_matrix(distances[::-1], rows=list(TOWNS)[::-1])
    else:
        write_matrix(distances if form == "whole" else np.where(np.tri(4), distances, np.nan))
    pared("embed", "towns.csv", "--distances")
    assert coordinates()["label"].to_list() == ["Ayr", "'=Bath", "北京", "<b>$x$"]
    np.testing.assert_allclose(pdist(coordinates().drop("label")), pdist(list(TOWNS.values())))
    assert set(TOWNS) <= picture_text()


def test_a_new_town_is_placed_by_its_distances_and_needs_them_all(pared, distances):
    write_matrix(distances)
    pared("embed", "towns.csv", "--distances")
    new = cdist([(5, 7)], list(TOWNS.values()))
    write_matrix(new, rows=["Cork"])
    placed = applied(pared, "towns.csv")
    np.testing.assert_allclose(cdist(placed, coordinates().drop("label")), new)
    write_matrix([[1, np.nan, 2, 3]], rows=["Cork"])
    assert "not a distance" in pared("apply", "pared-out/model.pared", "towns.csv", status=2).stderr


@pytest.mark.parametrize(
    ("cells", "value", "expected"),
    [
        ([(0, 1)], 7, "symmetric"),
        ([(0, 1), (1, 0)], -3, "negative"),
        ([(0, 1), (1, 0)], np.nan, "missing"),
        ([(2, 2)], 1, "not 0"),
    ],
)
def test_what_is_no_distance_matrix_is_refused(pared, distances, cells, value, expected):
    distances[tuple(np.transpose(cells))] = value
    write_matrix(distances)
    assert expected in pared("embed", "towns.csv", "--distances", status=2).stderr


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--distances"], "not a square matrix"),
        (["--distances", "--method", "lle"], "mds alone"),
        (["--dimensions", 30], "30 dimensions"),
        (["--method", "isomap", "--neighbors", 30], "--neighbors"),
        (["--neighbors", 3], "uses no neighbours"),
        (["--colour", "shad"], "shade"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(pared, options, expected):
    planted(20).write_csv("table.csv")
    assert expected in pared("embed", "table.csv", *options, status=2).stderr
    assert not Path("pared-out").exists()


def test_european_cities_lie_where_r_puts_them(pared, outside_data):
    pared("embed", outside_data / "reference" / "eurodist.csv", "--distances")
    published = pl.read_csv(outside_data / "reference" / "eurodist_cmdscale.csv")
    assert coordinates()["label"].to_list() == published["city"].to_list()
    ours, theirs = coordinates().drop("label").to_numpy(), published.drop("city").to_numpy()
    np.testing.assert_allclose(ours * np.sign(ours[0] * theirs[0]), theirs, atol=1e-5)
