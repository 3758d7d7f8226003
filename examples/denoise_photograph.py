"""Learn atoms from a noisy photograph, and rebuild it from them without the noise.

    python examples/denoise_photograph.py denoised.png

Edges and textures recur, so a few atoms explain them. Noise does not, and is left behind
(Elad and Aharon, 2006).
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d, reconstruct_from_patches_2d

from pared.sparse import DictionaryLearning

SIDE, NOISE = 8, 0.1


def denoise(noisy, n_atoms):
    """Return the atoms and the picture, in which each pixel is the mean of its rebuilt patches."""
    patches = extract_patches_2d(noisy, (SIDE, SIDE)).reshape(-1, SIDE**2)
    brightness = patches.mean(axis=1, keepdims=True)
    patches = patches - brightness
    model = DictionaryLearning(
        n_atoms,
        alpha=4 * NOISE,  # More than noise alone gives any atom.
        transform_tol=(1.1 * SIDE * NOISE) ** 2,  # Stop when what is left is the size of the noise.
        sparse_output=True,
        random_state=0,
    )
    rebuilt = model.inverse_transform(model.fit_transform(patches)) + brightness
    picture = reconstruct_from_patches_2d(rebuilt.reshape(-1, SIDE, SIDE), noisy.shape)
    return model.components_, picture


def mosaic(atoms, per_side):
    tiles = atoms.reshape(per_side, per_side, SIDE, SIDE)
    tiles = 0.5 + tiles / (2 * abs(tiles).max(axis=(2, 3), keepdims=True))
    framed = np.pad(tiles, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=1)
    return np.hstack(np.hstack(framed))[:-1, :-1]


def main(path="denoised.png", size=256, atoms_per_side=12):
    """Draw the picture, and return the peak signal-to-noise ratios before and after, in dB."""
    clean = load_sample_image("china.jpg").mean(axis=2)[60 : 60 + size, 110 : 110 + size] / 255
    noisy = clean + NOISE * np.random.default_rng(0).standard_normal(clean.shape)
    atoms, denoised = denoise(noisy, atoms_per_side**2)
    before, after = (-10 * np.log10(np.mean((each - clean) ** 2)) for each in (noisy, denoised))
    views = {
        f"Noisy, {before:.1f} dB": noisy,
        f"{len(atoms)} atoms learned from it": mosaic(atoms, atoms_per_side),
        f"Rebuilt from the atoms, {after:.1f} dB": denoised,
    }
    figure = Figure(figsize=(8, 2.9), dpi=100, layout="constrained")
    for panel, (title, pixels) in zip(figure.subplots(1, 3), views.items(), strict=True):
        panel.imshow(pixels, cmap="gray", vmin=0, vmax=1)
        panel.set_title(title, fontsize=10)
        panel.set_axis_off()
    figure.savefig(path)
    return before, after


if __name__ == "__main__":
    main(*sys.argv[1:])
