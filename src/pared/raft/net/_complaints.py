"""Warnings about what is tried again many times a second."""

import logging
import time

_QUIET_SECONDS = 60
_MAX_REMEMBERED = 32

_log = logging.getLogger("pared.raft")


class Complaints:
    """Logs each distinct warning once a minute, and no more than a few dozen in all."""

    def __init__(self) -> None:
        self._made: set[str] = set()
        self._since = time.monotonic()

    def add(self, text: str) -> None:
        if time.monotonic() - self._since > _QUIET_SECONDS:
            self._made, self._since = set(), time.monotonic()
        if text not in self._made and len(self._made) < _MAX_REMEMBERED:
            self._made.add(text)
            _log.warning("%s", text)
