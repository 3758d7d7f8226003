import itertools
import math
from random import Random

import pytest

from pared.raft.sim import Operation, SearchLimitError, is_linearizable


def register(value, operation):
    if operation.is_read:
        return value if operation.output == value else None
    return operation.input


def by_every_order(history):
    for order in itertools.permutations(history):
        if any(b.returned < a.called for a, b in itertools.combinations(order, 2)):
            continue
        value = 0  # An operation that never takes effect is as one that comes last.
        if all((value := register(value, operation)) is not None for operation in order):
            return True
    return False


def random_operation(random):
    called = random.randrange(8)
    returned = called + random.randrange(4)
    if random.random() < 0.5:
        return Operation(None, random.randrange(3), called, returned, is_read=True)
    return Operation(random.randrange(3), None, called, random.choice([returned] * 3 + [math.inf]))


def test_verdicts_equal_those_of_trying_every_order():
    random, verdicts = Random(0), []
    for _ in range(500):
        history = [random_operation(random) for _ in range(random.randrange(7))]
        verdicts.append(by_every_order(history))
        assert is_linearizable(history, 0, register) == verdicts[-1], history
    assert 100 < sum(verdicts) < 400


def test_search_past_its_limit_gives_no_verdict():
    writes = [Operation(value, None, 0, 1) for value in range(20)]

    with pytest.raises(SearchLimitError):
        is_linearizable([*writes, Operation(None, -1, 2, 3, is_read=True)], 0, register, 1_000)
