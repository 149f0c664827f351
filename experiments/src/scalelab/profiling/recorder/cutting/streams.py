"""Formats that are a header and then rows, which are cut as they stream by."""

import ast
import json
import math
import os
import struct
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import IO, Any

_BLOCK, _TOKEN_BYTES = 1 << 20, 2
_IDX_BYTES = {0x08: 1, 0x09: 1, 0x0B: 2, 0x0C: 4, 0x0D: 4, 0x0E: 8}


def row_count(shapes: Iterable[Sequence[int]]) -> int:
    """In a container of arrays, the first length that most of its values lie under."""
    values: Counter[int] = Counter()
    for shape in filter(None, shapes):
        values[shape[0]] += math.prod(shape)
    return max(values, key=lambda rows: values[rows], default=0)


def cut_npy(reading: IO[bytes], writing: IO[bytes], rows: int) -> int:
    header = _npy_header(reading)
    _cut_array(header, reading, writing, rows)
    return int(header["shape"][0]) if header["shape"] else 0


def cut_npz(reading: IO[bytes], writing: IO[bytes], rows: int) -> int:
    with zipfile.ZipFile(reading) as source, zipfile.ZipFile(writing, "w") as excerpt:
        shapes = {name: _npy_header(source.open(name))["shape"] for name in source.namelist()}
        if "indptr.npy" in shapes:
            raise ValueError("it holds a sparse matrix, whose arrays are not its rows")
        total = row_count(shapes.values())
        for member in source.infolist():
            copy = zipfile.ZipInfo(member.filename)
            copy.compress_type = member.compress_type
            with source.open(member) as array, excerpt.open(copy, "w", force_zip64=True) as cut:
                if shapes[member.filename][:1] == (total,):
                    cut_npy(array, cut, rows)
                else:
                    _copy(array, cut, member.file_size)
    return total


def cut_idx(reading: IO[bytes], writing: IO[bytes], rows: int) -> int:
    zeros, kind, dimensions = struct.unpack(">HBB", magic := reading.read(4))
    if zeros or kind not in _IDX_BYTES:
        raise ValueError("it is no idx file")
    total, *rest = struct.unpack(f">{dimensions}I", reading.read(4 * dimensions))
    writing.write(magic + struct.pack(f">{dimensions}I", min(rows, total), *rest))
    _copy(reading, writing, rows * math.prod(rest) * _IDX_BYTES[kind])
    return int(total)


def cut_tokens(reading: IO[bytes], writing: IO[bytes], rows: int) -> int:
    """A row is a token of two bytes. The cut is at a multiple of eight, to suit any type."""
    if reading.read(4) == b"PK\x03\x04":
        raise ValueError("it is an archive, such as a model's weights, and no file of tokens")
    reading.seek(0)
    _copy(reading, writing, math.ceil(rows * _TOKEN_BYTES / 8) * 8)
    return reading.seek(0, os.SEEK_END) // _TOKEN_BYTES


def cut_safetensors(reading: IO[bytes], writing: IO[bytes], rows: int) -> int:
    (length,) = struct.unpack("<Q", reading.read(8))
    header = json.loads(reading.read(length))
    tensors = sorted(
        (t for t in header.values() if "data_offsets" in t), key=lambda t: t["data_offsets"]
    )
    total, parts, end = row_count(tensor["shape"] for tensor in tensors), [], 0
    for tensor in tensors:
        start, stop = tensor["data_offsets"]
        size = stop - start
        if tensor["shape"][:1] == [total] and rows < total:
            tensor["shape"][0], size = rows, size // total * rows
        tensor["data_offsets"], end = [end, end + size], end + size
        parts.append((8 + length + start, size))
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    writing.write(struct.pack("<Q", len(text)) + text)
    for start, size in parts:
        reading.seek(start)
        _copy(reading, writing, size)
    return total


def _npy_header(reading: IO[bytes]) -> dict[str, Any]:
    if (magic := reading.read(8))[:6] != b"\x93NUMPY":
        raise ValueError("it is no NumPy array")
    length = int.from_bytes(reading.read(2 if magic[6] == 1 else 4), "little")
    header: dict[str, Any] = ast.literal_eval(reading.read(length).decode())
    return header


def _cut_array(header: dict[str, Any], reading: IO[bytes], writing: IO[bytes], rows: int) -> None:
    import numpy
    from numpy.lib import format as npy

    kind, (total, *rest) = npy.descr_to_dtype(header["descr"]), header["shape"] or (0,)
    if kind.hasobject:
        reading.seek(0)
        numpy.save(writing, npy.read_array(reading, allow_pickle=True)[:rows])
        return
    rows = min(rows, total)
    npy.write_array_header_2_0(writing, {**header, "shape": (rows, *rest)})
    if header["fortran_order"]:  # each column is a run of its own
        for _ in range(math.prod(rest)):
            _copy(reading, writing, rows * kind.itemsize)
            reading.seek((total - rows) * kind.itemsize, os.SEEK_CUR)
    else:
        _copy(reading, writing, rows * math.prod(rest) * kind.itemsize)


def _copy(reading: IO[bytes], writing: IO[bytes], size: int) -> None:
    while size > 0 and (block := reading.read(min(size, _BLOCK))):
        writing.write(block)
        size -= len(block)
