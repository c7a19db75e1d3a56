"""What comparison.json holds. A repair's audit holds one too."""

from collections.abc import Mapping, Sequence
from typing import Literal

from evenhop.measures.measure import COVERAGE
from evenhop.measures.settings import Population
from evenhop.records.gates import GateFigures, GateOutcome
from evenhop.records.groups import Coverage
from evenhop.records.labelling import Labelling
from evenhop.records.measures import MeasureDescription
from evenhop.records.provenance import Provenance
from evenhop.records.record import Count, Record, Share, require, require_rising
from evenhop.support.options import VerdictOptions

COMPARISON_FORMAT = 3
Way = Literal["better", "worse", "higher", "lower"]
"""The last two are for a measure with no better direction."""


class Change(Record, frozen=True):
    """How one figure moved from the old model to the new one, in the figure's own unit."""

    before: float
    """The figure for the old model."""
    after: float
    """The figure for the new model."""
    value: float
    """`after` minus `before`."""
    low: float
    """The lower end of the 95% interval of `value`."""
    high: float
    """The upper end of that interval."""
    shift: Way | None
    """The direction of a change that is beyond chance, allowing for how many were tested. A figure with no better
    direction is `higher` or `lower`. Null for a change within chance."""
    p_value: Share | None
    """How often two equally good models would differ as much, either way. It is not corrected for the number of
    changes. Null if it was not recorded."""
    cases: Count | None
    """The number of nodes that the figure rests on, for the model that has fewer. A gate needs `min_count` of them.
    Null if it was not recorded."""

    def __post_init__(self) -> None:
        require_rising("`low`, `value` and `high`", self.low, self.value, self.high)


class Sizes(Record, frozen=True):
    """A number of nodes on each side of a comparison."""

    before: Count
    """For the old model or audit."""
    after: Count
    """For the new model or audit."""


class GroupChanges(Record, frozen=True):
    """How the measures of one group changed."""

    name: str
    """The group's name."""
    name_before: str
    """Its name in the old audit. It differs from `name` where two audits have different cut points."""
    nodes: Sizes
    """The compared nodes in the group."""
    labelled: Sizes
    """How many of them have a label."""
    measures: Mapping[str, Change | None]
    """The change in each measure. Null where either side lacks the measure."""


class AxisChanges(Record, frozen=True):
    """How the groups of one axis changed."""

    groups: Sequence[GroupChanges]
    """The groups that both sides have."""
    same_groups: bool
    """Whether both sides have just the same groups. If not, the axis's gaps are between other groups on each side."""
    rest: GroupChanges | None
    """The nodes whose value is in none of `groups`, such as those between two tails. Null if a side has none."""
    worst: Mapping[str, Change | None]
    """The change in the worst figure of any group, for each measure that has a better direction. It may be another
    group's on each side, so it is not tested, and its `shift` is null."""

    @property
    def every_group(self) -> list[GroupChanges]:
        return [*self.groups, self.rest] if self.rest else list(self.groups)


class Coverages(Record, frozen=True):
    """How many nodes each model predicts, as in an audit's `scope`. A list is empty if none is known to lack one."""

    before: list[Coverage]
    """For the old model or audit."""
    after: list[Coverage]
    """For the new model or audit."""


class ModelNames(Record, frozen=True):
    """What the two models are called. Each is null if it has no name and came from no file."""

    before: str | None = None
    """The old model: `--against-name`, or else its audit's `model_name`, or else its file's name."""
    after: str | None = None
    """The new model: `--model-name`, or else likewise."""


class ComparisonFigures(Record, frozen=True):
    """The figures of a comparison."""

    version: str
    """The version of evenhop that wrote it."""
    graph: str
    """The graph's name."""
    paired: bool
    """True for two models on the same nodes. False for two stored audits, which are taken as independent samples."""
    status: Literal["better", "worse", "mixed", "unchanged"]
    """`better` or `worse` if every change beyond chance that has a better direction goes that way, `mixed` if they go
    both ways, and `unchanged` if there is none."""
    classes: list[str]
    """The names of the classes. Empty for any other task."""
    positive: str | None
    """The class that matters. Null unless there are two classes."""
    audited: Sizes
    """The number of audited nodes that each model predicts."""
    hops: int | float
    """`--hops`: the length of the walks that a degree counts."""
    degree: str
    """`--degree`: which edges a degree counts, `both`, `in` or `out`."""
    differences: Mapping[str, Change | None]
    """The change in each overall measure, under its name, and in each gap, under `AXIS.GAP`. Null where either side
    lacks the figure."""
    axes: Mapping[str, AxisChanges]
    """The changes in each group, for each axis that both sides have."""
    lone_axes: list[str]
    """The axes that only one of two audits has. They are not compared."""
    other_settings: list[str]
    """The settings in which two audits differ, such as `bins`. They may account for the changes."""
    allows_for_links: bool
    """Whether the intervals allow for errors that linked nodes share. If not, nodes are taken as independent."""
    left_out: Count
    """The number of nodes that only one model predicts, which are not compared. It is 0 for two audits."""
    gates: Sequence[GateFigures]
    """The outcome of each `--fail-if-worse`."""
    task: str
    """What the models predict, as in an audit."""
    measures: Mapping[str, MeasureDescription]
    """What each measure is."""
    population: Population
    """`--population`: whom the intervals speak of."""
    min_count: Count | None
    """`--min-count`: the fewest cases that a figure is judged on. Of two audits, it is the larger. Null if it was not
    recorded."""
    coverage: Coverages
    """Which nodes lack a prediction from either model."""
    tolerance: Share = VerdictOptions().tolerance
    """`--tolerance`: a change whose whole interval is within it is called minor. It affects only the words. A repair's
    comparison has the default, as has one that was stored without it."""
    labelling: Labelling | None = None
    """How the labels came about, which may follow either model. Its shares are by the new model's decisions. Of two
    audits it is the new one's, unless only the old one's is in doubt. Null if it was not recorded."""
    model_names: ModelNames = ModelNames()
    """What the verdict and the page call the two models."""

    def __post_init__(self) -> None:
        named = [name for axis in self.axes.values() for group in axis.every_group for name in group.measures]
        named += [name for axis in self.axes.values() for name in axis.worst]
        require(set(self.measures) >= {COVERAGE, *named}, "`measures` lacks one that `axes` name")


class ComparisonRecord(ComparisonFigures, frozen=True, kw_only=True):
    """Whether a new model is better than an old one, and for whom."""

    kind: Literal["comparison"] = "comparison"
    """What the document is."""
    format: int = COMPARISON_FORMAT
    """The version of its layout, which is 3."""
    verdict: str
    """The answer, in a few sentences."""
    gates: Sequence[GateOutcome]
    warnings: list[str]
    """Doubts that could make the figures misleading, as sentences."""
    notes: list[str]
    """Other remarks on the input and the figures, as sentences."""
    provenance: Provenance | None = None
    """When it was made, and from what. It may be null in a repair's comparison."""
