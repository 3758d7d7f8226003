"""1-NN's error grows as noise columns are added, and falls again after reduction."""

import numpy as np
from sklearn.datasets import make_swiss_roll
from sklearn.pipeline import make_pipeline

from pared.neighbors import KNeighborsClassifier
from pared.reduction import PCA, Isomap

N_TRAINING_ROWS = 1000


def error(X, y, *steps):
    model = make_pipeline(*steps, KNeighborsClassifier(n_neighbors=1))
    model.fit(X[:N_TRAINING_ROWS], y[:N_TRAINING_ROWS])
    return 1 - model.score(X[N_TRAINING_ROWS:], y[N_TRAINING_ROWS:])


def main():
    roll, turn = make_swiss_roll(2 * N_TRAINING_ROWS, random_state=0)
    y = (turn // 1.2).astype(int) % 2  # Stripes across the roll.
    noise = np.random.default_rng(0).normal(scale=1.5, size=(len(roll), 1000))
    print("noise columns    1-NN     PCA  Isomap    both")
    for n_noise in (0, 10, 100, 1000):
        X = np.hstack([roll, noise[:, :n_noise]])
        errors = [
            error(X, y),
            error(X, y, PCA(3)),
            error(X, y, Isomap(n_neighbors=10)),
            error(X, y, PCA(3), Isomap(n_neighbors=10)),
        ]
        print(f"{n_noise:13}" + "".join(f"{each:8.0%}" for each in errors))


if __name__ == "__main__":
    main()
