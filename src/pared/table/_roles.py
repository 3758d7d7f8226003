"""The user's choices, as columns of one table."""

from typing import NamedTuple, Self

from pared.table._column import Kind
from pared.table._names import NameFinder
from pared.table._options import ColumnOptions
from pared.table._table import Table, TableError
from pared.table._wording import quoted

_KINDS: dict[str, Kind] = {"--number": "number", "--category": "category", "--date": "date"}
_COMPATIBLE = {
    frozenset(pair)
    for pair in [
        *(("--keep", option) for option in _KINDS),
        ("--target", "--number"),
        ("--target", "--category"),
        ("--group", "--category"),
        ("--group", "--drop"),
    ]
}


class Roles(NamedTuple):
    target: str | None
    group: str | None
    features: list[str]
    forced: dict[str, Kind]
    kept: list[str]
    set_aside: dict[str, str]

    @classmethod
    def of(cls, table: Table, choosing: ColumnOptions) -> Self:
        wanted = {
            "--target": () if choosing.target is None else (choosing.target,),
            "--group": () if choosing.group is None else (choosing.group,),
            "--drop": choosing.drop,
            "--keep": choosing.keep,
            "--number": choosing.numbers,
            "--category": choosing.categories,
            "--date": choosing.dates,
        }
        finder = NameFinder(table.names, table.source)
        named = {
            option: [finder.find(name, f"for {option}") for name in names]
            for option, names in wanted.items()
        }
        _refuse_clashes(named)
        target, group = (next(iter(named[option]), None) for option in ("--target", "--group"))
        set_aside = dict.fromkeys(named["--drop"], "dropped")
        set_aside |= dict.fromkeys(named["--group"], "the groups")
        features = [name for name in table.names if name != target and name not in set_aside]
        forced = {name: kind for option, kind in _KINDS.items() for name in named[option]}
        return cls(target, group, features, forced, named["--keep"], set_aside)


def _refuse_clashes(named: dict[str, list[str]]) -> None:
    options_of: dict[str, list[str]] = {}
    for option, names in named.items():
        for name in dict.fromkeys(names):
            for other in options_of.setdefault(name, []):
                if frozenset((option, other)) not in _COMPATIBLE:
                    raise TableError(
                        f"Column {quoted(name)} is given to both {other} and {option}. Choose one."
                    )
            options_of[name].append(option)
