"""What the store refuses or reports, beyond the errors of `pared.raft`."""

from pared._errors import InputError


class LimitError(InputError):
    """Something in a call is of the wrong type, or past a limit. Nothing changed."""


class NotANumberError(InputError):
    """The key to increment holds something else. Nothing changed."""


class LeaseLostError(RuntimeError):
    """A lease has ended, or can no longer be trusted. So has a lock that rested on it."""


class WatchBehindError(RuntimeError):
    """The store's history does not reach to where a watch stands. List again, and watch anew."""


class LockTimeoutError(TimeoutError):
    """Somebody else held the lock for the whole wait."""
