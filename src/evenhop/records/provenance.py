"""What a result was made from."""

from typing import Any

from evenhop.records.record import Count, Record


class InputRecord(Record, frozen=True):
    """One thing that was read."""

    role: str
    """What it was given as, such as `nodes`, `edges` or `predictions`."""
    name: str
    """The name of its file or table, without any folder. For a thing in memory, its type."""
    rows: Count | None
    """How many rows it has. Null for what is not a table."""
    sha256: str | None
    """Of a file, the SHA-256 of its bytes. Null for a table that stayed in a warehouse."""
    checksum: str | None = None
    """Of a table that stayed in a warehouse, a sum of its rows' hashes, which does not depend on their order."""


class Provenance(Record, frozen=True):
    """When a result was made, of which model, and from what."""

    created: str | None
    """The time in UTC, as `2027-01-01T09:30:00Z`. Nothing else in a result depends on the clock. Null if it was not
    recorded."""
    version: str
    """The version of evenhop that made it."""
    model_name: str | None
    """`--model-name`. Null if none was given."""
    settings: dict[str, Any]
    """The options that were given, each under its keyword."""
    inputs: list[InputRecord]
    """What was read."""
