"""A server without a runtime: the core, its storage, sessions and a state machine, joined."""

from pared.raft.replica._job import Job
from pared.raft.replica._replica import Replica, StoppedError, Work
from pared.raft.replica._requests import (
    Answers,
    Busy,
    CloseSession,
    Commands,
    Done,
    Failure,
    NotLeader,
    OpenSession,
    OutOfOrder,
    Queries,
    Refused,
    Reply,
    Request,
    SessionExpired,
    SessionOpened,
    Transfer,
    failure_of,
)
from pared.raft.replica._sessions import NO_SESSIONS, answer_each
from pared.raft.replica._status import Role, Status

__all__ = [
    "NO_SESSIONS",
    "Answers",
    "Busy",
    "CloseSession",
    "Commands",
    "Done",
    "Failure",
    "Job",
    "NotLeader",
    "OpenSession",
    "OutOfOrder",
    "Queries",
    "Refused",
    "Replica",
    "Reply",
    "Request",
    "Role",
    "SessionExpired",
    "SessionOpened",
    "Status",
    "StoppedError",
    "Transfer",
    "Work",
    "answer_each",
    "failure_of",
]
