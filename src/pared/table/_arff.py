"""Weka's ARFF: a header that declares the columns, then rows much like CSV's."""

import re
from dataclasses import replace

from pared.table._layout import Layout
from pared.table._limits import check_shape
from pared.table._names import name_columns, tidy_name
from pared.table._table import Source, TableError
from pared.table._text_file import TextFile
from pared.table._wording import quoted

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|[a-z]+)")
_LEVEL = re.compile(rf"\s*({_QUOTED}|[^,]+)")
_NOT_CSV = re.compile(rf"(?m)(?:^|(?<=,))[ \t]*({_QUOTED})[ \t]*|%.*")


def is_arff(file: TextFile) -> bool:
    lines = (line.strip() for line in iter(file.readline, ""))
    first = next((line for line in lines if line and not line.startswith("%")), "")
    file.rewind(1)
    return re.match(r"(?i)@relation\s", first) is not None


def arff_layout(file: TextFile) -> Layout:
    source = Source(file.name, "ARFF", encoding=file.encoding, separator=",", decimal=".")
    written, kinds = [], []
    for line in map(str.strip, iter(file.readline, "")):
        if line.lower().startswith("@data"):
            break
        if not line or line.lower().startswith(("%", "@relation")):
            continue
        attribute = _ATTRIBUTE.match(line)
        if not attribute or attribute[2].lower() == "relational":
            raise TableError(
                f"{source.place(file.next_line - 1)}: {quoted(line)} does not declare a numeric, "
                "nominal, string or date attribute. Correct it, or put @data above the rows."
            )
        written.append(_unquoted(attribute[1]))
        kinds.append(attribute[2])
        check_shape(file.name, 0, len(written))
    first_line = file.next_line
    if not written or any(line.lstrip().startswith("{") for line in file.head(100, at_least=1)):
        raise TableError(f"{file.name} is sparse ARFF, or has no attributes. Save it as CSV.")
    names, source = name_columns(written, source)
    categories = {
        name: tuple(tidy_name(_unquoted(level)) for level in _LEVEL.findall(kind[1:-1]))
        for name, kind in zip(names, kinds, strict=True)
        if kind.startswith("{")
    }
    return Layout(names, first_line, replace(source, categories=categories))


def arff_to_csv(block: bytes) -> bytes:
    """Drop comments, and quote cells as CSV does."""

    def requoted(match: re.Match[str]) -> str:
        return '"' + _unquoted(match[1]).replace('"', '""') + '"' if match[1] else ""

    if not any(mark in block for mark in b"'\"%"):
        return block
    return _NOT_CSV.sub(requoted, block.decode()).encode()


def _unquoted(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text
