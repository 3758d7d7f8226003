# ruff: noqa: B023 (late binding is what `capture` prevents)
import asyncio
import functools
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pared.callables import capture, ref

LOCK = threading.Lock()


def run_as_module(text):
    module = {"__name__": "script", "capture": capture, "ref": ref}
    exec(inspect.cleandoc(text), module)
    return module


def test_by_value_copies_deeply_at_definition_and_by_reference_shares_the_variable():
    rows, name = [[1]], "old"
    read = capture("rows", ref("name"))(lambda: (rows, name))
    rows[0].append(2)
    name = "new"
    assert read() == ([[1]], "new")


def test_each_turn_of_a_loop_gets_its_own_value():
    assert [f() for f in [capture("i")(lambda: i) for i in range(3)]] == [0, 1, 2]


def test_keywords_give_the_value_or_the_very_object():
    lists = [[], []]
    for append in [capture(each=ref(each))(lambda: each.append(1)) for each in lists]:
        append()
    for append in [capture(each=each)(lambda: each.append(2)) for each in lists]:
        append()
    assert lists == [[1], [1]]


def test_everything_one_way_with_exceptions():
    a = b = c = "old"
    lists = [(...,), (ref(...),), (..., ref("b")), (ref(...), "b")]
    readers = [capture(*names)(lambda: f"{a} {b} {c}") for names in lists]
    a = b = c = "new"
    assert [f() for f in readers] == ["old old old", "new new new", "old new old", "new old new"]


def test_everything_leaves_out_the_module_when_inside_a_function():
    assert capture(...)(lambda: LOCK)() is LOCK


def test_mutable_keeps_its_own_changing_copy():
    count = total = 0

    @capture("count", ref("total"), mutable=True)
    def tick():
        nonlocal count, total
        count += 1
        total += count
        return count

    assert ([tick(), tick()], count, total) == ([1, 2], 0, 3)


def test_without_mutable_assigning_is_refused_and_leaves_no_trace():
    count = 0

    @capture("count")
    def tick(action=None):
        nonlocal count
        if action == "assign":
            count += 1
        if action == "delete":
            del count
            return None
        return count

    for action in ("assign", "delete"):
        with pytest.raises(TypeError, match=r"tick\(action=None\) .*capture.py:\d+.* to 'count'"):
            tick(action)
    assert (tick(), count) == (0, 0)


def test_another_thread_never_sees_a_forbidden_assignment():
    value, meeting = "kept", threading.Barrier(2, timeout=60)

    @capture("value", ref("meeting"))
    def use(assign):
        nonlocal value
        if assign:
            value = "changed"
        meeting.wait()
        seen = value
        meeting.wait()
        return seen

    with ThreadPoolExecutor(2) as pool:
        writer, reader = pool.submit(use, True), pool.submit(use, False)
    assert isinstance(writer.exception(), TypeError)
    assert reader.result() == "kept"


def test_generators_are_checked_at_each_yield_and_keep_their_protocol():
    step = 1

    @capture("step")
    def stream():
        nonlocal step
        try:
            yield (yield step)
        except KeyError:
            yield "caught"
        step += 1
        yield step

    steps = stream()
    assert inspect.isgeneratorfunction(stream)
    assert [next(steps), steps.send("sent"), steps.throw(KeyError())] == [1, "sent", "caught"]
    with pytest.raises(TypeError, match="assigned to 'step'"):
        next(steps)


def test_coroutines_are_checked_too():
    step = 1

    @capture("step")
    async def work(assign):
        nonlocal step
        await asyncio.sleep(0)
        step += assign
        return step

    assert inspect.iscoroutinefunction(work)
    assert asyncio.run(work(0)) == 1
    with pytest.raises(TypeError, match="assigned to 'step'"):
        asyncio.run(work(1))


def test_async_generators_are_checked_and_closed():
    step, closed = 1, []

    @capture("step", ref("closed"))
    async def stream(assign):
        nonlocal step
        try:
            yield step
        except KeyError:
            yield "caught"
        finally:
            await asyncio.sleep(0)
            closed.append(True)
        step += assign

    async def use():
        early = stream(0)
        assert [await anext(early), await early.athrow(KeyError())] == [1, "caught"]
        await early.aclose()
        assert closed == [True]
        assert [each async for each in stream(0)] == [1]
        with pytest.raises(TypeError, match="assigned to 'step'"):
            [each async for each in stream(1)]

    asyncio.run(use())


@pytest.mark.parametrize("entry", ["self", ..., ref("self")], ids=str)
def test_self_shares_its_members(entry):
    class Base:
        def step(self):
            return 2

    class Counter(Base):
        count = 0

        def ticker(self):
            @capture(entry)
            def tick():
                self.count += super(__class__, self).step()

            return tick

    counter = Counter()
    counter.ticker()()
    assert counter.count == 2


def test_recursion_needs_no_entry_and_the_function_keeps_its_looks():
    base = 1

    @capture("base")
    def factorial(n: int = 3, *, sign=1) -> int:
        """Multiply."""
        return sign * n * factorial(n - 1) if n else base

    assert factorial() == 6
    assert str(inspect.signature(factorial)) == "(n: int = 3, *, sign=1) -> int"
    assert (factorial.__name__, factorial.__doc__) == ("factorial", "Multiply.")


def test_module_variables_are_captured_at_the_top_of_a_module():
    module = run_as_module("""
        import math
        named, everything = [], []
        for i in range(3):
            named.append(capture("i")(lambda: later(i)))
            everything.append(capture(...)(lambda: [math.floor(i) for _ in "a"]))
        def later(x): return -x
    """)
    assert [f() for f in module["named"]] == [0, -1, -2]
    assert [f() for f in module["everything"]] == [[0], [1], [2]]


@pytest.mark.parametrize("mutable", [False, True])
def test_shared_module_variables_lose_no_assignment(mutable):
    module = run_as_module(f"""
        step, total = 1, 0
        def double():
            global total
            total *= 2
        @capture(..., ref("total"), mutable={mutable})
        def add():
            global total
            total += step
            helpers()
            total += step
        helpers, step = double, 100
        add()
    """)
    assert module["total"] == 3


def test_a_copied_module_variable_is_assigned_only_if_mutable():
    module = run_as_module("""
        count = 0
        def tick():
            global count
            count += 1
            return count
    """)
    tick = capture("count", mutable=True)(module["tick"])
    assert [tick(), tick()] == [1, 2]
    with pytest.raises(TypeError, match="assigned to 'count'"):
        capture("count")(module["tick"])()
    assert module["count"] == 0


def test_mistakes_are_named_at_definition():
    x, lock = 1, LOCK
    with pytest.raises(TypeError, match="uses 'x', which is not captured"):
        capture()(lambda: x)
    with pytest.raises(TypeError, match="takes no 'x' from outside"):
        capture("x")(lambda x: x)
    with pytest.raises(TypeError, match=r"cannot copy 'lock'.*ref\(\)"):
        capture(...)(lambda: lock)
    with pytest.raises(TypeError, match="names x twice"):
        capture("x", ref("x"))
    for entry in ("&x", x, lambda: x):
        with pytest.raises(TypeError, match="does not belong in a capture list"):
            capture(entry)
    with pytest.raises(TypeError, match="directly on a `def`"):
        capture("x")(functools.cache(lambda: x))
    with pytest.raises(NameError, match="'late', which has no value yet"):
        capture("late")(lambda: late)
    late = 1
