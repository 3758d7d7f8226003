"""Draw a swiss roll beside what Isomap and LLE make of it: python examples/unroll.py roll.png"""

import sys

from matplotlib.figure import Figure
from sklearn.datasets import make_swiss_roll

from pared.reduction import Isomap, LocallyLinearEmbedding


def main(path="roll.png"):
    X, turn = make_swiss_roll(1500, random_state=0)
    views = {
        "The rows, seen from one end": X[:, [0, 2]] + 0.15 * X[:, [1]],
        "Isomap keeps distances": Isomap(n_neighbors=10).fit_transform(X),
        "LLE keeps neighbourhoods": LocallyLinearEmbedding(n_neighbors=12).fit_transform(X),
    }
    figure = Figure(figsize=(9, 2.4), dpi=120, layout="constrained")
    panels = figure.subplots(1, 3, width_ratios=[1, 2, 1])
    for panel, (title, points) in zip(panels, views.items(), strict=True):
        panel.scatter(*points.T, c=turn, s=5, linewidths=0, antialiased=False)
        panel.set_title(title, fontsize=10)
        panel.set_aspect("equal", adjustable="datalim")
        panel.set_axis_off()
    figure.savefig(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
