"""Tables with a target, for the supervised cases."""

import numpy as np
import scipy.sparse

from benchmarks.survey._case import FORMS, Case, table

UNCORRELATED = {"uncorrelated": np.asfortranarray, "uncorrelated float32": FORMS["float32"]}


def supervised(shape, form="float64", n_classes=0):
    """Return X, and a noisy sum of up to ten of its columns, or equal classes cut from that."""
    random = np.random.default_rng(2)
    X = (
        UNCORRELATED[form](random.normal(size=shape))
        if form in UNCORRELATED
        else table(*shape, form)
    )
    coef = np.zeros(shape[1])
    relevant = random.choice(shape[1], min(shape[1], 10), replace=False)
    coef[relevant] = random.normal(size=len(relevant))
    y = np.asarray(X @ coef)
    y = y + y.std() / 3 * random.normal(size=len(y))
    return X, y.argsort().argsort() * n_classes // len(y) if n_classes else y


def dense(X):
    return X.toarray() if scipy.sparse.issparse(X) else np.asarray(X)


def cases(what, jobs, agree, *inputs):
    """Make a case of each (shape, form), or (shape, form, options), for `jobs` to prepare."""

    def case(shape, form, options=None):
        options = dict(options or {})
        threads = options.pop("threads", None)
        words = [what, "{}x{}".format(*shape), form]
        words += [f"{name}={value}" for name, value in options.items()]
        name = " ".join(words + ["one thread"] * bool(threads))
        return Case(name, lambda: jobs(shape, form, **options), agree, threads)

    return [case(*each) for each in inputs]
