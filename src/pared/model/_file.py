"""The model file: a zip of a versioned `manifest.json` and the `.npy` arrays that it names."""

import io
import os
import shutil
import zipfile
import zlib
from typing import Any, BinaryIO, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from pared._atomic import replacing
from pared._errors import InputError
from pared._maps import Record

FORMAT = "pared-model"
VERSION = 1
MANIFEST = "manifest.json"

MAX_UNPACKED_BYTES = 4 * 2**30
MAX_MANIFEST_BYTES = 64 * 2**20
# pared compresses nothing, but a file that was zipped again should still open.
MAX_COMPRESSION_RATIO = 200

Stored = TypeVar("Stored", bound=Record)

# What zipfile, zlib, NumPy and msgspec raise when the bytes are not what they should be.
_SIGNS_OF_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    msgspec.DecodeError,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    ValueError,
)


class ModelError(InputError):
    """A model file is damaged, too large, or from a newer pared."""


class _Manifest(msgspec.Struct):
    format: str
    version: int
    model: msgspec.Raw = msgspec.Raw()  # Read only once the version is known.


def write_record(record: Record, path: str | os.PathLike[str]) -> None:
    """Write a model file atomically."""
    with replacing(path) as file:
        pack_record(record, file, path)


def pack_record(record: Record, file: BinaryIO, path: object) -> None:
    """Write to a new, open file, which errors call `path`. Equal records give equal bytes."""
    arrays: dict[str, NDArray[Any]] = {}

    def name_array(array: NDArray[Any]) -> str:
        name = f"arrays/{len(arrays)}.npy"
        arrays[name] = array
        return name

    model = msgspec.Raw(msgspec.json.encode(record, enc_hook=name_array))
    manifest = msgspec.json.encode(_Manifest(FORMAT, VERSION, model))
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
    _check_size(archive, file.tell(), path)  # Never keep what could not be opened.


def read_record(path: str | os.PathLike[str], kind: type[Stored]) -> Stored:
    """Read a model file, checking every checksum, type, shape and index."""
    try:
        file = open(path, "rb")  # noqa: PTH123, SIM115
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Give the path of a model file.") from error
    with file:
        return unpack_record(file, path, kind)


def unpack_record(file: BinaryIO, path: object, kind: type[Stored]) -> Stored:
    """Read a model file that is open. `path` is what errors call it."""
    try:
        with zipfile.ZipFile(file) as archive:
            _check_size(archive, file.seek(0, os.SEEK_END), path)
            manifest = msgspec.json.decode(archive.read(MANIFEST), type=_Manifest)
            _check_version(manifest, path)
            return msgspec.json.decode(
                manifest.model, type=kind, dec_hook=lambda _, name: _read_array(archive, name)
            )
    except ModelError:
        raise
    except _SIGNS_OF_DAMAGE as error:
        raise ModelError(
            f"{path} is damaged, or is not a pared model ({error}). "
            "Restore it from a copy, or fit the model again."
        ) from error


def _check_size(archive: zipfile.ZipFile, size_bytes: int, path: object) -> None:
    # zipfile stops reading at the size that a member declares, so these can be trusted.
    unpacked_bytes = sum(member.file_size for member in archive.infolist())
    if unpacked_bytes > MAX_UNPACKED_BYTES:
        limit = f"the limit of {MAX_UNPACKED_BYTES // 2**30} GiB"
    elif unpacked_bytes > MAX_COMPRESSION_RATIO * size_bytes:
        limit = f"the limit of {MAX_COMPRESSION_RATIO} times the file's size"
    elif archive.getinfo(MANIFEST).file_size > MAX_MANIFEST_BYTES:
        limit = f"the limit of {MAX_MANIFEST_BYTES // 2**20} MiB for the manifest"
    else:
        return
    raise ModelError(
        f"{path} unpacks to {unpacked_bytes:,} bytes, which is past {limit}. "
        "Fit the model again on fewer rows or columns."
    )


def _check_version(manifest: _Manifest, path: object) -> None:
    if manifest.format != FORMAT or manifest.version < 1:
        raise ValueError(f"its format is {manifest.format!r}, version {manifest.version}")
    if manifest.version > VERSION:
        raise ModelError(
            f"{path} was written by a newer pared: its format is version {manifest.version}, "
            f"and this pared reads up to version {VERSION}. Upgrade pared."
        )


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    # Reading the whole member first has its checksum tested before its header is believed.
    # It is copied in blocks, since one large copy would keep the GIL from a server's heartbeats.
    member = io.BytesIO()
    with archive.open(name) as packed:
        shutil.copyfileobj(packed, member)
    member.seek(0)
    try:
        array = np.lib.format.read_array(member, allow_pickle=False)
    except MemoryError as error:
        raise ValueError(f"{name} claims more values than it holds") from error
    if array.dtype.kind not in "bif" or not np.isfinite(array).all():
        raise ValueError(f"{name} holds something other than finite numbers")
    return np.asarray(array, dtype=array.dtype.newbyteorder("="), order="C")
