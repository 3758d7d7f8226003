"""Finding the place of the highest score with no second pass: each score carries its own place.

The place takes the last 20 bits of the score, so scores that agree to 9 digits or so tie, and
the first of them wins.
"""

from typing import Any

import numpy as np
from llvmlite import ir

from pared._numeric import kernel
from pared._numeric.simd import LANES, intrinsic, smallest, splat

MAX_PLACES = 2**20
_LABEL_BITS = MAX_PLACES - 1


@intrinsic
def labelled(_: Any, scores: Any, start: Any) -> Any:
    """Mark a vector of float64 scores with the places `start`, `start + 1` and so on."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        integers = ir.VectorType(ir.IntType(64), LANES)
        first = builder.insert_element(integers(None), arguments[1], ir.IntType(32)(0))
        starts = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        places = builder.add(starts, integers(list(range(LANES))))
        bits = builder.or_(builder.bitcast(arguments[0], integers), integers([_LABEL_BITS] * LANES))
        return builder.bitcast(builder.xor(bits, places), arguments[0].type)

    return scores(scores, start), build


@kernel(inline=True)
def best_place(scores: Any) -> int:
    """Return the place of the highest of the labelled scores, or -1 if none is positive."""
    bits = np.float64(-smallest(splat(0.0) - scores)).view(np.int64)
    return ~bits & _LABEL_BITS if bits > _LABEL_BITS else -1  # type: ignore[return-value]
