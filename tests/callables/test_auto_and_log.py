import pickle
from collections import OrderedDict

import pytest

from pared.callables import auto, log


def test_auto_needs_a_value_and_keeps_one():
    with pytest.raises(TypeError, match="missing 1 required"):
        auto()
    with pytest.raises(AttributeError):
        del auto(1).value


@pytest.mark.parametrize(
    ("first", "later"), [(1, 1.0), (1, True), (True, 1), ("a", None), (1.0, True), (1.0, 2**53 + 1)]
)
def test_auto_refuses_another_type_and_keeps_its_value(first, later):
    variable = auto(first)
    with pytest.raises(TypeError, match=f"as {type(first).__name__}.*type {type(later).__name__}"):
        variable.value = later
    assert variable.value is first


def test_auto_widens_an_int_for_a_float():
    variable = auto(0.5)
    variable.value = 2
    assert repr(variable) == "auto(2.0)"


def test_a_subclass_is_accepted_and_does_not_narrow_the_type():
    variable = auto({})
    variable.value = OrderedDict()
    variable = pickle.loads(pickle.dumps(variable))
    variable.value = {"a": 1}
    assert variable.type is dict


def test_truth_and_equality_are_the_value_s():
    assert not auto(False)
    assert auto(2) == 2 == auto(2) == auto(2) != auto(3)


@pytest.mark.parametrize(
    ("values", "text"),
    [((), ""), (("",), "\n"), ((1,), "1\n"), ((1, "a", None, [2.5]), "1 , a , None , [2.5]\n")],
)
def test_log(values, text, capsys):
    log(*values)
    assert capsys.readouterr().out == text
