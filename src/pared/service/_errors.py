"""Why a request is refused. Each reason has its HTTP status."""

from pared._errors import InputError


class ServiceError(InputError):
    """A request was refused, and changed nothing."""

    status = 400


class UnauthorizedError(ServiceError):
    status = 401


class ForbiddenError(ServiceError):
    status = 403


class NotFoundError(ServiceError):
    status = 404


class ConflictError(ServiceError):
    status = 409


class OutdatedError(ConflictError):
    """What a command was checked against has changed since. Its sender checks again."""


class TooLargeError(ServiceError):
    status = 413


class MediaTypeError(ServiceError):
    status = 415


class UnusableError(ServiceError):
    status = 422


class UnavailableError(ServiceError):
    """No majority answered, or this node is busy. It alone may hide a write that took effect."""

    status = 503

    def __init__(self, message: str, outcome_unknown: bool = False) -> None:
        super().__init__(message)
        self.outcome_unknown = outcome_unknown


# What the state machine raises reaches the sender of a command as a name and a message.
RAISED_BY_COMMANDS = {
    error.__name__: error for error in (NotFoundError, ConflictError, OutdatedError, UnusableError)
}
