"""What a result was made from."""

from typing import Any

from evenhop.records.record import Count, Record


class InputRecord(Record, frozen=True):
    """One thing that was read."""

    role: str
    """The keyword that it was given by, such as `nodes`, `edges` or `predictions`."""
    name: str
    """The name of its file or table, without any folder. For a thing in memory, its type."""
    rows: Count | None
    """Its data rows, or the nodes of a graph in memory. Null for a file that is not read as a table."""
    sha256: str | None
    """The SHA-256 of a file's bytes, of a list of its parts' digests, or of the content of a thing in memory. Null if
    there is a `checksum`, or if it was not recorded."""
    checksum: str | None = None
    """Of a table in Spark or a DuckDB relation, a sum of its rows' hashes, which does not depend on their order."""


class Provenance(Record, frozen=True):
    """When a result was made, of which model, and from what."""

    created: str | None
    """The time in UTC, as `2027-01-01T09:30:00Z`. Nothing else in a result depends on the clock. Null if it was not
    recorded."""
    version: str
    """The version of evenhop that made it."""
    model_name: str | None
    """`--model-name`, or after `train` the method. Of a comparison, it is the new model's. Null without one."""
    settings: dict[str, Any]
    """The options that were given, each under its keyword, apart from the inputs and from where things run or are
    written. After `train`, also the method's `settings` with their defaults, and the `selected_epoch`."""
    inputs: list[InputRecord]
    """What was read."""
