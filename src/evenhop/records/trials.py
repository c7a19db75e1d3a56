"""What the fixes did when the audit tried them."""

from evenhop.records.record import Record


class Avoidable(Record, frozen=True):
    """How much of a group's errors a fix removes."""


class Trial(Record, frozen=True):
    """What one fix did."""
