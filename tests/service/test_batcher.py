"""Who shares a batch, and who shares its failure."""

import asyncio

import pytest

from pared.service._batcher import Batcher
from pared.service._errors import NotFoundError, UnavailableError


def test_what_arrives_together_shares_a_bounded_call():
    sizes = []

    def invert(numbers):
        sizes.append(len(numbers))
        return [1 / number for number in numbers]

    async def prepare(topic):
        return invert

    async def ask():
        batcher = Batcher(prepare)
        futures = [batcher.submit("topic", number, 1, 10) for number in [*range(1, 300), 0]]
        return await asyncio.gather(*futures, return_exceptions=True)

    *results, error = asyncio.run(ask())
    assert sizes[:2] == [256, 44]
    assert results == [1 / number for number in range(1, 300)]
    assert isinstance(error, ZeroDivisionError)


@pytest.mark.parametrize(
    ("error", "is_shared"), [(NotFoundError(), False), (UnavailableError("No majority."), True)]
)
def test_a_late_caller_shares_only_the_lack_of_a_majority(error, is_shared):
    async def ask():
        late = []

        async def prepare(topic):
            if late:
                return list
            late.append(batcher.submit(topic, "late", 1, 1))
            raise error

        batcher = Batcher(prepare)
        with pytest.raises(type(error)):
            await batcher.submit("topic", "early", 1, 1)
        return await asyncio.gather(*late, return_exceptions=True)

    assert asyncio.run(ask()) == [error if is_shared else "late"]
