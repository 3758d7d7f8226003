"""What is replicated, and its snapshots. To this side, model files and examples are just bytes."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Self

from pared.service._errors import NotFoundError, UnusableError
from pared.service._examples import Examples, View, every_example
from pared.service._portions import portions, size_of_value
from pared.service._records import (
    FORMAT,
    ExamplesPiece,
    Header,
    KeysPiece,
    ModelPiece,
    Once,
    Part,
    Piece,
    Version,
    decode_header,
    decode_piece,
    encode,
)

REMEMBERED_KEYS = 100_000


@dataclass
class Shelf:
    """One name's versions and examples."""

    name: str
    versions: tuple[Version, ...]
    current: Version
    revision: int  # The state's, when the examples last changed.
    started_with: tuple[str, ...] = ()  # The digests of files that nodes were started with.
    is_held: bool = False  # A publisher is checking the last examples, so writers wait.
    examples: Examples = field(default_factory=Examples)

    def version(self, number: int) -> Version:
        for version in self.versions:
            if version.number == number:
                return version
        kept = ", ".join(str(version.number) for version in self.versions)
        raise NotFoundError(f"Model {self.name!r} has no version {number}. It keeps {kept}.")

    def has_no_need_of(self, digest: str, at_start: bool) -> bool:
        """A start with a file that was served before must not undo what came after it."""
        had = [*self.started_with, *(version.digest for version in self.versions)]
        return digest in had if at_start else digest == self.current.digest

    def piece(self) -> ModelPiece:
        fields = self.current.number, self.started_with, self.revision, self.is_held
        return ModelPiece(self.name, self.versions, *fields)

    @classmethod
    def of(cls, piece: ModelPiece) -> Self:
        [current] = (version for version in piece.versions if version.number == piece.current)
        fields = piece.revision, piece.started_with, piece.is_held
        return cls(piece.name, piece.versions, current, *fields)


@dataclass
class Keys:
    """The answers given under idempotency keys. They are forgotten a generation at a time."""

    recent: dict[bytes, bytes] = field(default_factory=dict)
    older: dict[bytes, bytes] = field(default_factory=dict)

    def recall(self, once: Once) -> bytes | None:
        stored = self.recent.get(once.key) or self.older.get(once.key)
        if stored and not stored.startswith(once.request):
            raise UnusableError(
                "This Idempotency-Key was used for another request. Give each request a new key, "
                "and repeat a key only with the same method, address and body."
            )
        return stored and stored.removeprefix(once.request)

    def remember(self, once: Once, answer: bytes) -> None:
        if len(self.recent) >= REMEMBERED_KEYS:
            self.recent, self.older = {}, self.recent
        self.recent[once.key] = once.request + answer


@dataclass
class State:
    revision: int = 0  # Counts the changes to any model's examples.
    shelves: dict[str, Shelf] = field(default_factory=dict)
    files: dict[str, tuple[bytes, ...]] = field(default_factory=dict)  # Parts, by digest.
    keys: Keys = field(default_factory=Keys)

    def shelf(self, name: str) -> Shelf:
        if shelf := self.shelves.get(name):
            return shelf
        known = ", ".join(map(repr, self.shelves))
        advice = f"The models are {known}." if known else "None has been published."
        raise NotFoundError(f"There is no model {name[:100]!r}. {advice}")

    def uploads(self) -> list[str]:
        """Return the digests of the files that no version has, oldest first."""
        used = {each.digest for shelf in self.shelves.values() for each in shelf.versions}
        return [digest for digest in self.files if digest not in used]

    def freeze(self) -> Iterable[bytes]:
        models = [(shelf.piece(), shelf.examples.freeze()) for shelf in self.shelves.values()]
        keys = Keys(self.keys.recent.copy(), self.keys.older)
        return map(encode, _pieces(self.revision, self.files.copy(), models, keys))

    @classmethod
    def restored(cls, pieces: Iterator[bytes]) -> Self:
        state = cls(decode_header(next(pieces)).revision)
        for piece in pieces:
            state._take(decode_piece(piece))
        return state

    def _take(self, piece: Piece) -> None:
        match piece:
            case Part():
                self.files[piece.digest] = (*self.files.get(piece.digest, ()), piece.data)
            case ModelPiece():
                self.shelves[piece.name] = Shelf.of(piece)
            case ExamplesPiece():
                examples = self.shelves[piece.model].examples
                for id, example in piece.examples.items():
                    examples.put(id, example)
            case KeysPiece():
                (self.keys.older if piece.is_older else self.keys.recent).update(piece.answers)


def _pieces(
    revision: int,
    files: dict[str, tuple[bytes, ...]],
    models: list[tuple[ModelPiece, View]],
    keys: Keys,
) -> Iterator[Header | Piece]:
    yield Header(FORMAT, revision)
    for digest, parts in files.items():
        offset = 0
        for data in parts:
            yield Part(digest, offset, data)
            offset += len(data)
    for model, view in models:
        yield model
        for portion in portions(every_example(view), size_of_value):
            yield ExamplesPiece(model.name, dict(portion))
    for is_older, answers in (True, keys.older), (False, keys.recent):
        for portion in portions(answers.items(), size_of_value):
            yield KeysPiece(is_older, dict(portion))
