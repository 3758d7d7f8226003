"""The options that say how to read a table and what its columns are for."""

from typing import Any

import click

from pared.cli._bundle import Command, bundled

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_options(command: Command) -> Command:
    """Add the options of reading, and pass them to the command as `reading`."""
    options = {
        "encoding": _option("--encoding", "NAME", "The text's encoding, such as cp1252."),
        "separator": _option("--separator", "CHAR", "What is between cells: ; or tab or space."),
        "decimal": _choice("--decimal", [".", ","], "The decimal mark."),
        "header_row": _option(
            "--header-row", "N", "The line of the column names.", type=click.IntRange(1, 10_000)
        ),
        "no_header": click.option("--no-header", is_flag=True, help="There are no column names."),
        "sheet": _option("--sheet", "NAME", "The workbook's sheet, by name or number."),
        "missing": _repeated("--missing", "missing", "TEXT", "Read this as an empty cell."),
        "not_missing": _repeated("--not-missing", "not_missing", "TEXT", "Read this as a value."),
        "date_order": _choice(
            "--date-order", ["day-first", "month-first", "year-first"], "What 01/02/03 means."
        ),
    }

    def gather(no_header: bool, header_row: int | None, separator: str | None, **rest: Any) -> Any:
        from pared.table import ReadOptions

        if no_header and header_row:
            raise click.UsageError("Pass --header-row or --no-header, not both.")
        separator = _SEPARATOR_NAMES.get((separator or "").lower(), separator)
        return ReadOptions(separator=separator, header_row=0 if no_header else header_row, **rest)

    return bundled(command, "reading", options, gather)


def column_options_with_target(command: Command) -> Command:
    """Add `--target` and the options about it to those of `column_options`."""
    return column_options(
        command,
        target=_option("--target", "COL", "The column to predict.", required=True),
        task=_choice(
            "--task", ["classification", "regression"], "Whether the target is a class or a number."
        ),
        group=_option("--group", "COL", "Rows that agree in this column stay in one fold."),
    )


def column_options(command: Command, **first: Command) -> Command:
    """Add the options about columns, and pass them to the command as `choosing`."""
    options = {
        **first,
        "drop": _repeated("--drop", "drop", "COL", "Leave this column out."),
        "keep": _repeated("--keep", "keep", "COL", "Use this column, even if it looks like an id."),
        "numbers": _repeated("--number", "numbers", "COL", "Read this column as numbers."),
        "categories": _repeated("--category", "categories", "COL", "Read it as categories."),
        "dates": _repeated("--date", "dates", "COL", "Read it as dates or times."),
    }

    def gather(**chosen: Any) -> Any:
        from pared.table import ColumnOptions

        return ColumnOptions(**chosen)

    return bundled(command, "choosing", options, gather)


def _option(flag: str, metavar: str, help: str, **settings: Any) -> Command:
    return click.option(flag, metavar=metavar, help=help, **settings)


def _choice(flag: str, choices: list[str], help: str) -> Command:
    return click.option(flag, type=click.Choice(choices, case_sensitive=False), help=help)


def _repeated(flag: str, name: str, metavar: str, help: str) -> Command:
    return click.option(flag, name, metavar=metavar, multiple=True, help=f"{help} Repeatable.")
