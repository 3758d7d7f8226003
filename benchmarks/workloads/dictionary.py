"""Sparse coding and dictionary learning, on 8×8 patches of a photograph, centred and of length 1.

Both libraries return sparse codes. SPAMS's `omp` adds the atom that lowers the error most, which
pared calls "ols". pared's "omp" is the usual one, so it is held to scikit-learn's error instead.
"""

import functools

import numpy as np
from scipy import sparse

from benchmarks.workload import Contender, Workload

ALPHA, N_ATOMS, N_NONZERO = 0.15, 256, 10
# SPAMS has no stop rule. With this many batches it is still just short of pared's objective.
SPAMS_STEPS = 300


def patches(n_patches, seed):
    from sklearn.datasets import load_sample_image

    picture = load_sample_image("china.jpg").mean(axis=2)
    windows = np.lib.stride_tricks.sliding_window_view(picture, (8, 8))
    corners = np.random.default_rng(seed).integers(windows.shape[:2], size=(n_patches, 2))
    rows = windows[*corners.T].reshape(n_patches, -1)
    rows -= rows.mean(axis=1, keepdims=True)
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-9)


def learning_inputs(n_rows, n_atoms):
    return {"X": patches(n_rows, 0), "held_out": patches(5000, 1), "n_atoms": n_atoms}


@functools.cache
def learned_atoms():
    return pared_learning(learning_inputs(100_000, N_ATOMS))()["atoms"]


def coding_inputs(n_rows):
    return {"X": patches(n_rows, 2), "atoms": learned_atoms()}


def parts(codes):
    return {"data": codes.data, "indices": codes.indices, "indptr": codes.indptr}


def whole(result):
    if "codes" in result:
        return result["codes"]
    shape = len(result["indptr"]) - 1, N_ATOMS
    return sparse.csr_array((result["data"], result["indices"], result["indptr"]), shape)


def objective(X, atoms, codes, alpha):
    return (((X - codes @ atoms) ** 2).sum() / 2 + alpha * abs(codes).sum()) / len(X)


def pared_coding(algorithm, inputs):
    from pared.sparse import sparse_encode

    options = {"alpha": ALPHA, "n_nonzero_coefs": N_NONZERO, "sparse_output": True}
    return lambda: parts(sparse_encode(inputs["X"], inputs["atoms"], algorithm, **options))


def spams_coding(algorithm, inputs):
    import spams

    X, atoms = inputs["X"].T, inputs["atoms"].T
    if algorithm == "lasso":
        return lambda: parts(spams.lasso(X, D=atoms, lambda1=ALPHA))
    return lambda: parts(spams.omp(X, atoms, L=N_NONZERO))


def sklearn_coding(algorithm, inputs):
    from sklearn.decomposition import sparse_encode

    name = "lasso_cd" if algorithm == "lasso" else algorithm
    options = {"algorithm": name, "alpha": ALPHA, "n_nonzero_coefs": N_NONZERO}
    return lambda: {"codes": sparse_encode(inputs["X"], inputs["atoms"], **options)}


def check_coding(algorithm, inputs, ours, theirs):
    X, atoms, alpha = inputs["X"], inputs["atoms"], ALPHA * (algorithm == "lasso")
    mine, peer = (objective(X, atoms, whole(each), alpha) for each in (ours, theirs))
    figures = f"{'objective' if alpha else 'error'} {mine:.6f}, peer {peer:.6f}"
    if algorithm == "omp":
        peer = objective(X, atoms, whole(sklearn_coding("omp", inputs)()), 0)
        figures += f", scikit-learn {peer:.6f}"
    return mine <= peer * (1 + 1e-9), figures


def learner(model_class, inputs):
    model = model_class(int(inputs["n_atoms"]), alpha=ALPHA, random_state=0)
    return lambda: {"atoms": model.fit(inputs["X"]).components_}


def pared_learning(inputs):
    from pared.sparse import DictionaryLearning

    return learner(DictionaryLearning, inputs)


def sklearn_learning(inputs):
    from sklearn.decomposition import MiniBatchDictionaryLearning

    return learner(functools.partial(MiniBatchDictionaryLearning, fit_algorithm="cd"), inputs)


def spams_learning(inputs):
    import spams

    options = {"K": N_ATOMS, "lambda1": ALPHA, "batchsize": 512, "iter": SPAMS_STEPS}
    return lambda: {"atoms": spams.trainDL(inputs["X"].T, clean=False, verbose=False, **options).T}


def check_learning(inputs, *results):
    from pared.sparse import sparse_encode

    X = inputs["held_out"]
    mine, peer = (
        objective(X, each["atoms"], sparse_encode(X, each["atoms"], alpha=ALPHA), ALPHA)
        for each in results
    )
    return mine <= peer, f"held-out objective {mine:.4f}, peer {peer:.4f}"


def with_spams(prepare):
    return Contender("SPAMS", prepare, env={"OPENBLAS_CORETYPE": "SkylakeX"})


def coding(name, what, algorithm, n_rows, target):
    peers = [with_spams(functools.partial(spams_coding, algorithm))]
    if n_rows < 1000:
        peers = [Contender("scikit-learn", functools.partial(sklearn_coding, algorithm))]
    return Workload(
        f"coding-{name}",
        f"{what}, {n_rows:,} patches, {N_ATOMS} atoms",
        functools.partial(coding_inputs, n_rows),
        functools.partial(pared_coding, algorithm),
        peers,
        functools.partial(check_coding, algorithm),
        target,
    )


def learning(name, n_rows, n_atoms, peer, target):
    description = f"Dictionary, {n_atoms} atoms from {n_rows:,} patches, α = {ALPHA}"
    inputs = functools.partial(learning_inputs, n_rows, n_atoms)
    return Workload(name, description, inputs, pared_learning, [peer], check_learning, target)


WORKLOADS = [
    coding("l1", f"L1 coding, α = {ALPHA}", "lasso", 20_000, 4),
    coding("omp", f"OMP, {N_NONZERO} nonzeros", "omp", 20_000, 2.5),
    coding("ols", f"SPAMS's variant of OMP, {N_NONZERO} nonzeros", "ols", 20_000, 2.5),
    coding("l1-small", f"L1 coding, α = {ALPHA}", "lasso", 150, 1),
    coding("omp-small", f"OMP, {N_NONZERO} nonzeros", "omp", 150, 1),
    learning("dictionary", 100_000, N_ATOMS, with_spams(spams_learning), 4),
    learning("dictionary-small", 500, 16, Contender("scikit-learn", sklearn_learning), 1),
]
