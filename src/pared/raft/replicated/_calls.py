"""A method's call and its outcome, as bytes. The log holds calls, so they are a stored format."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from pared.raft.replica import Failure, failure_of
from pared.raft.replicated._classes import Classes
from pared.raft.replicated._replicated import Call, Replicated, defaultdict_refusal
from pared.raft.replicated._values import Packer, Unpacker

FORMAT_VERSION = 1


class _Call(msgspec.Struct, array_like=True, gc=False):
    version: int
    name: str
    keywords: list[str]  # Of the last of the arguments.
    arguments: list[Any]


class _Outcome(msgspec.Struct, array_like=True, gc=False):
    value: Any  # With a failure, the exception, or None if that could not be packed.
    failure: Failure | None = None


_encode = msgspec.msgpack.Encoder().encode
_decode_call = msgspec.msgpack.Decoder(_Call).decode
_decode_outcome = msgspec.msgpack.Decoder(_Outcome).decode


class Calls:
    def __init__(self, cls: type[Replicated]) -> None:
        self.classes = Classes(cls)

    def encode(self, call: Call) -> bytes:
        packer = Packer(self.classes)
        arguments = packer.pack_all([*call.args, *call.kwargs.values()])
        if packer.has_defaultdict and call.is_command:
            raise defaultdict_refusal(f"{call.method.__qualname__} was given")
        return _encode(_Call(FORMAT_VERSION, call.method.__name__, [*call.kwargs], arguments))

    def run(
        self, methods: Mapping[str, Callable[..., Any]], target: Replicated, encoded: bytes
    ) -> bytes:
        """Return the outcome of a call, which is the same on every server whatever it raises."""
        try:
            return self._returned(self._run(methods, target, encoded))
        except MemoryError:
            raise
        except SystemExit as error:  # It would end every server, and again at each start.
            return _encode(_Outcome(None, failure_of(error)))
        except Exception as error:
            return self._failed(error)

    def outcome(self, encoded: bytes) -> tuple[Any, Failure | None]:
        """Return a call's result and None or, if it raised, any exception and its description."""
        outcome = _decode_outcome(encoded)
        return Unpacker(self.classes).unpack(outcome.value), outcome.failure

    def _run(
        self, methods: Mapping[str, Callable[..., Any]], target: Replicated, encoded: bytes
    ) -> Any:
        call = _decode_call(encoded)
        if call.version != FORMAT_VERSION or call.name not in methods:
            raise AttributeError(
                f"The servers' {self.classes.owner} cannot run {call.name!r}. Upgrade them first."
            )
        arguments = Unpacker(self.classes, sorts_sets=True).unpack_all(call.arguments)
        if not call.keywords:
            return methods[call.name](target, *arguments)
        split = len(arguments) - len(call.keywords)
        keywords = dict(zip(call.keywords, arguments[split:], strict=True))
        return methods[call.name](target, *arguments[:split], **keywords)

    def _returned(self, result: object) -> bytes:
        try:
            return _encode(_Outcome(Packer(self.classes).pack(result)))
        except (TypeError, ValueError) as error:
            raise TypeError(f"The call has run, but its result cannot be sent. {error}") from None

    def _failed(self, error: Exception) -> bytes:
        try:
            return _encode(_Outcome(Packer(self.classes).pack(error), failure_of(error)))
        except (TypeError, ValueError):
            return _encode(_Outcome(None, failure_of(error)))
