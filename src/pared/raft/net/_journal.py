"""What a node writes to the `pared.raft` logger about its role, members, lag and disk."""

import logging
import time

from pared.raft.net._driver import Driver
from pared.raft.replica import Status

SLOW_SYNC_SECONDS = 0.25
SUMMARY_SECONDS = 60

_log = logging.getLogger("pared.raft")


class Journal:
    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._raft = driver.replica.raft
        self._facts: object = None
        self._lines: dict[str, str] = {}
        self._summarised_at = time.monotonic()
        self._syncs, self._sync_seconds = 0, 0.0

    def tick(self) -> None:
        state = self._raft.state
        # Cheaper than a status, which is made only when one of these has changed.
        facts = (
            state.term,
            state.leader,
            state.log.configuration,
            state.snapshot,
            self._raft.has_lost_data,
        )
        if facts != self._facts:
            self._facts = facts
            self._note_changes(self._driver.replica.status())
        if time.monotonic() - self._summarised_at >= SUMMARY_SECONDS:
            self._summarise(self._driver.replica.status())

    def _note_changes(self, status: Status) -> None:
        lines = {"role": _role(status), "members": _members(status)}
        if status.snapshot_index:
            size_bytes = self._raft.state.snapshot.size_bytes
            lines["snapshot"] = (
                f"has a snapshot at {status.snapshot_index}, of {size_bytes:,} bytes"
            )
        for topic, line in lines.items():
            if line != self._lines.get(topic):
                is_grave = topic == "role" and status.has_lost_data
                _log.log(logging.ERROR if is_grave else logging.INFO, "%s %s.", status.id, line)
        self._lines = lines

    def _summarise(self, status: Status) -> None:
        driver = self._driver
        syncs = sum(driver.sync_counts) - self._syncs
        mean_seconds = (driver.sync_seconds - self._sync_seconds) / max(syncs, 1)
        self._syncs, self._sync_seconds = self._syncs + syncs, driver.sync_seconds
        self._summarised_at = time.monotonic()
        if syncs or any(status.lag_entries.values()):
            lags = "".join(f"; {id} lags by {lag}" for id, lag in status.lag_entries.items())
            _log.log(
                logging.WARNING if mean_seconds > SLOW_SYNC_SECONDS else logging.INFO,
                "%s %s, and has applied %d of %d entries; %d syncs took %.2f ms each%s.",
                *(status.id, _role(status), status.applied_index, status.last_index),
                *(syncs, 1000 * mean_seconds, lags),
            )


def _role(status: Status) -> str:
    if status.has_lost_data:
        return "has lost the data that its cluster knows it by. Remove it, and add it again"
    if status.role == "leader":
        return f"leads in term {status.term}"
    if status.leader is None:
        return f"knows of no leader in term {status.term}"
    return f"follows {status.leader} in term {status.term}"


def _members(status: Status) -> str:
    if not status.voters:
        return "waits to be added to a cluster"
    learners = f" and the learners {', '.join(status.learners)}" if status.learners else ""
    phase = ", in a joint phase" if status.is_joint else ""
    return f"counts the voters {', '.join(status.voters)}{learners}{phase}"
