"""The interface of what Raft replicates."""

import abc
from collections.abc import Callable, Iterable, Iterator


class StateMachine(abc.ABC):
    """State that changes by commands alone, in the same way on every server.

    No method may consult a clock, a random generator, a file or the order of a set. Calls never
    overlap, but `restore` may come from another thread than the rest.

    Attributes
    ----------
    kind
        Stamped on the data directory and checked at each connection, so that different machines
        never share a log. By default it is the class's name, which its subclasses inherit.

    Examples
    --------
    >>> class Total(StateMachine):
    ...     total = 0
    ...
    ...     def apply(self, command):
    ...         self.total += int(command)
    ...         return b"%d" % self.total
    ...
    ...     def query(self, query):
    ...         return b"%d" % self.total
    ...
    ...     def snapshot(self):
    ...         return [b"%d" % self.total]
    ...
    ...     def restore(self, pieces):
    ...         self.total = int(next(pieces))
    >>> Total().apply(b"5")
    b'5'
    """

    kind: str

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not hasattr(cls, "kind"):
            cls.kind = cls.__name__

    @abc.abstractmethod
    def apply(self, command: bytes) -> bytes:
        """Carry out a committed command, and return its answer.

        An exception goes to the client as a `Failure`, and undoes nothing. `OSError` and
        `MemoryError` stop the server instead, since other servers may not have met them.
        """

    @abc.abstractmethod
    def query(self, query: bytes) -> bytes:
        """Answer a question without changing anything."""

    @abc.abstractmethod
    def snapshot(self) -> Iterable[bytes]:
        """Return a frozen view of the state, quickly.

        The view is iterated later, in another thread, while commands are being applied. So take
        a cheap copy here, and leave the encoding to a generator over that copy. This method must
        not be a generator itself, which would look at the state too late.
        """

    @abc.abstractmethod
    def restore(self, pieces: Iterator[bytes]) -> None:
        """Replace the whole state with the one whose view yielded `pieces`."""

    def watch(self, query: bytes) -> Callable[[], bytes | None]:
        """Return a function that looks for the answer to a question that can wait.

        The leader calls it at once, and after each turn that applied something, until it returns
        bytes. It may remember how far it has looked, but must not change the state.
        """
        raise NotImplementedError(f"{type(self).__name__} has nothing to watch.")
