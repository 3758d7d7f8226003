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
    # Columns go by their place, since Polars takes a name such as ^x$ for a pattern.
    columns = [_defused(each.alias(str(j))) for j, each in enumerate(frame.get_columns())]
    rows = pl.DataFrame(columns).write_csv(include_header=False)
    if not header:
        return rows
    names = pl.DataFrame([_defused(pl.Series(frame.columns)).to_list()], orient="row")
    return names.write_csv(include_header=False) + rows


def _defused(column: pl.Series) -> pl.Series:
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    text = column.cast(pl.String)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.select(pl.when(runs).then("'" + text).otherwise(text).alias(text.name)).to_series()
