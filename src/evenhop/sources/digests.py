"""Digests of files and of things in memory. Each is the same from run to run, and changes when a value does."""

import dataclasses
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from evenhop.sources.foreign import is_frame, is_pandas, is_sparse, is_tensor
from evenhop.sources.tables.frames import MemoryTable, frame_table
from evenhop.sources.tables.parts import find_parts


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def path_digest(path: Path) -> str | None:
    """Of a folder or a pattern, it is that of what `sha256sum` prints for the parts. A stream is left alone."""
    if path.exists() and not path.is_dir():
        return file_digest(path) if path.is_file() else None
    root = next(folder for folder in (path, *path.parents) if folder.is_dir())
    names = sorted(part.path.relative_to(root).as_posix() for part in find_parts(path, "The table"))
    listing = "".join(f"{file_digest(root / name)}  ./{name}\n" for name in names)
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def content_digest(value: object) -> str | None:
    """None for what can be read only once, and for what holds itself."""
    if isinstance(value, Iterator) or hasattr(type(value), "read_all"):
        return None
    with suppress(RecursionError):
        return _digest(value).hex()
    return None


def _digest(value: Any) -> bytes:
    plain = _plain(value)
    try:
        packed = msgspec.msgpack.encode(plain, enc_hook=_plain, order="deterministic")
    except (TypeError, ValueError, OverflowError):  # Such as a very long integer, or keys that cannot be sorted.
        packed = b"".join(map(_digest, plain)) if isinstance(plain, list) else ascii(plain).encode()
    return hashlib.sha256(packed).digest()


def _plain(value: Any) -> Any:
    """The value as a list of simpler ones, or as a single one. Other libraries' objects are known by their shape."""
    kind = type(value)
    if kind in (list, str, int, float, bool, bytes, type(None)):
        return value
    if isinstance(value, np.generic):
        return value.item() if value.dtype.kind in "biuSU" or kind in (np.float32, np.float64) else str(value)
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject or np.ma.is_masked(value):
            return value.tolist()
        cells = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
        return [value.dtype.str, value.shape, hashlib.sha256(cells.data).digest()]
    if isinstance(value, MemoryTable):
        columns = map(value.values, range(len(value.names)))
        return [value.names, *(_digest(np.asarray(each) if is_pandas(each) else each) for each in columns)]
    if hasattr(kind, "to_namedtuple"):  # PyG
        return _plain(value.to_dict())
    if hasattr(kind, "adjacency") and hasattr(kind, "is_directed"):  # NetworkX
        links = (_digest(_links(neighbours, value.is_multigraph())) for _, neighbours in value.adjacency())
        return [value.is_directed(), _digest(dict(value.nodes)), *links]
    if is_pandas(value) and not hasattr(kind, "compute"):
        content = frame_table(value, "The table") if is_frame(value) else np.asarray(value)
        return [np.asarray(value.index), content]
    if is_frame(value):
        return _plain(frame_table(value, "The table"))
    if is_tensor(value):
        tensor = value.detach().cpu()
        if is_sparse(tensor):
            tensor = tensor.to_sparse_coo().coalesce()
            return [list(tensor.shape), tensor.indices(), tensor.values()]
        return [(tensor.float() if "bfloat" in str(tensor.dtype) else tensor).numpy()]
    if sparse.issparse(value):
        rows = sparse.csr_array(value)
        return [rows.shape, rows.indptr, rows.indices, rows.data]
    if dataclasses.is_dataclass(value):
        return [_digest(getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return [_digest(list(value)), _digest(list(value.values()))]
    if isinstance(value, Set):
        return sorted(map(_digest, value))
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(value)
    if hasattr(kind, "__array__"):
        return [np.asarray(value)]
    # The default text of an object holds its address.
    return re.sub(r" at 0x\w+", "", str(value))


def _links(neighbours: Mapping[Any, Any], are_many: bool) -> list[Any]:
    """Of one node. Going through NetworkX's own view of the edges takes ten times as long."""
    records = list(neighbours.values())
    return [list(neighbours), [list(each.items()) for each in records] if are_many else records]
