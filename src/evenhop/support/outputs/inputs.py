"""The files that a run read, so that writing its result loses none of them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from evenhop.support.errors import InputError
from evenhop.support.files import PathLike

_TABLES = (".csv", ".parquet", ".pq")


@dataclass(frozen=True)
class InputFiles:
    files: frozenset[Path] = frozenset()
    has_unknown_tables: bool = False
    """Whether a lazy data frame was read, which does not say from where."""

    def __contains__(self, file: Path) -> bool:
        if not file.exists():
            return False
        if self.has_unknown_tables and file.suffix.lower() in _TABLES:
            return True
        # One file may have two names that no link explains, as where names ignore case.
        return file.resolve() in self.files or _identity(file) in self._identities

    @cached_property
    def _identities(self) -> set[tuple[int, int, int]]:
        return {_identity(file) for file in self.files if file.exists()}

    def refuse_overwriting(self, path: PathLike, what: object) -> None:
        if Path(path) in self:
            reads = "may read" if self.has_unknown_tables else "reads"
            raise InputError(f"{what} is {path}, which this run {reads}. Choose another name.")


def _identity(file: Path) -> tuple[int, int, int]:
    """With the time of change, since a deleted file's number is given out again."""
    status = file.stat()
    return status.st_dev, status.st_ino, status.st_mtime_ns


NO_INPUTS = InputFiles()
