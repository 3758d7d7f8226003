"""Recover a photograph from a quarter as many measurements as it has pixels.

Run `python examples/recover_photograph.py [PICTURE.png]`. It needs Matplotlib.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import load_sample_image

from pared.sparse import CompressedSensing


def photograph(side):
    """The middle of scikit-learn's flower, in grey from 0 to 1."""
    square = Image.fromarray(load_sample_image("flower.jpg")[:, 106:533])
    return np.asarray(square.convert("L").resize((side, side))) / 255


def decibels(picture, original):
    """The peak signal-to-noise ratio."""
    return -10 * np.log10(np.mean((picture - original) ** 2))


def main(side=256, path="recovered_photograph.png"):
    original = photograph(side)
    sensing = CompressedSensing(original.shape, original.size // 4, basis="dct", random_state=0)
    y = sensing.measure(original)

    # A photograph is only nearly sparse, so the eye gains nothing from a tighter tolerance.
    recovered = sensing.recover(y, tol=1e-3)
    # The rows of A are orthogonal, each of length 2, so this is the solution of least L2 norm.
    least_squares = sensing.synthesize(sensing.A.T @ y / 4)

    scores = decibels(least_squares, original), decibels(recovered, original)
    panels = {
        f"Original, {original.size:,} pixels": original,
        f"Least squares, {scores[0]:.1f} dB": least_squares,
        f"Basis pursuit, {scores[1]:.1f} dB": recovered,
    }
    figure = Figure(figsize=(7.8, 2.9), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(picture, cmap="gray", vmin=0, vmax=1)
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(path)
    print(f"Recovered at {scores[1]:.1f} dB from {len(y):,} measurements. See {path}.")
    return scores


if __name__ == "__main__":
    main(256, *sys.argv[1:])
