"""What `evenhop sample` says of the nodes that it drew."""

from typing import Literal

from msgspec import UNSET, UnsetType, field

from evenhop.records.provenance import Provenance
from evenhop.records.record import Count, NotNegative, Record


class Expected(Record, frozen=True):
    """How far an interval should reach on each side of a recall, or of a gap in recall."""

    half_width: NotNegative
    """Once the sample is labelled."""
    half_width_now: NotNegative | None
    """With the present labels alone. Null if they do not stand for the audited nodes."""


class SampleRecord(Record, frozen=True, kw_only=True):
    """A sample of the audited nodes that have no label, and what to expect of it."""

    kind: Literal["sample"] = "sample"
    """What the document is."""
    format: int = 1
    """The version of its layout, which is 1."""
    graph: str
    """The graph's name."""
    budget: Count
    """The number of nodes that were drawn."""
    unlabelled: Count
    """The number of audited nodes without a label. The sample's weights add up to it."""
    labelled: Count
    """The number of audited nodes that have a label already. Each will have the weight 1."""
    positive: str | None = None
    """The class whose recall is meant. Null with more than two, where each figure is that of the least sure class."""
    recall: Expected | None = None
    """Of all audited nodes. Null for a task without classes."""
    gaps: dict[str, Expected] = field(default_factory=dict)
    """Of the gap in recall by degree, and by each sensitive attribute."""
    is_guess: bool = True
    """Whether the expected figures take the model at its word, since too few labels show how often it errs."""
    ruled_out: NotNegative
    """Twice the tolerance: the gap that an audit must rule out to be `clear`."""
    budget_to_clear: Count | None = None
    """About what budget would do that, if the groups fare alike. Null if none would, and without `gaps`."""
    warnings: list[str] = field(default_factory=list)
    """Doubts about the input, and about whether the sample will narrow the intervals."""
    command: str | UnsetType = UNSET
    """The audit to run once the file has a column `label`. Absent without a file, or if the inputs were not files."""
    provenance: Provenance | None = None
    """When it was made, and from what. Null if that was not recorded."""
