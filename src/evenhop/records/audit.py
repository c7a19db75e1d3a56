"""What audit.json holds: the figures that an analysis gives, and the same with their sentences."""

import math
from collections.abc import Collection, Sequence
from typing import Any, Literal

from msgspec import UNSET, UnsetType

from evenhop.measures.axes import has_only_tails
from evenhop.measures.gaps import GAPS, gap_kinds
from evenhop.measures.measure import BALANCED_ACCURACY, COVERAGE, shown_measures
from evenhop.records.context import GraphSummary, MapCell, Scope, Settings, Shift
from evenhop.records.findings import Finding, FindingFigures, Slice, SliceFigures
from evenhop.records.gates import Gate, GateFigures
from evenhop.records.groups import Axis, Division, Estimate, Group, Intersection, Status
from evenhop.records.record import ROUNDING, Count, Record, Share, require, require_set
from evenhop.records.repair import RepairAccount
from evenhop.records.task_audit import TaskAuditFigures, TaskAuditRecord

AUDIT_FORMAT = 1
NeedsMemory = Literal["blind_model", "slices"]
Uninformative = Literal["one_group", "label_determines_it"]

_AXES_OF_EVERY_AUDIT = ("degree", "degree_quantiles", "homophily")
_RATIOS_OF_THE_FIRST_RELEASE = ("selection_ratio", "recall_ratio", "false_positive_ratio")
_DIAGNOSIS = ("cause", "parts", "explained_by", "evidence", "folded_under")
_BINARY_RATES = ("selection_rate", "recall", "false_positive_rate", "precision", "auc")


class AuditFigures(Record, frozen=True):
    """The figures of a classifier's audit.

    The first release wrote no `status`, nor the keys that came with it. An audit has all of those or none.
    """

    version: str
    """The version of evenhop that wrote it."""
    graph: GraphSummary
    """The whole graph, and not only its audited nodes."""
    classes: list[str]
    """The names of the classes. With `--positive X` among many classes, they are `not X` and `X`."""
    positive: str | None
    """The class that matters, such as `fraud`. Null unless there are two classes."""
    audited: Count
    """The number of nodes that were audited: the test nodes that have a prediction, or all nodes that have one if no
    split is known."""
    labelled: Count
    """How many of the audited nodes have a label."""
    accuracy: Share | None
    """The share of the labelled audited nodes that are predicted rightly. Null if none has a label."""
    constant_accuracy: Share | None
    """The accuracy of always predicting the commonest class of those nodes. Null if none has a label."""
    balanced_accuracy: Share | None
    """The mean of the classes' recalls. Null if no audited node has a label."""
    findings: Sequence[FindingFigures]
    """The gaps that are beyond chance. Each root finding is followed by those that restate it."""
    axes: dict[str, Axis]
    """The groups and gaps of each way of dividing the nodes."""
    intersections: list[Intersection]
    """Each attribute again, within each group of degree and each bin of local homophily."""
    map: list[MapCell]
    """Accuracy for each pair of a degree quantile and a bin of local homophily."""
    shift: Shift | None
    """How the training nodes differ from the audited ones. Null if no node is known to be a training node."""
    leaked: Count | None
    """How many audited nodes have the very same neighbours and label as a training node. Null without training nodes,
    or where the structure was given as columns."""
    settings: Settings
    """The options that made the groups and the decisions."""
    status: Status | UnsetType = UNSET
    """`gaps` if there is a finding. `clear` if degree and every attribute are clear, apart from those in
    `uninformative`. Otherwise `undecided`."""
    uninformative: dict[str, Uninformative] | UnsetType = UNSET
    """The axes that cannot be judged, and so do not count towards `status`. `one_group` has nobody to compare with.
    `label_determines_it` means that a node's label all but gives its group."""
    overall: dict[str, Estimate | None] | UnsetType = UNSET
    """Each measure over all the audited nodes. A measure is null where no node can give it."""
    scope: Scope | UnsetType = UNSET
    """Which nodes were due a prediction, and what was known about them."""
    slices: Sequence[SliceFigures] | UnsetType = UNSET
    """Up to three sets of nodes that nobody asked about, on which the model does worse than on the rest."""
    gates: Sequence[GateFigures] | UnsetType = UNSET
    """The outcome of each `--fail-above` and `--fail-below`. A gate on a measured column or a metric is in
    `measured.gates` instead. Absent after `train` and `repair`, which take no gates."""
    needs_memory: list[NeedsMemory] | UnsetType = UNSET
    """The parts that DuckDB or Spark had to leave out: the `slices`, or a finding's `blind_model`. Absent if nothing
    was left out."""
    measured: TaskAuditFigures | UnsetType = UNSET
    """The audit of the columns in `--measure` and the functions in `metrics`. Its findings and doubts count in this
    audit's `status`. Absent without them."""

    def __post_init__(self) -> None:
        self._check_axes()
        self._check_totals()
        self._check_classes()
        if any(key is not UNSET for key in (self.status, self.overall, self.scope)):
            self._check_later_keys()

    @property
    def positive_code(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)

    @property
    def all_groups(self) -> list[Group]:
        """Groups that hold each audited node once."""
        return self.axes["degree_quantiles"].groups

    def _divisions(self) -> dict[str, Division]:
        """The axes and the intersections, by their paths in the document."""
        divisions: dict[str, Division] = {f"axes.{name}": axis for name, axis in self.axes.items()}
        return divisions | {f"intersections[{place}]": each for place, each in enumerate(self.intersections)}

    def _check_axes(self) -> None:
        named = [*_AXES_OF_EVERY_AUDIT, *(each.axis for each in self.findings)]
        named += [name for each in self.intersections for name in (each.axis, each.within)]
        for name in named:
            require(name in self.axes, f"`axes` lacks {name!r}")

    def _check_totals(self) -> None:
        for name, axis in self.axes.items():
            if has_only_tails(name):
                continue
            groups = f"`axes.{name}.groups`"
            require(sum(g.nodes for g in axis.groups) == self.audited, f"{groups} do not add up to `audited`")
            require(sum(g.labelled for g in axis.groups) == self.labelled, f"{groups} do not add up to `labelled`")
            correct = sum(g.labelled * (g.accuracy or 0) for g in axis.groups)
            agree = math.isclose(correct, self.labelled * (self.accuracy or 0), rel_tol=ROUNDING)
            require(agree, f"{groups} do not add up to `accuracy`")

    def _check_classes(self) -> None:
        if len(self.classes) == 2:
            require(self.positive in self.classes, "`positive` must be one of `classes`")
        else:
            require(self.positive is None, "`positive` needs two `classes`")
        gaps_of_every_version = [*GAPS] if self.positive is None else [*GAPS, *_RATIOS_OF_THE_FIRST_RELEASE]
        for key, division in self._divisions().items():
            _require_keys(f"{key}.gaps", division.gaps, gaps_of_every_version)
            for place, group in enumerate(division.every_group if isinstance(division, Axis) else division.groups):
                names = [each.name for each in group.classes]
                require(names == self.classes, f"`{key}.groups[{place}].classes` are not the audit's `classes`")
                if self.positive is not None:
                    require_set(f"{key}.groups[{place}].", group, *_BINARY_RATES)

    def _check_later_keys(self) -> None:
        require_set("", self, "status", "uninformative", "overall", "scope", "slices")
        has_findings = bool(self.findings) or (self.measured is not UNSET and bool(self.measured.findings))
        require((self.status == "gaps") == has_findings, "`status` does not follow from `findings`")
        measures = [measure.name for measure in shown_measures(self.positive is not None)]
        _require_keys("overall", self.overall, [*measures, BALANCED_ACCURACY, COVERAGE])
        for name, axis in self.axes.items():
            require_set(f"axes.{name}.", axis, "status", "needs", "worst", "uneven_coverage")
            if axis.rest:
                _require_keys(f"axes.{name}.rest.measures", axis.rest.measures, measures)
        for key, division in self._divisions().items():
            _require_keys(f"{key}.gaps", division.gaps, [kind.name for kind in gap_kinds(self.positive is not None)])
            for place, group in enumerate(division.groups):
                _require_keys(f"{key}.groups[{place}].measures", group.measures, measures)
        for place, finding in enumerate(self.findings):
            require_set(f"findings[{place}].", finding, "value", "low", "high", "contrast", *_DIAGNOSIS)
            if isinstance(root := finding.folded_under, int):
                is_root = root < len(self.findings) and self.findings[root].folded_under is None
                require(is_root, f"`findings[{place}].folded_under` names no root finding")


class Repair(RepairAccount, frozen=True, kw_only=True):
    """What a repair did. The audit around it is that of the repaired predictions."""

    before: "AuditRecord"
    """The audit of the predictions before the repair."""


class AuditRecord(AuditFigures, frozen=True, kw_only=True):
    """Whom a classifier fails, how sure that is, and why."""

    kind: Literal["audit"] = "audit"
    """What the document is."""
    format: int = AUDIT_FORMAT
    """The version of its layout, which is 1."""
    verdict: str
    """The answer, in a few sentences."""
    findings: Sequence[Finding]
    slices: Sequence[Slice] | UnsetType = UNSET
    notes: list[str]
    """Remarks on the input and the figures, as sentences. They include the `warnings`."""
    warnings: list[str] | UnsetType = UNSET
    """Doubts about the input that could make the figures misleading, as sentences."""
    inputs: dict[str, Any] | UnsetType = UNSET
    """What was audited: the names of the files, without their folders, or after `train` the method. Absent from an
    audit inside another."""
    gates: Sequence[Gate] | UnsetType = UNSET
    repair: Repair | UnsetType = UNSET
    """What the repair did. Only `repair` and `demo` write it."""
    measured: TaskAuditRecord | UnsetType = UNSET

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.status is not UNSET:
            for place, finding in enumerate(self.findings):
                require_set(f"findings[{place}].", finding, "why", "next")
        if self.repair is not UNSET:
            self._check_repair(self.repair)
        elif self.inputs is not UNSET and "method" not in self.inputs:
            # Only training and repairing take no gates. Any other audit that lost them would count as passed.
            require(self.gates is not UNSET, "`gates` is missing")

    def _check_repair(self, repair: Repair) -> None:
        require(set(repair.before.axes) == set(self.axes), "`repair.before.axes` are not the audit's `axes`")
        require(sum(each.nodes for each in repair.changes) == self.audited, "`repair.changes` miss some of `audited`")
        if self.positive is not None:
            for place, change in enumerate(repair.changes):
                require_set(f"repair.changes[{place}].", change, "to_positive", "from_positive")


def _require_keys(where: str, table: Collection[str] | UnsetType, keys: Sequence[str]) -> None:
    for key in keys:
        require(table is not UNSET and key in table, f"`{where}.{key}` is missing")
