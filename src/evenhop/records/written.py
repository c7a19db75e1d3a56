"""What `--json` prints for a command whose result is a file."""

from typing import Literal

from evenhop.records.record import Count, Record

WRITTEN_FORMAT = 1


class WrittenRecord(Record, frozen=True, kw_only=True):
    """Where a command wrote its table or its graph."""

    kind: Literal["written"] = "written"
    """What the document is."""
    format: int = WRITTEN_FORMAT
    """The version of its layout, which is 1."""
    path: str
    """The file or folder that you gave as `--out`."""
    nodes: Count
    """The number of nodes that were written."""
