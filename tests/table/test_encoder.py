import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from pared.table import Encoder


def slow_encoding(training, rows, is_category):
    """One column's encoding, from its definition."""
    absent = np.isnan(training)
    telling = absent.sum() >= max(3, 0.02 * len(training))
    if not is_category:
        present = training[~absent]
        varied = len(set(present)) > 1
        columns = [
            np.nan_to_num((rows - present.mean()) / present.std())
            if varied
            else np.zeros(len(rows))
        ]
        return columns + [np.isnan(rows) - absent.mean()] * bool(telling and len(present))
    training, rows = (np.nan_to_num(each, nan=-1) for each in (training, rows))
    training = training if telling else training[~absent]
    levels = sorted(set(training))
    if len(levels) < 2:
        return [np.zeros(len(rows))]
    shares = [np.mean(training == level) for level in levels]
    scale = 2 if len(levels) == 2 else max(1 - np.square(shares).sum(), 0.5) ** -0.5
    flags = [(rows == level) - share for level, share in zip(levels, shares, strict=True)]
    return [
        scale * flag * np.isin(rows, levels) for flag in flags[: 1 if len(levels) == 2 else None]
    ]


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_matches_the_definition_and_so_does_a_subset(seed, n_training):
    random = np.random.default_rng(seed)
    categorical = random.random(8) < 0.5
    values = np.floor(random.random((50, 8)) * random.integers(1, 7, 8))
    values[:, ~categorical] = values[:, ~categorical] * 0.1 + 5
    values[random.random(values.shape) < random.choice([0, 0.05, 0.4, 1], 8)] = np.nan
    encoder = Encoder.fit(values[:n_training], categorical)

    parts = [
        slow_encoding(x[:n_training], x, c) for x, c in zip(values.T, categorical, strict=True)
    ]
    encoded = encoder(values)
    np.testing.assert_allclose(encoded, np.concatenate(parts).T, atol=1e-10)
    assert encoder.sources.tolist() == [j for j, part in enumerate(parts) for _ in part]
    chosen = [1, 2, 6]
    subset = encoder.subset(chosen)(values[:, chosen])
    np.testing.assert_array_equal(subset, encoded[:, np.isin(encoder.sources, chosen)])


def test_a_large_offset_costs_no_digits():
    values = 1e12 + np.arange(100.0)[:, None]
    assert Encoder.fit(values, [False])(values).std() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize("counts", [[99, 1], [50, 50], [97, 2, 1], [10] * 10])
def test_a_category_never_outweighs_a_number(counts):
    values = np.repeat(np.arange(len(counts), dtype=float), counts)[:, None]
    encoded = Encoder.fit(values, [True])(values)
    assert encoded.var(axis=0).sum() <= 1 + 1e-12
    assert 2**0.5 <= pdist(encoded).max() <= 2 + 1e-12


def test_only_the_commonest_levels_get_columns():
    values = np.repeat(np.arange(100.0), np.arange(1, 101))[:, None]
    encoder = Encoder.fit(values, [True])
    assert encoder.n_outputs == 32
    assert encoder(np.array([[67.0], [68.0]])).any(axis=1).tolist() == [False, True]


def test_wrong_shapes_never_reach_the_kernel():
    encoder = Encoder.fit(np.eye(3), [False] * 3)
    with pytest.raises(ValueError, match="rows of 3 values"):
        encoder(np.eye(4))
    with pytest.raises(ValueError, match="ascending"):
        encoder.subset([2, 1])
    for sources in ([0, 0, 2], [2, 1, 0], [0, 1, 3]):
        with pytest.raises(ValueError, match="sources"):
            Encoder(**msgspec.structs.asdict(encoder) | {"sources": np.array(sources)})
