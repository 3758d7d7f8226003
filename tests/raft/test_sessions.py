import pytest

from pared.raft import StateMachine
from pared.raft.replica import (
    Answers,
    CloseSession,
    Commands,
    Done,
    Failure,
    OpenSession,
    OutOfOrder,
    SessionExpired,
)
from pared.raft.replica._sessions import Batch, Sessions


class Echo(StateMachine):
    def __init__(self):
        self.ran = []

    def apply(self, command):
        self.ran.append(command)
        return {b"text": "text"}.get(command, command) or self.fail()

    def fail(self):
        raise LookupError("no such \ud800 key")

    def query(self, query):
        return query

    def snapshot(self):
        return self.ran[:]

    def restore(self, pieces):
        self.ran = list(pieces)


def apply(sessions, *requests, elapsed=0, idle=100, count=100, size=10_000, room=10_000):
    return sessions.apply(Batch(elapsed, idle, count, size, room, list(requests)))


@pytest.fixture
def machine():
    return Echo()


@pytest.fixture
def sessions(machine):
    """With the sessions 1 and 2 open."""
    sessions = Sessions(machine)
    assert [reply.session for reply in apply(sessions, OpenSession(), OpenSession())] == [1, 2]
    return sessions


def is_open(sessions, session):
    return apply(sessions, Commands(session, 0, 0, [])) != [SessionExpired()]


def test_commands_run_once_however_retries_group_them(sessions, machine):
    replies = apply(
        sessions,
        Commands(1, 0, 0, [b"a", b"b"]),
        Commands(1, 1, 0, [b"b", b"c"]),
        Commands(1, 0, 0, [b"a"]),
        Commands(2, 0, 0, [b"a"]),
    )

    assert machine.ran == [b"a", b"b", b"c", b"a"]
    assert replies[:3] == [Answers([b"a", b"b"], 0), Answers([b"b", b"c"], 1), Answers([b"a"], 0)]


def test_a_command_waits_for_those_before_it(sessions, machine):
    assert apply(sessions, Commands(1, 1, 0, [b"b"])) == [OutOfOrder(0)]
    assert machine.ran == []


def test_settled_commands_are_forgotten_and_never_run_late(sessions, machine):
    apply(sessions, Commands(1, 0, 0, [b"a"]), Commands(1, 2, 2, [b"c"]))

    late = apply(sessions, Commands(1, 0, 0, [b"a", b"b"]), Commands(1, 1, 0, [b"b", b"c"]))

    assert machine.ran == [b"a", b"c"]
    assert late == [Answers([], 2), Answers([b"c"], 2)]


def test_memory_does_not_grow_with_the_commands_of_a_session(sessions):
    sizes = []
    for serial in range(300, 600):
        apply(sessions, Commands(1, serial, serial, [b"x" * 100]), size=200)
        sizes.append(len(next(iter(sessions.snapshot()))))

    assert is_open(sessions, 1)
    assert min(sizes) == max(sizes)


def test_idle_session_expires_by_the_time_in_the_log(sessions, machine):
    apply(sessions, Commands(2, 0, 0, []), elapsed=60)
    apply(sessions, elapsed=41)

    [reply] = apply(sessions, Commands(1, 0, 0, [b"a"]))

    assert "outcome of its unanswered commands is unknown" in reply.message
    assert machine.ran == []
    assert is_open(sessions, 2)


@pytest.mark.parametrize("limit", [{"count": 1}, {"size": 200}])
def test_session_unused_for_longest_goes_first_past_a_limit(sessions, limit):
    apply(sessions, Commands(2, 0, 0, [bytes(100)]), Commands(1, 0, 0, [bytes(100)]), **limit)

    assert [is_open(sessions, 1), is_open(sessions, 2)] == [True, False]


def test_commands_stop_once_the_answers_of_an_entry_fill_its_room(sessions, machine):
    large = [bytes(960)] * 5

    first, second = apply(sessions, Commands(1, 0, 0, large), Commands(2, 0, 0, [b"b"]), room=3_000)

    assert (first, second, machine.ran) == (Answers(large[:3], 0), Answers([], 0), large[:3])
    assert apply(sessions, Commands(1, 0, 0, large), room=3_000) == [Answers(large, 0)]
    assert machine.ran == large


def test_flood_of_answers_is_cut_short_and_expires_only_its_own_session(sessions, machine):
    apply(sessions, Commands(2, 0, 0, [b"small"]))
    apply(sessions, Commands(1, 0, 0, [bytes(960)] * 5_000), size=10_000, room=10**9)

    assert len(machine.ran) == 1 + 10
    assert [is_open(sessions, 1), is_open(sessions, 2)] == [False, True]


def test_id_of_a_closed_session_is_not_used_again(sessions):
    closed, again, opened = apply(sessions, CloseSession(2), CloseSession(2), OpenSession())

    assert (closed, again, opened.session) == (Done(), Done(), 3)
    assert not is_open(sessions, 2)


def test_snapshot_is_frozen_and_keeps_answers_and_order_of_expiry(sessions):
    apply(sessions, Commands(1, 0, 0, [b"a", b""]))
    view = sessions.snapshot()
    apply(sessions, Commands(1, 2, 2, [b"later"]))
    restored = Sessions(machine := Echo())

    restored.restore(iter(view))
    apply(restored, count=1)

    [reply] = apply(restored, Commands(1, 0, 0, [b"a", b""]))
    assert (reply.answers[0], reply.answers[1].kind) == (b"a", "LookupError")
    assert machine.ran == [b"a", b""]
    assert not is_open(restored, 2)


def test_command_that_raises_or_answers_text_fails_alone(sessions):
    [reply] = apply(sessions, Commands(1, 0, 0, [b"", b"text", b"fine"]))

    assert reply.answers[0].kind == "LookupError"
    assert reply.answers[1:] == [Failure("TypeError", "An answer must be bytes, not str."), b"fine"]


def test_error_of_one_machine_is_not_made_an_answer(sessions, machine, monkeypatch):
    def fail():
        raise MemoryError

    monkeypatch.setattr(machine, "fail", fail)
    with pytest.raises(MemoryError):
        apply(sessions, Commands(1, 0, 0, [b""]))


def test_snapshot_method_that_is_a_generator_is_refused():
    class Late(Echo):
        def snapshot(self):
            yield from self.ran

    with pytest.raises(TypeError, match=r"Late\.snapshot is a generator"):
        Sessions(Late())
