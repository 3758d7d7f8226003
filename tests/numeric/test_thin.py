import numpy as np
import pytest
from numpy.testing import assert_allclose

from pared._numeric.thin import Shifted


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("shape", [(2, 3), (7, 38), (1203, 1001)])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e3), (np.float64, 1e12)])
def test_products_lose_no_digits_to_an_offset(order, count, shape, dtype, offset):
    random = np.random.default_rng(0)
    rows = np.asarray(random.normal(size=shape) + offset, dtype, order)
    shift = random.normal(size=shape[1]) + offset
    shifted, exact = Shifted(rows, shift), rows - shift
    for matrix, expected in [(shifted, exact), (shifted.transposed(), exact.T)]:
        vectors = random.normal(size=(expected.shape[1], count))
        assert_allclose(matrix.times(vectors), expected @ vectors, atol=1e-11)
        assert_allclose(matrix.sum_of_squares(), np.square(expected).sum(), rtol=1e-12)
