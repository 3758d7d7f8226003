import io
import json
import zipfile

import numpy as np
import pytest

from pared import InputError
from pared._atomic import replacing
from pared.compare import compare
from pared.model import ModelError, _file, load
from tests.tables import dataset_of, planted


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pared"
    compare(dataset_of(planted(60)), methods=["relieff"], effort="quick").model.save(path)
    return path


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(folder, members):
    with zipfile.ZipFile(folder / "changed.pared", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return folder / "changed.pared"


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def test_a_file_that_was_zipped_again_opens(original, tmp_path):
    again = load(zipped(tmp_path, members_of(original)))
    np.testing.assert_array_equal(again.predict(planted()), load(original).predict(planted()))


def test_a_flipped_bit_is_refused_or_changes_nothing(original, tmp_path):
    data, path, refused = original.read_bytes(), tmp_path / "flipped.pared", 0
    for place in range(len(data)):
        flipped = bytearray(data)
        flipped[place] ^= 1 << place % 8
        path.write_bytes(flipped)
        try:
            loaded = load(path)
        except ModelError:
            refused += 1
        else:  # The bit was in a date, or some such field of the zip.
            _file.write_record(loaded, path)
            assert path.read_bytes() == data
    assert refused > len(data) / 2


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.99])
def test_a_cut_file_is_refused(original, tmp_path, share):
    data = original.read_bytes()
    (tmp_path / "cut.pared").write_bytes(data[: int(share * len(data))])
    with pytest.raises(ModelError, match=r"cut\.pared is damaged"):
        load(tmp_path / "cut.pared")


@pytest.mark.parametrize(
    "data",
    [npy(np.zeros((7, 7, 7))), npy(np.array([None])), npy(np.full(4, np.nan)), b"", None],
    ids=["wrong shape", "pickled", "nan", "empty", "absent"],
)
def test_any_array_that_does_not_belong_is_refused(original, tmp_path, data):
    members = members_of(original)
    for name in members.keys() - {"manifest.json"}:
        changed = {
            key: value for key, value in (members | {name: data}).items() if value is not None
        }
        with pytest.raises(ModelError, match="damaged"):
            load(zipped(tmp_path, changed))


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    manifest = json.dumps({"format": "pared-model", "version": 2, "anything": []})
    with pytest.raises(ModelError, match=r"newer pared.*version 2.*Upgrade"):
        load(zipped(tmp_path, {"manifest.json": manifest}))


def test_a_file_that_unpacks_too_far_is_refused(original, tmp_path):
    bomb = members_of(original) | {"arrays/0.npy": npy(np.zeros(2**22))}
    with pytest.raises(ModelError, match="past the limit of 200 times"):
        load(zipped(tmp_path, bomb))


def test_a_model_too_large_to_open_is_not_written(original, tmp_path, monkeypatch):
    model = load(original)
    monkeypatch.setattr(_file, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(ModelError, match="past the limit"):
        load(original)
    with pytest.raises(ModelError, match="past the limit"):
        model.save(tmp_path / "model.pared")
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def interrupt():
        with replacing(tmp_path / "file") as file:
            file.write(b"new")
            raise KeyboardInterrupt

    (tmp_path / "file").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        interrupt()
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_replaced_file_keeps_its_permissions(original, tmp_path):
    (tmp_path / "private").touch(mode=0o600)
    load(original).save(tmp_path / "private")
    assert (tmp_path / "private").stat().st_mode & 0o777 == 0o600


def test_only_an_ordinary_file_is_replaced(original, tmp_path):
    with pytest.raises(InputError, match="not an ordinary file"):
        load(original).save(tmp_path)
