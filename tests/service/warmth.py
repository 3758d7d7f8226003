"""Run in a fresh process: fails if a request could set off a compile, or an import of sklearn."""

import gc
import json
import sys

from msgspec import Raw
from msgspec.json import encode
from numba.core.registry import CPUDispatcher

from pared.service._arithmetic import Known, Question
from pared.service._examples import NO_EXAMPLES
from pared.service._served import ServedModel
from tests.service.serving import GOLDEN_MODELS


def use_heavily(arithmetic, rows):
    label = arithmetic.model.predict(rows)[0].item()
    examples = [
        (b"%d" % number, encode({"row": rows[number % len(rows)], "label": label}))
        for number in range(5000)
    ]
    index = arithmetic.fitted.changed([], [arithmetic.place(examples)]).changed([b"1"], [])
    for n_rows in 1, 7, 300, 300, 1:
        question = Question([Raw(encode(rows[0]))] * n_rows, 50)
        for operation in arithmetic.predict, arithmetic.neighbors:
            operation(Known(NO_EXAMPLES, index), [question])


if __name__ == "__main__":
    kernels = [each for each in gc.get_objects() if issubclass(type(each), CPUDispatcher)]
    for path in sorted(GOLDEN_MODELS.glob("*.pared")):
        arithmetic = ServedModel.load(path.read_bytes()).arithmetic
        compiled = [len(kernel.overloads) for kernel in kernels]
        if arithmetic.model.target:
            use_heavily(arithmetic, json.loads(path.with_suffix(".json").read_text())["rows"])
        assert 0 < sum(compiled) == sum(len(kernel.overloads) for kernel in kernels), path
    assert "sklearn" not in sys.modules
