"""Calls of a flat bind beside the equivalent lambda. A target of 0.5 allows twice its time."""

from functools import partial
from operator import sub

import numpy as np

from benchmarks.workload import Contender, Workload

CALLS = 1_000_000


def subtract(a, b):
    return a - b


def _inputs():
    return {"x": np.random.default_rng(0).integers(0, 100, CALLS)}


def _calls(function, inputs):
    numbers = inputs["x"].tolist()

    def work():
        total = 0
        for x in numbers:
            total += function(x)
        return {"total": np.array(total)}

    return work


def _pared(call, inputs):
    from pared.callables import _1, bind

    return _calls(eval(call, {"bind": bind, "_1": _1, "f": subtract, "sub": sub}), inputs)


def _same_total(inputs, ours, theirs):
    return ours["total"] == theirs["total"] == (inputs["x"] - 12).sum(), "equal results"


def _workload(name, call, equivalent):
    description = f"a million calls of `{call}`"
    peers = [Contender("a lambda", partial(_calls, equivalent))]
    return Workload(name, description, _inputs, partial(_pared, call), peers, _same_total, 0.5)


WORKLOADS = [
    _workload("bind-call", "bind(f, _1, 12)", lambda x: subtract(x, 12)),
    _workload("bind-call-builtin", "bind(sub, _1, 12)", lambda x: sub(x, 12)),
    _workload("bind-call-keywords", "bind(f, b=12, a=_1)", lambda x: subtract(b=12, a=x)),
]
