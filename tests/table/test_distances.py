import pandas as pd
import pytest

from pared.table import TableError, read_distances, read_table

TOWNS = ["Ayr", "Bath", "Cork"]
MATRIX = [[0, 460, 470], [460, 0, 430], [470, 430, 0]]


def assert_is_clean(path):
    distances = read_distances(read_table(path))
    assert [column.name for column in distances.columns] == TOWNS
    assert distances.matrix.tolist() == MATRIX


@pytest.mark.parametrize(
    "text",
    [
        "town,Ayr,Bath,Cork,\nAyr,0,460,470,\nBath,460,0,430,\nCork,470,430,0,\n",
        "Ayr,Bath,Cork,\n0,460,470,\n460,0,430,\n470,430,0,\n",
        ",Ayr,Bath,Cork\nCORK,470,430,0\nAYR,0,,\nBATH,460,0,\n",
        "Ayr,Bath,Cork,town\n460,0,430,Bath\n0,460,470,Ayr\n470,430,0,Cork\n",
    ],
)
def test_a_matrix_as_people_save_it(save, text):
    assert_is_clean(save(text))


@pytest.mark.parametrize("index_name", [None, "town"])
def test_a_matrix_that_pandas_saved_as_parquet(tmp_path, index_name):
    frame = pd.DataFrame(MATRIX, pd.Index(TOWNS, name=index_name), TOWNS)
    frame.iloc[[2, 0, 1]].to_parquet(tmp_path / "t.parquet")
    assert_is_clean(tmp_path / "t.parquet")


def test_labels_that_differ_in_case_alone_stay_apart(save):
    matrix = read_distances(read_table(save(",a,A,b\nA,1,0,3\na,0,1,2\nb,2,3,0\n"))).matrix
    assert matrix.tolist() == [[0, 1, 2], [1, 0, 3], [2, 3, 0]]


def test_a_matrix_that_lacks_a_column_is_refused(save):
    with pytest.raises(TableError, match="3 rows and 2 columns beside the labels, so it is not"):
        read_distances(read_table(save(",Ayr,Bath\nAyr,0,460\nBath,460,0\nCork,470,430\n")))
