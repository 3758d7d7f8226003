"""What a call to a cluster raises."""

from pared._errors import InputError


class RefusedError(InputError):
    """A request changed nothing, for a reason that waiting will not mend."""


class CommandError(Exception):
    """The state machine raised, in the same way on every server.

    `kind` is the name of the exception's class, and `message` its text.
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind = kind
        self.message = message

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"


class ClusterTimeoutError(TimeoutError):
    """No answer came.

    With `outcome_unknown`, the request has taken effect, or will, at most once. Without it, the
    request has had no effect and never will, so it is safe to make again.
    """

    def __init__(self, reason: str, outcome_unknown: bool = False) -> None:
        outcome = (
            "The outcome is unknown: the request takes effect once or not at all."
            if outcome_unknown
            else "Nothing was changed."
        )
        super().__init__(f"{reason} {outcome}")
        self.outcome_unknown = outcome_unknown
