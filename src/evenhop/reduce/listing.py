"""A row for each of some nodes, on its way to the user. It is the only thing but cells that leaves an engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path

from evenhop.graph import Column
from evenhop.sources.write import write_csv_parts, write_parquet_parts
from evenhop.support.errors import InputError
from evenhop.support.options import EngineOptions


class Listing(ABC):
    """Its first column holds the nodes' ids, and its rows are in the graph's order."""

    names: tuple[str, ...]

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, name: str) -> Column: ...

    @abstractmethod
    def parts(self) -> Iterator[list[Column]]:
        """Every column, some rows at a time."""

    @abstractmethod
    def _needs_quotes(self) -> bool:
        """See `sources.write.needs_quotes`."""

    def first_rows(self, count: int) -> list[Column] | None:
        """None where they would have to be fetched."""
        return None

    def write_csv(self, path: Path) -> None:
        write_csv_parts(path, self.names, self.parts(), quotes_all=self._needs_quotes())

    def write_parquet(self, path: Path) -> None:
        write_parquet_parts(path, self.names, self.parts())

    def write_to_url(self, url: str, *, replace: bool = False) -> None:
        raise only_spark_writes(url)


def only_spark_writes(url: str) -> InputError:
    return InputError(
        f"Only Spark writes to a URL, such as {url}. Give a local file, or pass {EngineOptions.engine('spark')}."
    )
