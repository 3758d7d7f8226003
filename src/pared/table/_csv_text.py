"""Writing CSV that is safe to open in a spreadsheet."""

import polars as pl

# A lone sign is text to a spreadsheet, and a common class label.
_FORMULA = r"^(?:[\t\r\n]|\s*[=@＝＠]|\s*[-+－＋](?s:.))"
_NUMBER = r"^[-+](?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"


def csv_text(frame: pl.DataFrame, header: bool = True) -> str:
    """Return a frame as CSV, with an apostrophe before text that a spreadsheet would run.

    >>> print(csv_text(pl.DataFrame({"=a": ["=1+1", "-1"], "b": [-2.5, 3]})), end="")
    '=a,b
    '=1+1,-2.5
    -1,3.0
    """
    columns = [
        _defused(column.cast(pl.String))
        if column.dtype in (pl.String, pl.Categorical, pl.Enum)
        else column
        for column in frame.get_columns()
    ]
    rows = pl.DataFrame(columns).write_csv(include_header=False)
    if not header:
        return rows
    names = pl.DataFrame([_defused(pl.Series(frame.columns)).to_list()], orient="row")
    return names.write_csv(include_header=False) + rows


def _defused(text: pl.Series) -> pl.Series:
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.select(pl.when(runs).then("'" + text).otherwise(text).alias(text.name)).to_series()
