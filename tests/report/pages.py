"""Tables for reports, and the way from one to its page."""

import html
import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from pared.compare import compare
from pared.report import fit_report
from pared.table import ColumnOptions, ReadOptions, read_table, understand

HOSTILE = [
    "a<script>alert(1)</script>",
    "\"'><img src=x onerror=alert(2)>",
    "</text></svg></style></pre><h1>",
    "'''); raise SystemExit #\\",
    "{{ 7 * 7 }} $x^2$ &amp;",
    "含糖率 مرحبا 🍉",
]
TARGET = "<b>好瓜</b>'\"\\"
CLASSES = ["<i>是</i>", "\"no'&lt;", "]]><!--"]


class Fitted(NamedTuple):
    page: str
    dataset: Any
    comparison: Any


def hostile_frame(n_rows=90, task="classification"):
    """The target follows the first two columns. The last is a category, and one cell is empty."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, len(HOSTILE) - 1))
    level = values[:, 0] + values[:, 1] + rng.normal(scale=0.2, size=n_rows)
    classes = np.array(CLASSES)[np.digitize(level, [-0.6, 0.6])]
    values[3, 2] = np.nan
    columns = [*values.T, rng.choice(CLASSES, n_rows), level if task == "regression" else classes]
    return pl.DataFrame(dict(zip([*HOSTILE, TARGET], columns, strict=True)))


def fit(frame, folder, methods, target=None, reading=ReadOptions(), seed=0, **choices):  # noqa: B008
    path = folder / "<u>it's.csv"
    frame.write_csv(path, separator=reading.separator or ",")
    choosing = ColumnOptions(target=target or frame.columns[-1], **choices)
    table = read_table(path, reading)
    dataset = understand(table, choosing)
    comparison = compare(dataset, methods=methods, effort="quick", seed=seed)
    page = fit_report(dataset, comparison, table.source, reading, choosing)
    return Fitted(page, dataset, comparison)


def run_listing(page):
    """Run the Python that a page shows, and return its variables."""
    [listing] = re.findall(r"<pre[^>]*><code>(.*?)</code>", page, re.DOTALL)
    exec(html.unescape(listing), variables := {})
    return variables
