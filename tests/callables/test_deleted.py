import inspect
import re
from typing import Generic, TypeVar, get_args, get_origin

import pytest

from pared.callables import deleted, overloaded

T, U = TypeVar("T"), TypeVar("U")


def test_the_refusal_names_the_signature_and_the_declaration():
    @deleted
    def resize(width: int, scale: float = 1.0) -> None: ...

    line = inspect.getsourcelines(resize)[1]
    expected = f"resize(width: int, scale: float = 1.0) is deleted (declared at {__file__}:{line})"
    with pytest.raises(TypeError, match=re.escape(expected)):
        resize(1)


class Locked:
    @deleted
    def method(self): ...
    def from_inside(self):
        self.method()

    @deleted
    async def coroutine(self): ...
    @deleted
    def __eq__(self, other): ...
    @deleted
    @classmethod
    def class_above(cls): ...
    @classmethod
    @deleted
    def class_below(cls): ...
    @deleted
    @staticmethod
    def static_above(): ...
    @deleted
    @property
    def secret(self): ...
    @property
    def size(self):
        return 1

    @size.setter
    @deleted
    def size(self, value): ...


@pytest.mark.parametrize(
    ("use", "signature"),
    [
        (lambda it: it.method(), "method(self)"),
        (lambda it: it.from_inside(), "method(self)"),
        (lambda it: it.coroutine(), "coroutine(self)"),
        (lambda it: it == 1, "__eq__(self, other)"),
        (lambda it: type(it).class_above(), "class_above(cls)"),
        (lambda it: it.class_below(), "class_below(cls)"),
        (lambda it: it.static_above(), "static_above()"),
        (lambda it: it.secret, "secret(self)"),
        (lambda it: setattr(it, "size", it.size), "size(self, value)"),
    ],
)
def test_every_kind_of_member_is_refused_in_subclasses_too(use, signature):
    class Child(Locked): ...

    with pytest.raises(TypeError, match=re.escape(f"Locked.{signature} is deleted")):
        use(Child())


def test_a_subclass_may_declare_its_own():
    class Open(Locked):
        def method(self):
            return "open"

    assert Open().method() == "open"


@pytest.fixture
def Box():
    class Box(Generic[T]):
        def __init__(self, item):
            self.item = item

    deleted(Box[float])
    deleted(Box[list[str]])
    return Box


def test_deleted_specialisations_are_refused_and_others_work(Box):
    assert Box[int](1).item == 1
    assert Box[list[int]]([1]).item == [1]
    with pytest.raises(TypeError, match=r"Box\[float\] is deleted \(declared at .*deleted.py:\d+"):
        Box[float](1.5)
    with pytest.raises(TypeError, match=r"Box\[list\[str\]\] is deleted"):
        Box[list[str]]([])


def test_a_deleted_specialisation_is_still_an_annotation(Box):
    assert (get_origin(Box[float]), get_args(Box[float])) == (Box, (float,))
    assert get_args(Box[float] | None) == (Box[float], type(None))


def test_a_deleted_specialisation_is_no_base(Box):
    class Labelled(Box[U], Generic[T, U]): ...

    assert Labelled[float, int](1).item == 1
    with pytest.raises(TypeError, match=r"Box\[float\] is deleted"):
        Labelled[int, float](1.5)
    with pytest.raises(TypeError, match=r"Box\[float\] is deleted"):

        class Floats(Box[float]): ...


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (Locked, "delete its __init__"),
        (list[int], "typing.Generic"),
        (Locked.size, "directly above the `def`"),
        (overloaded(lambda: 0), "directly above the `def`"),
    ],
)
def test_what_cannot_be_deleted_says_what_to_do(target, message):
    with pytest.raises(TypeError, match=message):
        deleted(target)
