"""Classic mistakes in implementing Raft. Each patches itself in with `monkeypatch.setattr`."""

import msgspec

from pared.raft.core import Configuration, HardState, Leader, Log, Peer, Raft, State, _election
from pared.raft.core._follower import Follower
from pared.raft.core._membership import Membership
from pared.raft.core._reads import Reads
from pared.raft.replica import Commands
from pared.raft.replica._desk import Desk
from pared.raft.replica._sessions import Batch, Sessions
from pared.raft.storage import _files, _log_store
from pared.raft.storage._log_store import LogStore
from pared.raft.storage._segment import Segment


def _wrap(patch, owner, name):
    """Replace a function with the decorated one, which is given the original first."""
    original = getattr(owner, name)
    return lambda new: patch(owner, name, lambda *args, **named: new(original, *args, **named))


def older_term_committed_by_count(patch):
    patch(Leader, "_advance_commit", lambda it: it._state.commit(it.replication.replicated_index()))


def vote_sent_before_sync(patch):
    def take_messages(state):
        messages, state._outbox = state._outbox, []
        return messages

    patch(State, "take_messages", take_messages)


def two_votes_in_a_term(patch):
    @_wrap(patch, _election, "answer_vote")
    def _(original, state, message, request):
        state.voted_for = None
        return original(state, message, request)


def longer_log_wins(patch):
    patch(_election, "_is_up_to_date", lambda state, it: it.last_index >= state.log.last_index)


def one_majority_in_joint_phase(patch):
    patch(Configuration, "voter_sets", property(lambda it: (it.voters,)))


def successor_stays_joint(patch):
    @_wrap(patch, Membership, "advance")
    def _(original, membership):
        if membership._owes_result or not membership._state.log.configuration.is_joint:
            original(membership)


def learner_refuses_to_vote(patch):
    @_wrap(patch, Raft, "_on_vote_request")
    def _(original, raft, message, request):
        if raft.state.log.configuration.has_vote(raft.state.me):
            original(raft, message, request)


def demoted_server_withholds_own_vote(patch):
    @_wrap(patch, Raft, "_count")
    def _(original, raft, voter, granted):
        if voter != raft.state.me or voter.id not in raft.state.log.configuration.learners:
            original(raft, voter, granted)


def configuration_outlives_snapshot(patch):
    @_wrap(patch, Log, "restart")
    def _(original, log, index, term, configuration):
        is_in_use = hasattr(log, "entries") and log.configuration_index > log.start_index
        original(log, index, term, log.configuration if is_in_use else configuration)


def conflicting_log_outlives_snapshot(patch):
    @_wrap(patch, Log, "restart")
    def _(original, log, index, term, configuration):
        if not hasattr(log, "entries") or log.last_index < index:
            original(log, index, term, configuration)


def recovery_keeps_conflicting_log(patch):
    def following(entries, index, term):
        return [entry for entry in entries if entry.index > index]

    patch(_log_store, "_entries_following", following)


def recovery_drops_untrimmed_log(patch):
    def following(entries, index, term):
        return entries if entries and entries[0].index > index else []

    patch(_log_store, "_entries_following", following)


def stale_pre_vote_ignored(patch):
    @_wrap(patch, _election, "answer_pre_vote")
    def _(original, state, message, request):
        return message.term <= state.term or original(state, message, request)


def term_forgotten_at_restart(patch):
    @_wrap(patch, LogStore, "recover")
    def _(original, store, snapshot):
        return msgspec.structs.replace(original(store, snapshot), hard_state=HardState())


def read_before_no_op(patch):
    @_wrap(patch, Leader, "flush")
    def _(original, leader):
        leader.reads.confirm()
        return original(leader)


def read_confirmed_by_earlier_round(patch):
    def add(reads, token):
        reads._unconfirmed.append((reads._replication.request_round() - 1, token))

    patch(Reads, "add", add)


def retry_waits_for_original(patch):
    @_wrap(patch, Desk, "_take")
    def _(original, desk, ticket, request, size_bytes):
        state = desk._raft.state
        inherited = [
            logged
            for entry in state.log.entries
            if entry.index > state.applied_index and entry.term < state.term
            if isinstance(entry.data, bytes)
            for logged in msgspec.msgpack.decode(entry.data, type=Batch).requests
        ]
        if isinstance(request, Commands) and request in inherited and desk._raft.leadership:
            return None
        return original(desk, ticket, request, size_bytes)


def torn_write_taken_for_damage(patch):
    patch(Segment, "_has_header_after", lambda _, data, offset: any(data[offset + 16 :]))


def leader_counts_unsynced_entries(patch):
    @_wrap(patch, Leader, "flush")
    def _(original, leader):
        log = leader._state.log
        synced_index, log.synced_index = log.synced_index, log.last_index
        chunk_requests = original(leader)
        log.synced_index = synced_index
        return chunk_requests


def follower_acknowledges_before_sync(patch):
    patch(Follower, "_synced_index", lambda follower: follower._matched_index)


def follower_commits_unverified_entries(patch):
    @_wrap(patch, Follower, "on_append")
    def _(original, follower, leader, append):
        original(follower, leader, append)
        state = follower._state
        if state.log.matches(append.previous_index, append.previous_term):
            state.commit(min(append.commit_index, state.log.last_index))


def late_append_cuts_log(patch):
    @_wrap(patch, Log, "merge")
    def _(original, log, entries, commit_index):
        if entries and commit_index < entries[0].index <= log.last_index:
            log._truncate(entries[0].index - 1)
        original(log, entries, commit_index)


def retry_runs_again(patch):
    @_wrap(patch, Sessions, "_run")
    def _(original, sessions, request):
        if session := sessions._sessions.get(request.session):
            del session.answers[max(request.first_serial - session.first_serial, 0) :]
        return original(sessions, request)


def snapshot_omits_answers(patch):
    @_wrap(patch, Sessions, "restore")
    def _(original, sessions, pieces):
        original(sessions, pieces)
        for session in sessions._sessions.values():
            session.answers.clear()


def file_renamed_before_sync(patch):
    def publish(disk, partial, name):
        disk.rename(partial, name)
        disk.sync_directory()

    patch(_files, "publish", publish)


def failed_sync_trusted_after_restart(patch):
    @_wrap(patch, Segment, "close")
    def _(original, segment):
        segment._unsealed = None
        original(segment)


def lost_disk_keeps_its_vote(patch):
    @_wrap(patch, Raft, "__init__")
    def _(original, raft, me, *arguments):
        original(raft, Peer(me.id, 1), *arguments)
