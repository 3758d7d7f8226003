"""A text file, gzipped or not, as blocks of whole lines."""

import contextlib
import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

import numpy as np

from pared.table._limits import MAX_LINE_CHARACTERS, check_unpacking
from pared.table._table import TableError
from pared.table._wording import quoted

# What spreadsheets and databases write.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
_CODE_PAGES = ("cp1252", "cp1251", "gb18030", "cp932", "cp949")
_SURVEY_BYTES = 2**20
_HEAD_CHARACTERS = 2**20


class TextFile:
    """Reads decoded lines with newlines for ends, and counts them."""

    def __init__(
        self,
        path: Path,
        file: IO[bytes],
        gzipped: bool,
        encoding: str | None,
        code_page: str | None,
    ) -> None:
        self.name = str(path)
        binary = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if gzipped else file
        self.n_lines, sample = _survey(self.name, file, binary)
        self.encoding = encoding or _detect(sample, code_page)
        try:
            self._text = io.TextIOWrapper(binary, self.encoding)
        except LookupError:
            raise TableError(
                f"There is no encoding {quoted(encoding)}. Try --encoding utf-8 or cp1252."
            ) from None
        self.rewind(1)

    def rewind(self, line: int) -> None:
        """Make this line, from 1, the next to be read."""
        self._text.seek(0)
        self.next_line = 1
        if self._text.read(1) != "\ufeff":
            self._text.seek(0)
        while self.next_line < line and self.readline():
            pass

    def readline(self) -> str:
        line = self._text.readline(MAX_LINE_CHARACTERS + 1)
        if len(line) > MAX_LINE_CHARACTERS:
            raise TableError(
                f"{self.name}, line {self.next_line}: the line is past the limit of "
                f"{MAX_LINE_CHARACTERS:,} characters. Give a table with one row on each line."
            )
        self.next_line += 1
        return line

    def head(self, n_lines: int, at_least: int) -> list[str]:
        """Return the next lines, and fewer of them where they are long."""
        lines: list[str] = []
        size = 0
        while len(lines) < (n_lines if size < _HEAD_CHARACTERS else at_least):
            if not (line := self.readline()):
                break
            lines.append(line)
            size += len(line)
        return lines

    def block(self, n_characters: int) -> bytes:
        """Return about this much text as UTF-8, without the blank lines that may end the file."""
        text = self._text.read(n_characters)
        line = self.next_line
        text = text + self.readline() if len(text) == n_characters else text.rstrip("\n")
        block = text.encode()
        if block and not block.endswith(b"\n"):
            block += b"\n"
        self.next_line = line + count_of("\n", block)
        return block


def count_of(character: str, block: bytes) -> int:
    """Count an ASCII character, several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


@contextlib.contextmanager
def open_text(
    path: Path, gzipped: bool, encoding: str | None, code_page: str | None
) -> Iterator[TextFile]:
    """Open a file in `encoding`. If none is given, text that is not Unicode is in `code_page`."""
    try:
        with path.open("rb") as file:
            yield TextFile(path, file, gzipped, encoding, code_page)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise TableError(f"{path} is a damaged gzip file ({error}). Get a new copy.") from error
    except UnicodeError as error:
        raise TableError(
            f"{path} is not text in one encoding ({error}). Pass the right --encoding, or save it "
            "again as UTF-8."
        ) from error


def _survey(name: str, packed: IO[bytes], binary: IO[bytes]) -> tuple[int, bytes]:
    """Return about the number of lines, and the first bytes that can show the encoding."""
    n_lines, sample = 0, b""
    while block := binary.read(_SURVEY_BYTES):
        check_unpacking(name, packed.tell(), binary.tell())
        n_lines += count_of("\n", block) or count_of("\r", block)
        if not sample and (not block.isascii() or b"\0" in block):
            sample = block + binary.read(4)  # Room for a character that the block cuts.
    return n_lines, sample


def _detect(sample: bytes, code_page: str | None) -> str:
    if not sample:
        return "utf-8"
    import chardet  # Slow to load, and most tables are ASCII.

    found = chardet.detect(
        sample, max_bytes=len(sample), include_encodings=_UNICODE + _CODE_PAGES, compat_names=False
    )["encoding"]
    return found if found in _UNICODE else code_page or found or "utf-8"
