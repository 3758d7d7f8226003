import numpy as np
import pytest

from pared._numeric import kernel, simd


@kernel
def _every_operation(rows, scale, out):
    a, b = simd.load(rows, (0, 1)), simd.load(rows[1], 1)
    simd.store(out, (0, 0), simd.multiply_add(a, simd.splat(scale), b))
    simd.store(out, (1, 0), abs(a - b) * a / b + a)
    simd.store(out, (2, 0), simd.minimum(a, b))
    simd.store(out[3], 0, simd.maximum(a, b))
    bits = simd.at_most(a, b)
    a += b
    return simd.total(a), bits, simd.lowest_bit(bits)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_agree_with_numpy(dtype):
    rows = np.random.default_rng(0).integers(1, 9, size=(2, simd.LANES + 1)).astype(dtype)
    out = np.empty((4, simd.LANES), dtype)

    total, bits, lowest = _every_operation(rows, dtype(3), out)

    a, b = rows[:, 1:]
    expected = [3 * a + b, abs(a - b) * a / b + a, np.minimum(a, b), np.maximum(a, b)]
    np.testing.assert_array_equal(out, expected)
    assert total == (a + b).sum()
    assert bits == sum(1 << lane for lane in np.flatnonzero(a <= b))
    assert lowest == np.argmax(a <= b)
