"""`@noncopyable` and `@scoped`."""

import asyncio
import contextlib
import copy
import inspect
import pickle
from dataclasses import dataclass
from random import Random
from typing import Generic, TypeVar

import pytest

from pared.callables import noncopyable, scoped
from pared.raft.sim import SMALL
from pared.raft.storage import FileDisk, Storage

every_copier = pytest.mark.parametrize(
    "copier", [copy.copy, copy.deepcopy, pickle.dumps, lambda it: copy.deepcopy({"held": [it]})]
)


@noncopyable
class Handle(dict):
    pass


@scoped
class Resource:
    def __init__(self, events: list, fail=False):
        self.events = events
        events.append("made")
        if fail:
            raise OSError

    def use(self):
        self.events.append("used")

    def __exit__(self, kind, error, traceback):
        self.events.append(kind or "released")
        return kind is KeyError


@every_copier
def test_noncopyable_holds_for_subclasses_and_names_its_declaration(copier):
    class Child(Handle): ...

    with pytest.raises(TypeError, match=r"Handle\.__\w+__\(self.*\) is deleted") as caught:
        copier(Child())
    assert f"{__file__}:{inspect.getsourcelines(Handle)[1]}" in str(caught.value)


def test_a_class_without_source_is_placed_by_its_module():
    with pytest.raises(TypeError, match="declared in prompt"):
        copy.copy(noncopyable(type("Typed", (), {"__module__": "prompt"}))())


@every_copier
def test_an_open_raft_log_cannot_be_copied(copier, tmp_path):
    with FileDisk(tmp_path) as disk:
        storage = Storage(disk, "a", "cluster", SMALL, Random(0))
        storage.recover()
        for each in (storage.log, storage, disk):
            with pytest.raises(TypeError, match=f"{type(each).__name__} is @noncopyable"):
                copier(each)


@pytest.mark.parametrize("decorator", [noncopyable, scoped])
def test_only_classes_are_decorated(decorator):
    with pytest.raises(TypeError, match="goes on a class"):
        decorator(len)


def test_a_scoped_object_is_made_and_released_by_its_block():
    events = []
    with Resource(events) as resource:
        resource.use()
        assert type(resource) is Resource
    assert events == ["made", "used", "released"]


@pytest.mark.parametrize(
    "use", [lambda it: it.use(), lambda it: it.events, lambda it: setattr(it, "events", [])]
)
def test_use_before_or_after_the_block_is_refused(use):
    refusal = r"Resource\(events: list, fail=False\) outside .* is deleted .*lifetimes.py:\d+"
    events = []
    with pytest.raises(TypeError, match=refusal):
        use(Resource(events))
    assert events == []
    with Resource(events) as resource:
        pass
    with pytest.raises(TypeError, match=refusal):
        use(resource)


def test_a_call_serves_one_block():
    call = Resource([])
    with call as resource:
        with pytest.raises(TypeError, match="a new call"), call:
            pass
        resource.use()
    with pytest.raises(TypeError, match="a new call"), call:
        pass


def test_errors_reach_exit_which_may_swallow_them_but_a_failed_init_has_no_exit():
    events = []
    with Resource(events):
        raise KeyError
    with pytest.raises(IndexError), Resource(events):
        raise IndexError
    with contextlib.suppress(OSError), Resource(events, fail=True):
        events.append("unreached")
    assert events == ["made", KeyError, "made", IndexError, "made"]


@every_copier
def test_no_copy_escapes_the_block(copier):
    with Resource([]) as resource, pytest.raises(TypeError, match="is @scoped"):
        copier(resource)


@pytest.mark.parametrize("decorator", [scoped, lambda cls: cls], ids=["again", "inherited"])
def test_subclasses_are_scoped_and_enter_chooses_the_value(decorator):
    @decorator
    class Child(Resource):
        def __init__(self):
            super().__init__([])

        def __enter__(self):
            return self.events

    with Child() as events:
        pass
    assert events == ["made", "released"]
    with pytest.raises(TypeError, match=r"Child\(\) outside"):
        Child().use()


def test_frozen_slotted_generic_and_built_in_classes():
    @scoped
    @dataclass(frozen=True, slots=True)
    class Point(Generic[TypeVar("T")]):
        x: int

    @scoped
    class Name(str): ...

    with Point[int](1) as point, Name("a") as name:
        assert (point.x, name.upper()) == (1, "A")
    with pytest.raises(TypeError, match="'x' was used after"):
        assert point.x


def test_arguments_are_never_dropped():
    @scoped
    class Empty: ...

    class Own(Resource):
        def __new__(cls, events):
            return super().__new__(cls)

    with pytest.raises(TypeError, match="takes no arguments"), Empty(1):
        pass
    with pytest.raises(TypeError, match="cannot override __new__"):
        Own([])


def test_async_with():
    events = []

    @scoped
    class Stream:
        async def __aenter__(self):
            self.name = "stream"
            return self

        async def __aexit__(self, *exception):
            events.append(f"closed {self.name}")

    async def use():
        async with Stream() as stream, Resource(events) as resource:
            resource.use()
        return stream

    stream = asyncio.run(use())
    assert events == ["made", "used", "released", "closed stream"]
    with pytest.raises(TypeError, match="after the block"):
        assert stream.name
    with pytest.raises(TypeError, match="needs `async with`"), Stream():
        pass
