"""Every timeout and limit of a server."""

import dataclasses

_MIB = 1 << 20


@dataclasses.dataclass(frozen=True, kw_only=True, slots=True)
class Settings:
    """Timeouts and limits. The defaults suit a tick of 10 ms. Servers need not agree on them.

    Attributes
    ----------
    election_ticks
        A follower stands for election after one to two times this much silence.
    heartbeat_ticks
        How often a leader makes itself heard.
    catch_up_ticks
        A change fails when its servers make no progress for this long.
    max_append_bytes
        Entries in one message, and entries applied in one turn. One entry always fits.
    max_inflight_bytes
        Entries sent to a follower that it has not yet synced.
    max_backlog_bytes
        A leader takes no more commands while this much waits to be committed, synced or applied,
        and no more queries while this much of them waits.
    max_request_bytes
        One request, encoded.
    max_answer_bytes
        The commands of one entry, or the queries of one turn, stop running once their answers
        reach this size. Clients send the rest again.
    max_waiting_requests
        Requests that a leader has taken and not yet answered.
    snapshot_bytes
        A snapshot is taken when the log passes this size and twice that of the last snapshot.
    segment_bytes
        A log file is closed at about this size.
    chunk_bytes
        Snapshots are checksummed and sent in pieces of this size.
    session_idle_ticks, max_sessions, max_session_bytes
        The sessions unused for longest expire when they have been idle for this long or are too
        many. The largest expire when all together store answers of more than this size.
    max_session_commands
        Commands of one session whose answers its client has not yet confirmed, and queries in
        one request.
    """

    election_ticks: int = 30
    heartbeat_ticks: int = 5
    catch_up_ticks: int = 6_000
    max_append_bytes: int = _MIB
    max_inflight_bytes: int = 8 * _MIB
    max_backlog_bytes: int = 64 * _MIB
    max_request_bytes: int = 16 * _MIB
    max_answer_bytes: int = 16 * _MIB
    max_waiting_requests: int = 65_536
    snapshot_bytes: int = 64 * _MIB
    segment_bytes: int = 16 * _MIB
    chunk_bytes: int = _MIB
    session_idle_ticks: int = 360_000
    max_sessions: int = 10_000
    max_session_bytes: int = 256 * _MIB
    max_session_commands: int = 65_536

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if not isinstance(value, int) or value < 1:
                raise ValueError(f"{field.name} must be a whole number above 0, not {value!r}.")
        if self.election_ticks < 2 * self.heartbeat_ticks:
            raise ValueError(
                f"election_ticks ({self.election_ticks}) must be at least twice heartbeat_ticks "
                f"({self.heartbeat_ticks}), or followers depose a healthy leader."
            )
