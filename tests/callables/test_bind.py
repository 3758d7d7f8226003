import asyncio
import copy
import functools
import gc
import inspect
import math
import pickle
import threading
import weakref
from operator import add, mul, sub

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pared.callables import Placeholder, _1, _2, _3, _10, auto, bind, noncopyable, ref


def echo(*args, **kwargs):
    return args, kwargs


def push(items, item):
    items.append(item)
    return len(items)


def label(number: int, unit: str = "m", *, digits: int = 0) -> str:
    return f"{number:.{digits}f} {unit}"


class Account:
    def __init__(self):
        self.balance = 0

    def deposit(self, amount: int):
        self.balance += amount
        return self.balance


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def test_fixes_reorders_and_repeats():
    assert bind(add, 12, _1)(5) == 17
    assert bind(sub, _2, _1)(12, 15) == 3
    assert bind(mul, _1, _1)(7) == 49
    assert bind(add, 1, 2)() == 3
    assert bind(label, digits=_2, number=_1)(3, 1) == "3.0 m"
    assert bind(add, _10, Placeholder(11))(*range(11)) == 19


ARGUMENTS = st.integers() | st.builds(Placeholder, st.integers(1, 4))
KEYWORDS = st.text(max_size=3) | st.sampled_from(["self", "function", "class", "__debug__", "ﬁ"])


@given(st.lists(ARGUMENTS, max_size=4), st.dictionaries(KEYWORDS, ARGUMENTS, max_size=4))
def test_forwards_as_plain_substitution_does(args, kwargs):
    def filled(argument):
        return f"given {argument.number}" if isinstance(argument, Placeholder) else argument

    count = max((getattr(each, "number", 0) for each in [*args, *kwargs.values()]), default=0)
    bound = bind(echo, *args, **kwargs)
    got_args, got_kwargs = bound(*(f"given {n + 1}" for n in range(count)))

    assert got_args == tuple(map(filled, args))
    assert list(got_kwargs.items()) == [(name, filled(each)) for name, each in kwargs.items()]
    assert len(inspect.signature(bound).parameters) == count


def test_a_keyword_stays_text():
    name = "a=1/0, b"
    assert bind(echo, **{name: _1})(2) == ((), {name: 2})


def test_takes_exactly_as_many_arguments_as_the_highest_placeholder():
    third = bind(abs, _3)
    assert third("unused", "unused", -1) == 1
    with pytest.raises(TypeError, match=r"abs.<bound>\(\) missing 1 required .* '_3'"):
        third(1, 2)
    with pytest.raises(TypeError, match="positional arguments"):
        third(1, 2, 3, 4)


def test_a_nested_bind_gets_the_same_arguments_unless_it_is_in_a_ref():
    assert bind(add, bind(mul, _1, 10), _2)(4, 2) == 42
    assert bind(label, number=bind(abs, bind(sub, _2, _1)))(5, 3) == "2 m"
    assert bind(sorted, _1, key=ref(bind(mul, _1, -1)))([1, 3, 2]) == [3, 2, 1]
    assert bind(bind(sub, _2, _1), 1, _1)(10) == 9


def test_values_are_copied_deeply_and_once():
    rows = [[1]]
    first = bind(lambda table: push(table[0], 0), rows)
    rows[0].append("later")
    assert [first(), first()] == [2, 3]
    assert rows == [[1, "later"]]


def test_a_nested_bind_is_copied_with_its_values():
    inner = bind(push, [], 0)
    outer = bind(abs, inner)
    assert [outer(), outer(), inner()] == [1, 2, 1]


def test_refs_and_call_arguments_are_not_copied():
    items, count = [], auto(0)
    bind(push, ref(items), _1)("a")
    bind(push, _1, "b")(items)
    bind(ref(setattr), ref(ref(count)), "value", _1)(5)
    assert (items, count.value) == (["a", "b"], 5)


def test_things_that_are_identities_are_not_copied():
    things = (object(), math, Account().deposit, Account, echo, [].append)
    assert all(a is b for a, b in zip(bind(echo, *things)()[0], things, strict=True))


def test_an_uncopyable_value_is_named_with_the_remedy():
    @noncopyable
    class Socket: ...

    with pytest.raises(TypeError, match=r"argument 2, of type lock.*ref\(\)"):
        bind(echo, 1, threading.Lock())
    with pytest.raises(TypeError, match=r"'via', of type Socket.*@noncopyable.*ref\(\)"):
        bind(echo, via=Socket())


def test_methods():
    account = Account()
    assert bind(Account.deposit, account, _1)(100) == 100  # On a copy.
    assert bind(Account.deposit, ref(account), _1)(1) == 1
    assert bind(account.deposit, _1)(1) == 2
    assert bind(Account.deposit, _1, 1)(account) == 3


@pytest.mark.parametrize(
    ("bound", "expected"),
    [
        (bind(label, _2, _1), "(unit: str, number: int, /) -> str"),
        (bind(label, 1, digits=_2), "(_1, digits: int, /) -> str"),
        (bind(label, _1, digits=_1), "(number: int, /) -> str"),
        (bind(label, 1), "() -> str"),
        (bind(label, bind(Account().deposit, _2), _1), "(unit: str, amount: int, /) -> str"),
        (bind(echo, bind(label, _1), bind(label, _2)), "(number: int, _2: int, /)"),
        (bind(echo, _1, x=_2), "(_1, _2, /)"),
        (bind(max, _1, 0), "(_1, /)"),
        (bind(bind(label, _2, _1), "kg", _1), "(number: int, /) -> str"),
        (functools.partial(bind(label, _2, _1), "kg"), "(number: int, /) -> str"),
        (pickled(bind(label, _1)), "(number: int, /) -> str"),
    ],
)
def test_signature(bound, expected):
    assert str(inspect.signature(bound)) == expected


def test_repr_shows_what_was_bound():
    bound = bind(label, bind(add, _1, 2), unit=ref("m"))
    assert "bind(label, bind(add, _1, 2), unit=ref('m'))" in repr(bound)


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickles(protocol):
    bound = bind(label, bind(sub, _2, _1), ref("kg"), digits=_1)
    assert pickle.loads(pickle.dumps(bound, protocol))(1, 5) == "4.0 kg"


def test_a_ref_follows_its_object_through_one_pickle_even_in_a_cycle():
    account = Account()
    account.tip = bind(Account.deposit, ref(account), _1)
    for tip, twin in [pickled((account.tip, account)), pickled((account, account.tip))[::-1]]:
        tip(1)
        twin.tip(1)
        assert (twin.balance, account.balance) == (2, 0)


def test_a_deep_copy_has_its_own_values_and_the_same_refs():
    shared = []
    original = bind(lambda own, both: (push(own, 0), push(both, 0)), [], ref(shared))
    twin = copy.deepcopy(original)
    assert [twin(), twin(), original()] == [(1, 1), (2, 2), (1, 3)]


def test_a_bound_coroutine_function_is_one_too():
    bound = bind(asyncio.sleep, 0, _1)
    assert inspect.iscoroutinefunction(bound)
    assert not inspect.iscoroutinefunction(bind(add, 0, _1))
    assert asyncio.run(bound("done")) == "done"


def test_dropping_a_bind_frees_its_values_without_the_collector():
    account = Account()
    alive, bound = weakref.ref(account), bind(Account.deposit, ref(account), _1)
    gc.disable()
    try:
        del account, bound
        assert alive() is None
    finally:
        gc.enable()


def test_bad_input():
    with pytest.raises(TypeError, match="callable first, not _1"):
        bind(_1, 2)
    with pytest.raises(ValueError, match="count from 1"):
        Placeholder(0)
