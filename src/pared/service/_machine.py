"""The state machine of the service.

It does no arithmetic, so it cannot tell whether an example fits a model. The node that sends a
command has checked that, and says against what: a write names the file, and a change of version
names the revision of the examples. If that is no longer so, every replica refuses alike, and the
sender checks again. A refused change of version also holds writers back, so that its next try wins.
"""

from collections.abc import Iterable, Iterator

import msgspec

from pared.raft import StateMachine
from pared.service._answers import Models, Summary, Written
from pared.service._errors import ConflictError, OutdatedError
from pared.service._examples import Examples
from pared.service._records import (
    Abandon,
    Action,
    Part,
    Publish,
    Remove,
    RollBack,
    Version,
    Write,
    decode_command,
)
from pared.service._state import Shelf, State

# Every replica must have the same limits, so they are a part of the stored format.
MAX_MODELS = 100
MAX_VERSIONS = 10
MAX_EXAMPLES = 10_000_000
MAX_UPLOADS = 4
MAX_STARTING_FILES = 1_000


class ModelMachine(StateMachine):
    """Models, their versions and their added examples. Its answers are JSON."""

    kind = "models"

    def __init__(self) -> None:
        self.state = State()

    def apply(self, command: bytes) -> bytes:
        decoded = decode_command(command)
        if decoded.once and (answer := self.state.keys.recall(decoded.once)):
            return answer
        answer = msgspec.json.encode(self._carry_out(decoded.action))
        if decoded.once:
            self.state.keys.remember(decoded.once, answer)
        return answer

    def query(self, query: bytes) -> bytes:
        """List the models, whatever is asked. Nodes answer other questions from their own state."""
        return msgspec.json.encode(Models(list(map(_summary, self.state.shelves.values()))))

    def snapshot(self) -> Iterable[bytes]:
        return self.state.freeze()

    def restore(self, pieces: Iterator[bytes]) -> None:
        self.state = State.restored(pieces)

    def _carry_out(self, action: Action) -> Summary | Written | None:
        match action:
            case Write():
                return self._write(action)
            case Publish():
                return _summary(self._publish(action))
            case RollBack():
                return _summary(self._roll_back(action))
            case Remove():
                return _summary(self._remove(action))
            case Part():
                self._add_part(action)
            case Abandon() if action.digest in self.state.uploads():
                del self.state.files[action.digest]
        return None

    def _write(self, write: Write) -> Written:
        shelf = self.state.shelf(write.model)
        if write.checked_digest != shelf.current.digest or (shelf.is_held and not write.insists):
            raise OutdatedError(f"Model {shelf.name!r} is changing its version. Try again.")
        examples, before = shelf.examples, len(shelf.examples)
        if before + len(write.put) > MAX_EXAMPLES and _count_after(examples, write) > MAX_EXAMPLES:
            raise ConflictError(
                f"Model {shelf.name!r} would pass the limit of {MAX_EXAMPLES:,} examples. "
                "Delete some first."
            )
        for id in write.delete:
            examples.delete(id)
        remaining = len(examples)
        for id, example in write.put.items():
            examples.put(id, example)
        shelf.revision, shelf.is_held = self._next_revision(), False
        added = len(examples) - remaining
        return Written(added=added, replaced=len(write.put) - added, deleted=before - remaining)

    def _add_part(self, part: Part) -> None:
        files = self.state.files
        parts = files.get(part.digest, ())
        size_bytes = sum(map(len, parts))
        if part.offset > size_bytes:
            raise _lost_upload()
        if part.offset == size_bytes:  # Else another node has sent the same file.
            files[part.digest] = (*parts, part.data)
        for digest in self.state.uploads()[:-MAX_UPLOADS]:
            del files[digest]

    def _publish(self, publish: Publish) -> Shelf:
        shelf = self.state.shelves.get(publish.model)
        if not (shelf and shelf.has_no_need_of(publish.digest, publish.at_start)):
            if sum(map(len, self.state.files.get(publish.digest, ()))) != publish.size_bytes:
                raise _lost_upload()
            shelf = self._add_version(shelf, publish) if shelf else self._add_shelf(publish)
        if publish.at_start:
            others = (digest for digest in shelf.started_with if digest != publish.digest)
            shelf.started_with = (*others, publish.digest)[-MAX_STARTING_FILES:]
        return shelf

    def _add_shelf(self, publish: Publish) -> Shelf:
        if len(self.state.shelves) >= MAX_MODELS:
            raise ConflictError(f"There are {MAX_MODELS} models, which is the limit. Delete one.")
        first = Version(1, publish.digest, publish.size_bytes, publish.published_at)
        shelf = Shelf(publish.model, (first,), first, self._next_revision())
        self.state.shelves[shelf.name] = shelf
        return shelf

    def _add_version(self, shelf: Shelf, publish: Publish) -> Shelf:
        number = shelf.versions[-1].number + 1
        version = Version(number, publish.digest, publish.size_bytes, publish.published_at)
        _switch(shelf, version, publish.checked_revision)
        versions = (*shelf.versions, version)
        shelf.versions = versions[-MAX_VERSIONS:]
        self._drop_files(versions[:-MAX_VERSIONS])
        return shelf

    def _roll_back(self, roll_back: RollBack) -> Shelf:
        shelf = self.state.shelf(roll_back.model)
        _switch(shelf, shelf.version(roll_back.version), roll_back.checked_revision)
        return shelf

    def _remove(self, remove: Remove) -> Shelf:
        shelf = self.state.shelf(remove.model)
        if len(shelf.examples) and not remove.with_examples:
            raise ConflictError(
                f"Model {shelf.name!r} has added examples. To delete them too, add ?force=true."
            )
        del self.state.shelves[shelf.name]
        self._drop_files(shelf.versions)
        return shelf

    def _drop_files(self, versions: Iterable[Version]) -> None:
        for digest in {version.digest for version in versions}.intersection(self.state.uploads()):
            del self.state.files[digest]

    def _next_revision(self) -> int:
        self.state.revision += 1
        return self.state.revision


def _count_after(examples: Examples, write: Write) -> int:
    present = sum(examples.get(id) is not None for id in [*write.put, *write.delete])
    return len(examples) - present + len(write.put)


def _switch(shelf: Shelf, version: Version, checked_revision: int) -> None:
    shelf.is_held = checked_revision != shelf.revision
    if shelf.is_held:
        raise OutdatedError(f"The examples of {shelf.name!r} changed during the check. Try again.")
    shelf.current = version


def _summary(shelf: Shelf) -> Summary:
    return Summary(shelf.name, shelf.current.number, len(shelf.examples))


def _lost_upload() -> OutdatedError:
    return OutdatedError("The upload stalled, or newer ones crowded it out. Try again.")
