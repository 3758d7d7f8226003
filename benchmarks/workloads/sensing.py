"""Basis pursuit and matching pursuit. Matrices and nonzero coefficients are normal.

The L1 norm and the residual are checked against a lower bound that is recomputed here. spgl1 is
left out where it is far slower than lars_path, and lars_path where it does not apply.
"""

from functools import partial

import numpy as np

from benchmarks.workload import Contender, Workload

TOL = 1e-6


def planted(n_rows, n_atoms, n_nonzero, noise_share=0.0, is_complex=False):
    rng = np.random.default_rng(0)

    def normal(*shape):
        values = rng.standard_normal(shape)
        return values + 1j * rng.standard_normal(shape) if is_complex else values

    A = normal(n_rows, n_atoms)
    A /= np.linalg.norm(A, axis=0)
    y = A[:, rng.choice(n_atoms, n_nonzero, replace=False)] @ normal(n_nonzero)
    noise, error = noise_share * np.linalg.norm(y), normal(n_rows)
    return {"A": A, "y": y + noise * error / np.linalg.norm(error), "noise": noise, "k": n_nonzero}


def flaws(inputs, result, least_norm):
    residual = np.linalg.norm(inputs["A"] @ result["coef"] - inputs["y"])
    excess = (residual - inputs["noise"]) / np.linalg.norm(inputs["y"])
    return max(abs(np.abs(result["coef"]).sum() / least_norm - 1), excess)


def dual_bound(inputs, dual):
    reach = np.vdot(dual, inputs["y"]).real - inputs["noise"] * np.linalg.norm(dual)
    return reach / np.abs(inputs["A"].conj().T @ dual).max()


def is_least(inputs, ours, theirs):
    bound = dual_bound(inputs, ours["dual"])
    our_flaws, their_flaws = flaws(inputs, ours, bound), flaws(inputs, theirs, bound)
    return our_flaws <= TOL, f"norm and residual within {our_flaws:.0e}; peer {their_flaws:.0e}"


def pared_pursuit(inputs):
    from pared.sparse import basis_pursuit

    def work():
        recovery = basis_pursuit(inputs["A"], inputs["y"], float(inputs["noise"]))
        return {"coef": recovery.coef, "dual": recovery.dual}

    return work


def lars(inputs):
    """Its path ends at a fixed, absolute alpha, so y is scaled up until that does no harm."""
    from sklearn.linear_model import lars_path

    A, y = np.asfortranarray(inputs["A"]), 1e3 * inputs["y"]
    options = {"method": "lasso", "max_iter": 10**5, "return_path": False}
    return lambda: {"coef": lars_path(A, y, **options)[2] / 1e3}


def spgl1(inputs):
    import spgl1

    A, y, noise = inputs["A"], inputs["y"], float(inputs["noise"])
    options = {"opt_tol": TOL, "bp_tol": TOL, "iscomplex": np.iscomplexobj(A)}
    return lambda: {"coef": spgl1.spgl1(A, y, sigma=noise, **options)[0]}


def pared_greedy(inputs):
    from pared.sparse import matching_pursuit

    return lambda: {"coef": matching_pursuit(inputs["A"], inputs["y"], int(inputs["k"])).coef}


def sklearn_greedy(inputs):
    from sklearn.linear_model import orthogonal_mp

    A, y = np.asfortranarray(inputs["A"]), inputs["y"]
    return lambda: {"coef": orthogonal_mp(A, y, n_nonzero_coefs=int(inputs["k"]))}


def same_coefficients(inputs, ours, theirs):
    difference = np.abs(ours["coef"] - theirs["coef"]).max()
    return difference <= 1e-9, f"within {difference:.0e}"


def photograph():
    from examples.recover_photograph import photograph

    return {"picture": photograph(256)}


def pared_photograph(inputs):
    from pared.sparse import CompressedSensing, basis_pursuit

    picture = inputs["picture"]
    sensing = CompressedSensing(picture.shape, picture.size // 4, basis="dct", random_state=0)
    y = sensing.measure(picture)

    def work():
        recovery = basis_pursuit(sensing.A, y)
        return {"picture": sensing.synthesize(recovery.coef), "optimal": recovery.optimal}

    return work


def is_recovered(inputs, ours, theirs):
    from examples.recover_photograph import decibels

    score = decibels(ours["picture"], inputs["picture"])
    return bool(ours["optimal"]) and score > 22, f"optimal to {TOL:g}; {score:.1f} dB"


LARS, SPGL1 = Contender("scikit-learn, lars_path", lars), Contender("spgl1", spgl1)


def pursuit(name, description, inputs, peers, target):
    name, description = f"basis-pursuit-{name}", f"Basis pursuit {description}"
    return Workload(name, description, inputs, pared_pursuit, peers, is_least, target)


def greedy(name, description, inputs):
    peers = [Contender("scikit-learn", sklearn_greedy)]
    description = f"Matching pursuit {description}"
    return Workload(name, description, inputs, pared_greedy, peers, same_coefficients, 1)


WORKLOADS = [
    pursuit("100", "1000×4000, 100 nonzeros", partial(planted, 1000, 4000, 100), [LARS, SPGL1], 4),
    pursuit("230", "1000×4000, 230 nonzeros", partial(planted, 1000, 4000, 230), [LARS], 4),
    pursuit("dense", "500×2000, past the threshold", partial(planted, 500, 2000, 200), [LARS], 1),
    pursuit("noisy", "1000×4000, 5% noise", partial(planted, 1000, 4000, 100, 0.05), [SPGL1], 1),
    pursuit("complex", "500×2000, complex", partial(planted, 500, 2000, 80, 0, True), [SPGL1], 1),
    pursuit("small", "50×200, 8 nonzeros", partial(planted, 50, 200, 8), [LARS, SPGL1], 1),
    greedy("matching-pursuit", "1000×4000, 100 atoms", partial(planted, 1000, 4000, 100)),
    greedy("matching-pursuit-small", "50×200, 8 atoms", partial(planted, 50, 200, 8)),
    Workload(
        "sensing-photograph",
        "A 256×256 photograph from 16,384 measurements",
        photograph,
        pared_photograph,
        [],
        is_recovered,
        once=True,
    ),
]
