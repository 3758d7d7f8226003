from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy import fft
from sklearn.decomposition import PCA

from examples import recover_photograph
from pared.sparse import CompressedSensing
from tests.sparse.systems import each_field, normal, planted

each_measurement = pytest.mark.parametrize("measurement", ["transform", "gaussian", "bernoulli"])


@each_measurement
@each_field
@pytest.mark.parametrize("basis", ["identity", "dct"])
@pytest.mark.parametrize("shape", [(120,), (10, 12), (30, 24)])
def test_a_sparse_signal_comes_back_from_a_quarter(measurement, field, basis, shape):
    size = int(np.prod(shape))
    coef = planted(0, 1, size, 3, field)[1]
    signal = coef.reshape(shape)
    signal = fft.idctn(signal, norm="ortho") if basis == "dct" else signal
    sensing = CompressedSensing(
        shape, size // 4, measurement=measurement, basis=basis, random_state=0
    )
    y = sensing.measure(signal)
    assert_allclose(sensing.A @ coef, y, atol=1e-12)
    assert_allclose(sensing.recover(y), signal, atol=1e-9)
    assert_allclose(sensing.recover(y, n_nonzero_coefs=3), signal, atol=1e-9)


@each_measurement
@each_field
def test_a_dictionary_serves_as_the_basis_for_many_patches(measurement, field):
    rng = np.random.default_rng(0)
    atoms = normal(rng, (100, 64), field)
    patches = (atoms[:6] - 2 * atoms[6:12]).reshape(2, 3, 8, 8)
    for basis in (atoms, atoms.reshape(100, 8, 8), SimpleNamespace(components_=atoms)):
        sensing = CompressedSensing(
            (8, 8), 28, measurement=measurement, basis=basis, random_state=0
        )
        y = sensing.measure(patches)
        assert y.shape == (2, 3, 28)
        assert_allclose(sensing.recover(y), patches, atol=1e-8)


@each_measurement
def test_measuring_keeps_lengths_and_follows_the_seed(measurement):
    signals = np.array([np.ones(1000), np.eye(1000)[0], np.arange(1000)])
    first, again, other = (
        CompressedSensing(1000, 400, measurement=measurement, random_state=seed).measure(signals)
        for seed in (0, 0, 1)
    )
    assert_allclose(np.linalg.norm(first, axis=1), np.linalg.norm(signals, axis=1), rtol=0.1)
    assert_array_equal(first, again)
    assert not np.allclose(first, other)


def test_bernoulli_entries_are_signs():
    assert set(CompressedSensing(50, 16, measurement="bernoulli").A.ravel()) == {-0.25, 0.25}


def test_the_error_is_of_the_size_of_the_noise():
    signal = planted(0, 1, 400, 8)[1]
    sensing = CompressedSensing(400, 100, random_state=0)
    y = sensing.measure(signal) + 0.001 * normal(np.random.default_rng(1), 100)
    recovered = sensing.recover(y, noise=0.012)
    assert np.linalg.norm(recovered - signal) < 0.03
    assert np.count_nonzero(recovered) < 40


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: CompressedSensing(10, 11), "only 10 values"),
        (lambda: CompressedSensing((4, 0), 1), "Each side of shape"),
        (lambda: CompressedSensing(10, 5, measurement="fourier"), "measurement must be one of"),
        (lambda: CompressedSensing(10, 5, basis="wavelet"), "basis must be one of"),
        (lambda: CompressedSensing(10, 5, basis=np.ones((10, 20))), "a row for each atom"),
        (lambda: CompressedSensing(10, 5, basis=np.full((3, 10), np.nan)), "basis contains NaN"),
        (lambda: CompressedSensing(10, 5, basis=PCA()), "Fit it first"),
        (lambda: CompressedSensing((2, 5), 5).measure(np.ones((5, 2))), r"not end in \(2, 5\)"),
        (lambda: CompressedSensing(2, 1).measure([1, np.nan]), "signal contains NaN"),
        (lambda: CompressedSensing(10, 5).recover(np.ones(10)), r"not end in \(5,\)"),
    ],
)
def test_bad_input_gets_a_clear_error(action, message):
    with pytest.raises(ValueError, match=message):
        action()


def test_a_dense_matrix_too_large_is_refused_before_it_is_drawn():
    with pytest.raises(MemoryError, match="measurement='transform'"):
        CompressedSensing((2000, 2000), 10**6, measurement="gaussian")


def test_the_example_recovers_a_photograph(tmp_path):
    least_squares, recovered = recover_photograph.main(48, tmp_path / "picture.png")
    assert recovered > least_squares + 10
    with Image.open(tmp_path / "picture.png") as picture:
        assert picture.width > 2 * picture.height
