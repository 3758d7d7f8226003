"""A server's view of itself and its cluster."""

from typing import Literal

from msgspec import Struct

from pared.raft.core import Configuration, Raft

Role = Literal["leader", "candidate", "follower", "learner"]


class Status(Struct, frozen=True, kw_only=True):
    """What one server knows, which may be out of date.

    Attributes
    ----------
    voters
        In the joint phase, those of both configurations.
    learners
        On a leader, also the newcomers that are catching up.
    addresses
        Where to reach every server that this one may send to first.
    lag_entries
        On a leader, how many entries each follower has yet to sync.
    has_lost_data
        The cluster knows this id by another data directory, so this server takes no part
        until it is removed and added again.
    """

    id: str
    role: Role
    term: int
    leader: str | None
    voters: list[str]
    learners: list[str]
    is_joint: bool
    addresses: dict[str, str]
    last_index: int
    commit_index: int
    applied_index: int
    snapshot_index: int
    lag_entries: dict[str, int]
    has_lost_data: bool


def status_of(raft: Raft) -> Status:
    state, leadership = raft.state, raft.leadership
    latest = state.log.configuration
    followers = leadership.replication.followers if leadership else {}
    voters = {*latest.voters, *latest.outgoing}
    return Status(
        id=state.me.id,
        role=_role(raft),
        term=state.term,
        leader=state.leader.id if state.leader else None,
        voters=sorted(voters),
        learners=sorted({*latest.members, *_known(raft)[-1].members} - voters),
        is_joint=latest.is_joint,
        addresses=addresses_of(raft),
        last_index=state.log.last_index,
        commit_index=state.commit_index,
        applied_index=state.applied_index,
        snapshot_index=state.snapshot.index,
        lag_entries={name: state.log.last_index - it.match_index for name, it in followers.items()},
        has_lost_data=raft.has_lost_data,
    )


def addresses_of(raft: Raft) -> dict[str, str]:
    return {name: at.address for found in _known(raft) for name, at in found.members.items()}


def _known(raft: Raft) -> list[Configuration]:
    leadership = raft.leadership
    return leadership.membership.configurations if leadership else raft.state.configurations_in_play


def _role(raft: Raft) -> Role:
    if raft.leadership is not None:
        return "leader"
    if raft.campaign is not None:
        return "candidate"
    return "follower" if raft.state.log.configuration.has_vote(raft.state.me) else "learner"
