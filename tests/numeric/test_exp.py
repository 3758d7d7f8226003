import numpy as np
import pytest

from pared._numeric import kernel
from pared._numeric._exp import exp
from pared._numeric.simd import LANES, load, store


@kernel(reassociate=True)
def exponentiate(values):
    for start in range(0, len(values), LANES):
        store(values, start, exp(load(values, start)))


@pytest.mark.parametrize(("dtype", "reach"), [(np.float32, 87), (np.float64, 708)])
def test_exp_is_within_two_units_in_the_last_place(dtype, reach):
    uniform = np.random.default_rng(0).uniform(-1, 1, 4096 * LANES)
    values = np.concatenate([uniform, reach * uniform]).astype(dtype)
    expected = np.exp(values.astype(np.longdouble)).astype(dtype)

    exponentiate(values)

    np.testing.assert_array_max_ulp(values, expected, maxulp=2)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_at_the_ends_of_its_range(dtype):
    values = np.resize(np.array([-np.inf, -1e30, -709, 0, 710, 1e30, np.inf, np.nan], dtype), LANES)

    exponentiate(values)

    np.testing.assert_array_equal(values[:8], [0, 0, 0, 1, np.inf, np.inf, np.inf, np.nan])
