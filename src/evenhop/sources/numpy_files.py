"""NumPy's files. Nothing in one is ever unpickled."""

import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.graph.encoding import Matrix
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError, listing


class Archive(Mapping[str, Array]):
    """An .npz file's arrays. Each is read when it is asked for, so one that holds objects harms nothing till then."""

    def __init__(self, path: Path, arrays: Mapping[str, Array]) -> None:
        self._path, self._arrays = path, arrays

    def __getitem__(self, key: str) -> Array:
        with explaining_read_errors(self._path):
            return self._arrays[key]

    def __contains__(self, key: object) -> bool:
        return key in self._arrays

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)


@contextmanager
def explaining_read_errors(where: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, KeyError, OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read {where} as plain arrays of numbers or text: {error}") from error


def open_archive(path: Path, reading: Reading) -> Archive:
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is missing, or is not an .npz archive.")
    with explaining_read_errors(path):
        return Archive(path, reading.enter_context(np.load(path, allow_pickle=False)))


def load_matrix(path: Path, reading: Reading) -> Matrix:
    """An .npy array, a SciPy sparse matrix, or an archive that holds one dense array."""
    with explaining_read_errors(path):
        if path.suffix.lower() == ".npy":
            return np.asarray(np.load(path, allow_pickle=False))
        archive = open_archive(path, reading)
        if "format" in archive:
            return checked_csr(sparse.csr_array(sparse.load_npz(path)))
    if len(archive) != 1:
        raise InputError(f"{path} must hold one matrix, and holds {listing(archive)}.")
    return next(iter(archive.values()))


def checked_csr(matrix: sparse.csr_array) -> sparse.csr_array:
    """The matrix, once its indices are known to be in range. SciPy trusts a file's, and may crash on them."""
    matrix.check_format(full_check=True)
    return matrix
