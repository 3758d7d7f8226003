"""Reading tables as people save them, understanding their columns, and encoding those as numbers.

`read_table` turns a file into cells, and `understand` decides what each column is. `read_values`
reads another table's cells the same way, and an `Encoder` makes a matrix of either.
"""

from pared.table._column import Column, Target
from pared.table._companions import row_labels, split_column
from pared.table._csv_text import csv_text
from pared.table._dataset import Dataset
from pared.table._description import describe_columns, describe_format, describe_reading
from pared.table._distances import Distances, read_distances
from pared.table._encoder import Encoder
from pared.table._frame_values import read_frame
from pared.table._frames import table_from_frame
from pared.table._options import ColumnOptions, ReadOptions
from pared.table._read import read_table, stream_table
from pared.table._remarks import Remarks
from pared.table._rows import Cell, RowError, RowReader
from pared.table._table import Source, Table, TableError
from pared.table._understand import understand
from pared.table._values import Readout, read_values

__all__ = [
    "Cell",
    "Column",
    "ColumnOptions",
    "Dataset",
    "Distances",
    "Encoder",
    "ReadOptions",
    "Readout",
    "Remarks",
    "RowError",
    "RowReader",
    "Source",
    "Table",
    "TableError",
    "Target",
    "csv_text",
    "describe_columns",
    "describe_format",
    "describe_reading",
    "read_distances",
    "read_frame",
    "read_table",
    "read_values",
    "row_labels",
    "split_column",
    "stream_table",
    "table_from_frame",
    "understand",
]
