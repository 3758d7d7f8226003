"""Small seeded tables whose right answer is known."""

import numpy as np
import polars as pl

from pared.table import ColumnOptions, table_from_frame, understand


def planted(n_rows=150, n_noise=6, task="classification", seed=0):
    """Return a frame whose `outcome` depends on `signal` and `shade` alone."""
    rng = np.random.default_rng(seed)
    signal, shade = rng.normal(size=n_rows), rng.integers(3, size=n_rows)
    level = signal + 1.5 * (shade - 1) + rng.normal(scale=0.1, size=n_rows)
    noise = {f"noise {j}": rng.normal(size=n_rows) * 10.0**j for j in range(n_noise)}
    outcome = np.where(level > 0, "high", "low") if task == "classification" else level
    shades = np.array(["red", "green", "blue"])[shade]
    return pl.DataFrame({**noise, "signal": signal, "shade": shades, "outcome": outcome})


def dataset_of(frame, **choices):
    return understand(table_from_frame(frame), ColumnOptions(target="outcome", **choices))
