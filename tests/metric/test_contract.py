import pytest

from pared.metric import ITML, LMNN, MMC, NCA
from tests.contract import assert_keeps_contract


@pytest.mark.parametrize("diagonal", [False, True])
@pytest.mark.parametrize("learner", [NCA, LMNN, ITML, MMC])
def test_keeps_the_estimator_contract(learner, diagonal):
    assert_keeps_contract(learner(diagonal=diagonal))
