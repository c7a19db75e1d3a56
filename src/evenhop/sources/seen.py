"""What a reading learnt of its inputs, so that a result can record them without reading them again."""

import os
from dataclasses import dataclass, field

from evenhop.sources.foreign import is_path


@dataclass
class Facts:
    rows: int | None = None
    sha256: str | None = None
    checksum: str | None = None


@dataclass
class Seen:
    nodes: int | None = None
    """How many the graph has, if it was read into memory."""
    _facts: dict[str | int, Facts] = field(default_factory=dict)

    def __getitem__(self, given: object) -> Facts:
        """A file goes by its path, and anything else by its identity."""
        return self._facts.setdefault(os.fspath(given) if is_path(given) else id(given), Facts())
