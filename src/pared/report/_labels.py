"""Putting a name beside each point, where it covers the least."""

from collections.abc import Sequence

import numpy as np

from pared._numeric import Floats
from pared.report._chart import Chart, Label
from pared.report._render import short

_MAX_LABELS = 60
_MAX_CHARACTERS = 24
# As shares of a chart. The viewer's fonts and screen decide the true sizes.
_CHARACTER_WIDTH, _LINE_HEIGHT = 0.011, 0.03
_CHARACTER_WIDTH_ON_A_PHONE = 0.025


def add_labels(chart: Chart, texts: Sequence[str], points: Floats) -> None:
    """Label each point in turn, at its freest corner, unless there are too many to read."""
    if len(texts) > _MAX_LABELS:
        return
    places = np.column_stack([chart.x.share(points[:, 0]), (-chart.y).share(points[:, 1])])
    taken = np.hstack([places - _LINE_HEIGHT / 4, places + _LINE_HEIGHT / 4])
    for text, (x, y) in zip(texts, places.tolist(), strict=False):
        text = short(text, _MAX_CHARACTERS)
        reach = min(0.5, (len(text) + 1) * _CHARACTER_WIDTH_ON_A_PHONE)
        sides = [side for side in (1, -1) if 0 <= x + side * reach <= 1]
        options = [Label(text, x, y, side, above) for side in sides for above in (True, False)]
        label = min(options, key=lambda each: _overlap(_box(each), taken))
        chart.labels.append(label)
        taken = np.vstack([taken, _box(label)])


def _box(label: Label) -> Floats:
    """Return the left, top, right and bottom."""
    width = label.side * (len(label.text) + 1) * _CHARACTER_WIDTH
    corner = label.x + width, label.y + (-_LINE_HEIGHT if label.above else _LINE_HEIGHT)
    return np.sort([(label.x, label.y), corner], axis=0).ravel()


def _overlap(box: Floats, others: Floats) -> float:
    sides = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    return round(float(sides.clip(0).prod(axis=1).sum()), 9)
