"""Files as people save them give the cells of a clean one, and bad ones a clear error."""

import csv
import datetime
import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from pared.table import ReadOptions, TableError, csv_text, read_table, stream_table, understand
from pared.table import _limits as limits
from pared.table import _records as records

CLEAN = "town,rain,crop\nKöln,1.5,rye\nOslo,20,oats\nKöln,-3.25,rye\nBern,4,oats\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
VALUES = [[1, 1.5, 1], [2, 20, 0], [1, -3.25, 1], [0, 4, 0]]


def assert_is_clean(table):
    dataset = understand(table)
    assert [column.name for column in dataset.columns] == ["town", "rain", "crop"]
    assert dataset.columns[0].levels == ("Bern", "Köln", "Oslo")
    assert dataset.values.tolist() == VALUES
    assert not dataset.set_aside


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS,
        CLEAN.rstrip(),
        *(CLEAN.replace(",", other) for other in ["\t", "|", " ", "   ", " , "]),
        *(CLEAN.replace("\n", other) for other in ["\r\n", "\r", "\n\n", ",\n", " \n", "\n,,\n"]),
        CLEAN.replace(",rye", ', "rye" '),
        CLEAN.replace("rye\n", "rye,,\n"),
        CLEAN.replace("crop", "crop,"),
        "Harvest 2024\n\n" + CLEAN,
        "Harvest,,\nExported,2024-01-31,\n,,\n" + CLEAN,
        "Harvest, by town\n" + SEMICOLONS,
        "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN + "Total,22.25,\n",
    ],
)
def test_layout_changes_nothing(save, text):
    assert_is_clean(read_table(save(text)))


@pytest.mark.parametrize("name", ["table.csv", "table.csv.gz"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encoding_changes_nothing(save, encoding, name):
    assert_is_clean(read_table(save(CLEAN, name, encoding)))


def test_an_accent_far_into_the_file_is_decoded(save):
    path = save("town,n\n" + "Oslo,1\n" * 200_000 + "Besançon,2\n", encoding="cp1252")
    assert read_table(path)["town"][-1] == "Besançon"


def test_options_override_the_guesses(save):
    path = save("x:y\nnote:z\n1:2\nд:4\n", encoding="koi8-r")
    table = read_table(path, ReadOptions(encoding="koi8-r", separator=":", header_row=2))
    assert table.cells.to_dict(as_series=False) == {"note": ["1", "д"], "z": ["2", "4"]}
    assert table.lines.tolist() == [3, 4]
    assert len(read_table(save(CLEAN), ReadOptions(header_row=0))) == 5


@pytest.mark.parametrize(
    ("text", "has_header"),
    [
        ("5.1,3.5,setosa\n4.9,3.0,virginica\n", False),
        ("1,2,3\n2,5,1\n", False),
        ("1,,,,a\n1,2,3,4,b\n", False),
        ("x,s,n\nx,y,n\nb,s,w\n", False),
        ("cap,stem,ring\nx,y,n\nb,s,w\n", True),
        ("0,1,2\n0.5,0.1,7\n", True),
        ("land,2019,2020\nPeru,5,9\n", True),
        ("land,2020-01,2020-02\nPeru,5,9\n", True),
        (",x\n0,5\n1,6\n", True),
        ("x\n1,5\n2,25\n", True),
    ],
)
def test_a_header_is_told_from_data(save, text, has_header):
    table = read_table(save(text))
    assert table.source.has_header == has_header
    assert len(table) == text.count("\n") - has_header


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("town;crop;rain", "Oslo;rye;{},5"),
        ("town,crop,plots", "Oslo,rye,{}|2|3"),
        ("town\tcrop\tplots", "Oslo\trye\t{},2,3,4,5"),
        ("PAR1,PAR2,PAR3", "1,2,{}"),
    ],
)
def test_what_cells_hold_does_not_hide_the_format(save, header, row):
    table = read_table(save("\n".join([header, *map(row.format, range(40))])))
    assert table.source.separator.join(table.names) == header
    assert table.cells.shape == (40, 3)


def test_remarks_beside_the_table_do_not_hide_its_header(save):
    rows = [f"{n},{n % 5},rye,," + ("mean,3,kg" if n == 7 else ",,") for n in range(30)]
    table = read_table(save("\n".join(["plot,rain,crop,,,,", *rows])))
    assert (table.names[:3], len(table)) == (["plot", "rain", "crop"], 30)


def test_every_column_gets_a_name_of_its_own(save):
    table = read_table(save('a,a,,a_2," b\n c "\n1,2,3,4,5\n'))
    assert table.names == ["a", "a_3", "column_3", "a_2", "b c"]
    assert "'a_3'" in table.source.notes[0]
    assert table.lines.tolist() == [3]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_name_is_never_a_pattern(save, suffix):
    path = save("^a.*$,*,b,c\n1,x,1 kg,1\n,,,\nNA,y,2 kg,1\n2,y,2 kg,\n", f"t.{suffix}")
    if suffix == "parquet":
        read_table(path).cells.write_parquet(path)
    dataset = understand(read_table(path))
    assert [column.name for column in dataset.columns] == ["^a.*$", "*", "b"]
    assert csv_text(read_table(path).cells).startswith("^a.*$,*,b,c\n1,x,1 kg,1\nNA,y")


@given(
    st.lists(st.lists(st.text('ab,"\n é', max_size=5), min_size=2, max_size=2), max_size=12),
    st.integers(1, 60),
)
def test_any_cells_survive_any_block_size(tmp_path_factory, rows, block_characters):
    rows = [[str(number), *row] for number, row in enumerate([["a", "b"], *rows])]
    text, lines = io.StringIO(), []
    writer = csv.writer(text, lineterminator="\n")
    for row in [["n", "p", "q"], *rows]:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(row)
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(text.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "_BLOCK_CHARACTERS", block_characters)
        patch.setattr(records, "_BLOCK_CHARACTERS_PER_COLUMN", 0)
        table = read_table(path)
    read = [[(cell or "").strip() for cell in row] for row in table.cells.rows()]
    assert read == [[cell.strip() for cell in row] for row in rows]
    assert table.lines.tolist() == lines[1:]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n,,\n", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 4: the row has 2 cells, but the header has 3"),
        ("a,b,c\n1,2,3\n4,5,6,7\n", "line 3: the row has 4 cells"),
        ("a,b,c\n1,2,3,4\n5,6\n7,8,9\n", "line 2: the row has 4 cells"),
        ("a,b\n1,2,3\n4,5,6\n", "line 2: the row has 3 cells"),
        ('a,b,c\n1,"x,y",3\n4,"x,y"\n', "line 3: the row has 2 cells"),
        ('a,b\n1,x\n2,"y\n3,z\n', "line 3: a quoted cell"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "line 2: a quoted cell"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        ('{"a": 1, "b": 2}\n{"a": 3, "b": 4}\n', "JSON"),
        ("<!DOCTYPE html>\n<html>\n<p>a, b</p>\n", "markup"),
        ('<?xml version="1.0"?>\n<rows a="1">\n', "markup"),
        ("<table><tr><td>1,5</td><td>2</td></tr></table>", "markup"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "NUL bytes|not text"),
        (b"PAR1\x15 and no more", "damaged Parquet"),
        (b"PK\3\4 and no more", "not a workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged gzip"),
        ("@relation r\n@attribute a real\n@data\n{0 1}\n", "sparse ARFF"),
        ("@relation r\n@attribute a real\n1\n", "line 3"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(save, content, message):
    with pytest.raises(TableError, match=message):
        read_table(save(content))


@pytest.mark.parametrize("name", ["<script>", "<script>alert(1)</script>", "<!-- a -->", "<?x"])
def test_a_name_that_looks_like_markup_is_text(save, name):
    assert read_table(save(f"{name},<b>\n<i>,<u>\n<s>,<q>\n")).names == [name, "<b>"]
    assert read_table(save(f"{name}\n1\n2\n")).names == [name]


@pytest.mark.parametrize(
    ("reading", "message"),
    [
        (ReadOptions(encoding="klingon"), "no encoding"),
        (ReadOptions(encoding="ascii"), "--encoding"),
        (ReadOptions(separator="::"), "separator cannot be"),
        (ReadOptions(header_row=9), "line 9"),
    ],
)
def test_a_bad_option_is_refused(save, reading, message):
    with pytest.raises(TableError, match=message):
        read_table(save(CLEAN), reading)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(TableError, match="No such file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TableError, match="folder"):
        read_table(tmp_path)


def test_sizes_past_the_limits_are_refused(save, tmp_path, monkeypatch):
    with pytest.raises(TableError, match="limit of 200,000"):
        read_table(save("1," * 200_001))
    with pytest.raises(TableError, match="limit of 250,000,000 cells"):
        read_table(save(",".join(f"c{j}" for j in range(1000)) + "\n" * 300_000))
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    with pytest.raises(TableError, match="300 times its size"):
        read_table(save(gzip.compress(b"0,0\n" * 2**20)))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2**22)
    with pytest.raises(TableError, match="300 times its size"):
        read_table(tmp_path / "big.xlsx")


def test_arff_has_quotes_comments_and_declared_categories(save):
    text = """% A comment
        @RELATION harvest
        @attribute 'soil type' {'wet, heavy', "farmer's", NA}
        @ATTRIBUTE zone\t{1, 2}
        @attribute rain REAL
        @data
        'wet, heavy', 1, 1.5 % the first
        % between
        'farmer\\'s',2,?
        NA,?,3
    """
    dataset = understand(read_table(save(text, "t.arff")))
    assert [each.levels for each in dataset.columns] == [
        ("NA", "farmer's", "wet, heavy"),
        ("1", "2"),
        (),
    ]
    np.testing.assert_array_equal(dataset.values, [[2, 0, 1.5], [1, 1, np.nan], [0, np.nan, 3]])


def test_a_workbook_is_found_behind_a_cover_and_under_a_title(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"strings_to_numbers": True}) as book:
        book.add_worksheet("Cover").write("A1", "Harvest")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "Harvest 2024")
        for row, line in enumerate(CLEAN.splitlines(), start=3):
            sheet.write_row(row, 1, line.split(","))
        days = book.add_worksheet("Days")
        dated = book.add_format({"num_format": "dd/mm/yy"})
        days.write_column(
            "A1", ["day", datetime.date(1970, 1, 2), datetime.date(1970, 2, 1)], dated
        )
    table = read_table(path)
    assert_is_clean(table)
    assert table.source.place(table.lines[0]).endswith("sheet 'Data', row 5")
    assert understand(read_table(path, ReadOptions(sheet="days"))).values.tolist() == [[1], [31]]
    assert read_table(path, ReadOptions(sheet="3")).names == ["day"]
    with pytest.raises(TableError, match="'Cover', 'Data', 'Days'"):
        read_table(path, ReadOptions(sheet="Other"))


def test_parquet_keeps_its_types(tmp_path):
    pl.read_csv(CLEAN.encode()).write_parquet(tmp_path / "t[1].parquet", mkdir=False)
    assert_is_clean(read_table(tmp_path / "t[1].parquet"))


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.parquet"])
def test_a_stream_gives_every_row_once_in_bounded_batches(save, monkeypatch, name):
    monkeypatch.setattr(records, "_BLOCK_CHARACTERS", 1)
    monkeypatch.setattr("pared.table._parquet._BATCH_CELLS", 1)
    frame = pl.DataFrame({"x": np.arange(5000) / 4, "y": np.arange(5000) % 7})
    path = save(frame.write_csv(), name, "utf-16")
    if name.endswith("parquet"):
        frame.write_parquet(path)
    whole = read_table(path)
    batches = list(stream_table(path, ReadOptions(), understand(whole).columns))
    assert max(map(len, batches)) <= 1024
    assert pl.concat([batch.cells for batch in batches]).equals(whole.cells)
    assert np.concatenate([batch.lines for batch in batches]).tolist() == whole.lines.tolist()
