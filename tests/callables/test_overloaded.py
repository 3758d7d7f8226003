import abc
import asyncio
import itertools
import pickle
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NewType, TypeVar

import pytest

from pared.callables import deleted, overloaded


class User:
    @overloaded
    def __init__(self, id: int, name: str = "nobody"):
        self.id, self.name = id, name

    @__init__.register
    @deleted
    def _(self, id: float, name: str = "nobody"): ...

    @__init__.register
    @deleted
    def __init__(self, id: bool, name: str = "nobody"): ...


class Animal: ...


class Dog(Animal): ...


class Puppy(Dog): ...


def overloads(*annotations):
    """Return a function of one argument that tells which annotation won."""

    def declare(annotation):
        def f(x: annotation):
            return annotation

        return f

    function = overloaded(declare(annotations[0]))
    for annotation in annotations[1:]:
        function.register(declare(annotation))
    return function


def test_a_deleted_overload_wins_and_refuses():
    assert (User(5, "x").id, User(name="x", id=5).name, User(5).name) == (5, "x", "nobody")
    with pytest.raises(TypeError, match=r"User.__init__\(self, id: float, .*overloaded.py:\d+"):
        User(5.5, "x")
    with pytest.raises(TypeError, match=r"User.__init__\(self, id: bool, .* is deleted"):
        User(name="x", id=True)


def test_no_match_lists_the_overloads():
    with pytest.raises(TypeError, match=r"\(User, str, name=int\) matches no") as caught:
        User("5", name=1)
    assert str(caught.value).count("declared at") == 3


Id = NewType("Id", int)
Pet = TypeVar("Pet", bound=Animal)


@pytest.mark.parametrize(
    ("value", "winner", "losers"),
    [
        (True, bool, [int, float]),
        (True, int, [float, object]),
        (1, int, [bool, float]),
        (1, float, [complex, str]),
        (1, TypeVar("T"), [float]),
        (Puppy(), Dog, [Animal, Any]),
        (Puppy(), Pet, [object]),
        ([], list[int], [Sequence, Iterable]),
        ((), Sequence, [Iterable, object]),
        (1, Hashable, [object]),
        (None, int | None, [str, object]),
        (1, int, [int | str]),
        (True, bool | str, [int]),
        (1, Id, [object]),
        (1, Annotated[int, "metres"], [object]),
        (Dog(), "Dog", ["Animal"]),
    ],
)
def test_the_closest_annotation_wins_in_any_order(value, winner, losers):
    for order in itertools.permutations([winner, *losers]):
        assert overloads(*order)(value) == winner


def test_no_single_best_is_ambiguous():
    @overloaded
    def meet(a: Dog, b: Animal):
        return "first"

    @meet.register
    def _(a: Animal, b: Dog):
        return "second"

    assert (meet(Dog(), Animal()), meet(b=Dog(), a=Animal())) == ("first", "second")
    with pytest.raises(TypeError, match=r"meet\(Dog, Dog\) is ambiguous"):
        meet(Dog(), Dog())


def test_count_and_keywords_choose_and_variadics_come_last():
    @overloaded
    def f(*numbers: int, **flags: bool):
        return "many"

    @f.register
    def _(x: int):
        return "one"

    @f.register
    def _(*, name: str):
        return "named"

    calls = [f(1), f(x=1), f(1, 2), f(name="a"), f(name=True), f()]
    assert calls == ["one", "one", "many", "named", "many", "many"]


def test_later_overloads_and_virtual_subclasses_count_after_a_first_call():
    class Tame(abc.ABC):  # noqa: B024
        pass

    f = overloads(object, Tame)
    assert f(Dog()) is object
    Tame.register(Dog)
    assert f(Dog()) is Tame

    @f.register
    def _(x: Dog):
        return Dog

    assert f(Dog()) is Dog


def test_class_static_and_async_methods():
    class Maker:
        @overloaded
        @classmethod
        def make(cls, x: int):
            return cls, x

        @make.register
        @deleted
        @classmethod
        def _(cls, x: bool): ...

        @overloaded
        @staticmethod
        def twice(x: int):
            return 2 * x

        @overloaded
        async def fetch(self, x: int):
            return x

    class Child(Maker): ...

    assert Child.make(1) == Child().make(1) == (Child, 1)
    assert Child.twice(2) == Child().twice(2) == 4
    assert asyncio.run(Child().fetch(3)) == 3
    with pytest.raises(TypeError, match=r"Maker.make\(cls, x: bool\) is deleted"):
        Child.make(True)
    with pytest.raises(TypeError, match="all class methods"):
        Maker.make.register(lambda self: 0)


def test_an_operator_may_name_its_own_class_and_an_unknown_return_type():
    @dataclass(slots=True)
    class Length:
        metres: int

        @overloaded
        def __add__(self, other: "Length") -> "Unknown":  # noqa: F821
            return Length(self.metres + other.metres)

    assert Length(1) + Length(2) == Length(3)


def test_a_subclass_extends_and_overrides_without_changing_its_base():
    class Guest(User):
        @User.__init__.register
        def __init__(self, name: str):
            super().__init__(0, name)

        @__init__.register
        def _(self, id: float, name: str = "nobody"):
            super().__init__(round(id), name)

    assert [Guest("x").id, Guest(1).id, Guest(1.9).id] == [0, 1, 2]
    for refused in (lambda: User("x"), lambda: User(1.9), lambda: Guest(True)):
        with pytest.raises(TypeError, match=r"matches no overload|is deleted"):
            refused()
    with pytest.raises(TypeError, match="name the overload __init__"):
        User.__init__.register(lambda self: None)


@pytest.mark.parametrize("annotation", [Literal[1], "Unknown"])
def test_an_annotation_that_is_no_class_is_named(annotation):
    with pytest.raises(TypeError, match=r"by the annotation of 'x' .*(Literal|Unknown)"):
        overloads(annotation)(1)


def test_pickles_by_name():
    assert pickle.loads(pickle.dumps(User.__init__)) is User.__init__
