"""Relief-F on public data with known answers."""

import io

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import loadmat
from scipy.sparse import csr_array

from pared.selection import ReliefF
from tests.selection.relief_reference import relieff, shares_as_in_weka


def read_arff(path):
    """Return the columns and the target. SciPy's reader keeps the spaces around categories."""
    lines = [line for line in path.read_text().splitlines() if not line.startswith("%")]
    names = [line.split()[1] for line in lines if line.lower().startswith("@attribute")]
    rows = "\n".join(line for line in lines if not line.startswith("@"))
    table = pd.read_csv(
        io.StringIO(rows), names=names, skipinitialspace=True, na_values="?", keep_default_na=False
    )
    return table.iloc[:, :-1], table.iloc[:, -1]


def weka_weights(outside_data, file, k):
    table = pd.read_csv(outside_data / "reference" / "weka_relieff.csv")
    return table.weight[(table.file == file) & (table.k == k)].to_numpy()


@pytest.mark.parametrize(
    ("folder", "file", "k", "gap_from_ties"),
    [
        ("reference", "iris.arff", 10, 2e-5),
        ("reference", "iris.arff", 1, 1e-4),
        ("tables", "cpu.with.vendor.arff", 10, 1e-13),
        ("tables", "cpu.with.vendor.arff", 1, 4e-5),
        ("tables", "soybean.arff", 10, 6e-3),
    ],
)
def test_matches_weka_but_for_ties(outside_data, folder, file, k, gap_from_ties):
    X, y = read_arff(outside_data / folder / file)

    weights = ReliefF(n_neighbors=k).fit(X, y).feature_importances_

    assert_allclose(weights, weka_weights(outside_data, file, k), rtol=0, atol=gap_from_ties)


@pytest.mark.parametrize("k", [1, 10])
def test_the_reference_is_weka_exactly_once_it_breaks_ties_alike(outside_data, k):
    X, y = read_arff(outside_data / "reference" / "iris.arff")

    weights = relieff(X.to_numpy(), y.to_numpy(), [False] * 4, k, share=shares_as_in_weka)

    assert_allclose(weights, weka_weights(outside_data, "iris.arff", k), rtol=0, atol=1e-13)


@pytest.mark.parametrize("pattern", ["*0.4H*", "*continuous*", "*missing*", "*mixed*", "3Class*"])
def test_the_interacting_pair_comes_first(outside_data, pattern):
    (path,) = (outside_data / "selection").glob(pattern)
    table = pd.read_csv(path, sep="\t")

    kept = ReliefF(2).fit(table.iloc[:, :-1], table.iloc[:, -1]).get_feature_names_out()

    assert sorted(kept) in (["P1", "P2"], ["M0P0", "M0P1"])


def test_finds_the_relevant_columns_of_madelon(outside_data):
    madelon = loadmat(outside_data / "selection" / "madelon.mat")
    relevant = pd.read_csv(outside_data / "reference" / "madelon_relevant.csv").iloc[:, 0]

    kept = ReliefF(20).fit(madelon["X"], madelon["Y"].ravel()).get_support(indices=True)

    assert len(set(kept) & set(relevant)) >= 18


def test_word_counts_weigh_the_same_sparse_as_dense(outside_data):
    posts = loadmat(outside_data / "selection" / "BASEHOCK.mat")
    X, y = posts["X"][::3], posts["Y"].ravel()[::3]

    sparse, dense = (ReliefF().fit(each, y).feature_importances_ for each in (csr_array(X), X))

    assert_allclose(sparse, dense, rtol=0, atol=1e-14)
