"""What audit.json holds: the figures that an analysis gives, and the same with their sentences."""

from collections.abc import Sequence
from typing import Literal

from msgspec import UNSET, UnsetType

from evenhop.records.context import GraphSummary, ItemCounts, MapCell, Scope, SettingsRecord, Shift
from evenhop.records.findings import Finding, FindingFigures, Slice, SliceFigures
from evenhop.records.gates import GateFigures, GateOutcome
from evenhop.records.groups import AuditedAxis, Estimate, Group, Intersection, Status
from evenhop.records.labelling import Labelling
from evenhop.records.measures import MeasureDescription, leading_measure
from evenhop.records.provenance import Provenance
from evenhop.records.record import Count, Record, Share, require, require_set
from evenhop.records.repair import RepairAccount
from evenhop.records.trials import Trials
from evenhop.support.options.tasks import TASKS, Form, form_of

AUDIT_FORMAT = 3
Uninformative = Literal["one_group", "label_determines_it"]


class AuditFigures(Record, frozen=True):
    """The figures of an audit."""

    version: str
    """The version of evenhop that wrote it."""
    task: str
    """What the model predicts: `classes`, a `number`, a set of `labels`, or a `ranking`. It is `measure` where only
    measured columns are audited."""
    graph: GraphSummary
    """The whole graph, and not only its audited nodes."""
    classes: list[str]
    """The names of the classes. With `--positive X` among many classes, they are `not X` and `X`. Empty for any other
    task."""
    positive: str | None
    """The class that matters, such as `fraud`. Null unless there are two classes."""
    audited: Count
    """The number of nodes that were audited: those in `scope.due` that have a prediction."""
    labelled: Count
    """How many of the audited nodes have a label or a true value."""
    status: Status
    """`gaps` if a finding is not `minor`. `clear` if every finding is, and degree, any `item_degree` and every
    attribute are clear, apart from those in `uninformative`. Otherwise `undecided`."""
    measures: dict[str, MeasureDescription]
    """What each measure is: the task's own, and then the columns in `--measure` and the functions in `metrics`."""
    overall: dict[str, Estimate | None]
    """Each measure of nodes, over all the audited ones. A measure is null where no node can give it."""
    constant_accuracy: Share | None
    """The accuracy of always predicting the commonest class. Null without labels, and for any other task."""
    constant: float | None
    """For a number or a set of labels, the first measure in `overall` for the best model that gives every node the same
    answer: the median, or the commonest labels. Null for the other tasks, and without true values."""
    ranking: ItemCounts | None
    """How many items a ranking's lists show. Null for any other task."""
    findings: Sequence[FindingFigures]
    """The gaps that are beyond chance. Each root finding is followed by those that restate it."""
    slices: Sequence[SliceFigures]
    """Up to three sets of nodes that nobody asked about, on which a classifier does worse than on the rest."""
    axes: dict[str, AuditedAxis]
    """The groups and gaps of each way of dividing the nodes."""
    uninformative: dict[str, Uninformative]
    """The axes that cannot be judged, and so do not count towards `status`. `one_group` has nobody to compare with.
    `label_determines_it` means that a node's label all but gives its group."""
    intersections: list[Intersection]
    """A classifier's rates by each attribute again, within each group of degree and each bin of local homophily."""
    map: list[MapCell]
    """A classifier's accuracy for each pair of a degree quantile and a bin of local homophily."""
    shift: Shift | None
    """How a classifier's training nodes differ from the audited ones. Null if no node is known to be a training node,
    and for any other task."""
    leaked: Count | None
    """How many audited nodes have the very same neighbours and label as a training node. Null without training nodes,
    where the structure was given as columns, and for any other task."""
    settings: SettingsRecord
    """The options that made the groups and the decisions."""
    scope: Scope
    """Which nodes were due a prediction, and what was known about them."""
    gates: Sequence[GateFigures]
    """The outcome of each `--fail-above` and `--fail-below`."""
    needs_memory: list[str] | UnsetType = UNSET
    """The parts that DuckDB or Spark had to leave out, such as the `slices`. Absent if nothing was left out."""
    trials: Trials = Trials("skipped")
    """How the fixes were tried on the findings, or why they were not."""
    labelling: Labelling | None = None
    """How the labels came about. Null if that was not recorded: every label then counted once."""

    def __post_init__(self) -> None:
        require(self.task in ("measure", *TASKS), "`task` is unknown")
        require((self.task == "classes") == bool(self.classes), "`classes` do not go with `task`")
        if len(self.classes) == 2:
            require(self.positive in self.classes, "`positive` must be one of `classes`")
        else:
            require(self.positive is None, "`positive` needs two `classes`")
        counts = any(finding.minor is False for finding in self.findings)
        require((self.status == "gaps") == counts, "`status` does not follow from `findings`")

    @property
    def positive_code(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    @property
    def has_weights(self) -> bool:
        return self.labelling is not None and self.labelling.has_weights

    @property
    def doubts_labels(self) -> bool:
        return self.labelling is not None and self.labelling.is_in_doubt

    @property
    def all_groups(self) -> list[Group]:
        """Groups that hold each audited node once."""
        return self.axes["degree_quantiles"].groups

    @property
    def form(self) -> Form | None:
        """What a label is. None where only columns are audited."""
        return None if self.task == "measure" else form_of(self.task)

    @property
    def lead(self) -> str:
        return leading_measure(self.measures, self.positive)

    @property
    def accuracy(self) -> float | None:
        """None without labels, and for any task but classes."""
        estimate = self.overall.get("accuracy") if self.classes else None
        return None if estimate is None else estimate.value


class RepairRecord(RepairAccount, frozen=True, kw_only=True):
    """What a repair did. The audit around it is that of the repaired predictions."""

    before: "AuditRecord"
    """The audit of the predictions before the repair."""


class AuditRecord(AuditFigures, frozen=True, kw_only=True):
    """Whom a model fails, how sure that is, and why. Each figure is in its measure's own unit."""

    kind: Literal["audit"] = "audit"
    """What the document is."""
    format: int = AUDIT_FORMAT
    """The version of its layout, which is 3."""
    verdict: str
    """The answer, in a few sentences."""
    findings: Sequence[Finding]
    slices: Sequence[Slice]
    gates: Sequence[GateOutcome]
    warnings: list[str]
    """Doubts about the input that could make the figures misleading, as sentences."""
    notes: list[str]
    """Other remarks on the input and the figures, as sentences."""
    provenance: Provenance | None = None
    """When it was made, of which model, and from what. It may be null in an audit inside another."""
    repair: RepairRecord | UnsetType = UNSET
    """What the repair did. Only `repair` and `demo` write it."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.repair is not UNSET:
            self._check_repair(self.repair)

    def _check_repair(self, repair: RepairRecord) -> None:
        require(set(repair.before.axes) == set(self.axes), "`repair.before.axes` are not the audit's `axes`")
        require(sum(each.nodes for each in repair.changes) == self.audited, "`repair.changes` miss some of `audited`")
        if self.positive is not None:
            for place, change in enumerate(repair.changes):
                require_set(f"repair.changes[{place}].", change, "to_positive", "from_positive")
