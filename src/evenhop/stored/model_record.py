"""What model.json holds."""

import hashlib
import json
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta

from evenhop.fixes.rule import Rule
from evenhop.graph import NO_SPLIT, VAL
from evenhop.graph.columns import value_key
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.encoding import Encoding
from evenhop.records.encoding import EncodingRecord
from evenhop.records.grouping import GroupingRecord
from evenhop.records.record import Count, NotNegative, Record, require, require_distinct

MODEL_FORMAT = 3
_Digest = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


def layout_digest(
    classes: Sequence[str], encoding: Encoding, groups: Sequence[str] | None, group_columns: Sequence[int]
) -> str:
    """A checksum of all that the weights know only by position, so that reordering any of it is noticed."""
    columns = [(column["name"], column.get("categories")) for column in encoding.columns]
    layout = [classes, columns, groups, group_columns]
    return hashlib.sha256(json.dumps(layout).encode()).hexdigest()


class TaskRecord(Record, frozen=True):
    """What a method needs to know of its graph to build the same network again."""

    features: Count
    """The number of encoded features."""
    classes: Count
    """The number of classes."""
    groups: Count
    """The number of groups that the method evens out. It is 0 if the method has none."""
    nodes: Annotated[int, Meta(ge=1, le=2**30)]
    """The number of nodes in the training graph."""
    mean_degree: NotNegative
    """Their mean degree."""
    backbone: str | None
    """The network that the method builds on, such as `gcn`. Null if it takes none."""
    group_axis: str | None
    """What the method evens out: `degree` or `attribute:NAME`. Null if it has no groups."""
    group_columns: list[Count]
    """The positions of the encoded features that give the group away."""

    def __post_init__(self) -> None:
        require(self.mean_degree < self.nodes, "`mean_degree` is more than `nodes` allow")
        require(all(column < self.features for column in self.group_columns), "`group_columns` go past `features`")


class TrainingGroupsRecord(Record, frozen=True):
    """The groups that a fair method evens out."""

    attribute: str | None
    """The attribute whose values are the groups. Null for degree, which is cut at its mean."""
    grouping: GroupingRecord
    """The groups."""

    @property
    def axis(self) -> str:
        return "degree" if self.attribute is None else f"attribute:{self.attribute}"


class LiftedRecord(Record, frozen=True):
    """The lift that a model keeps. It reads the labels of the graph that it is applied to."""

    remedy: Rule
    """The lift, as a rule with that one step."""
    rule: Rule | None
    """The rule that evens out the lifted scores. Null whenever the model's own `rule` is."""
    fingerprint: _Digest
    """The SHA-256 of the training graph's ids and edges."""
    labels: list[Annotated[int, Meta(ge=-1, lt=2**31)]] | None = None
    """Only in a model that an earlier evenhop trained, and used only on that graph: for each node, the position of its
    label in `classes`. It is -1 but for training and validation nodes."""
    split: list[Annotated[int, Meta(ge=NO_SPLIT, le=VAL)]] | None = None
    """Only with `labels`: 0 for a labelled training node, 1 for a labelled validation node, and otherwise -1."""


class ModelRecord(Record, frozen=True, kw_only=True):
    """All that is needed to use a trained model's weights, which are in model.safetensors beside it."""

    kind: Literal["model"] = "model"
    """What the document is."""
    format: int = MODEL_FORMAT
    """The version of its layout, which is 3."""
    version: str
    """The version of evenhop that wrote it."""
    method: str
    """The method's name, or `module:Class` for one of your own."""
    built_in: bool
    """Whether the method is evenhop's. If not, no built-in method of that name is ever taken for it."""
    settings: dict[str, Any]
    """The value of each of the method's settings."""
    task: TaskRecord
    """The sizes that the network was built for."""
    classes: Annotated[tuple[str, ...], Meta(min_length=2)]
    """The names of the classes, in the order of the network's outputs."""
    group: TrainingGroupsRecord | None
    """The groups that the method evens out. Null if it has none."""
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    """The seed of its training."""
    selected_epoch: Count
    """The epoch whose weights were kept."""
    fingerprint: _Digest | None
    """For a method that has weights for each node, the SHA-256 of the graph's ids and edges. It predicts on no other
    graph. Otherwise null."""
    weights_sha256: _Digest
    """The SHA-256 of model.safetensors."""
    notes: tuple[str, ...]
    """Remarks on its training, as sentences."""
    skipped_fixes: list[Literal["lift", "even-out"]]
    """The fixes that `settings` ask for and that training left out. `notes` say why."""
    rule: Rule | None
    """The rule that evens out the network's scores. Null if there is none."""
    encoding: EncodingRecord
    """How the features become the network's input."""
    layout_sha256: _Digest
    """The SHA-256 of the names and order of the classes, features, categories and groups."""
    lift: LiftedRecord | None
    """The lift that is applied to the network's scores. Null if there is none."""
    edges: EdgeChoice | None
    """Which edges counted in training. Null if all did."""

    def __post_init__(self) -> None:
        encoding = self.encoding.to_encoding()
        groups = self.group.grouping.names if self.group else None
        require_distinct("classes", self.classes)
        require(self.task.classes == len(self.classes), "`task.classes` is not the number of `classes`")
        require(self.task.features == encoding.width, "`task.features` is not the number that `encoding` makes")
        self._check_group(self.group, encoding)
        self._check_rule()
        if self.lift is not None:
            self._check_lift(self.lift)
        require(
            self.layout_sha256 == layout_digest(self.classes, encoding, groups, self.task.group_columns),
            "by `layout_sha256`, `classes`, `encoding`, `group` or `task.group_columns` were edited or reordered",
        )

    def _check_group(self, group: TrainingGroupsRecord | None, encoding: Encoding) -> None:
        axis, groups = (group.axis, len(group.grouping.names)) if group else (None, 0)
        require(self.task.group_axis == axis, "`task.group_axis` is not that of `group`")
        require(self.task.groups == groups, "`task.groups` is not the number in `group`")
        if group and group.attribute is not None:
            hidden = set(encoding.positions(group.attribute)) <= set(self.task.group_columns)
            require(hidden, "`task.group_columns` leave out a column that `encoding` gives to `group.attribute`")
        elif group:
            mean = self.task.mean_degree
            at_mean = group.grouping.ranges == ((None, mean), (mean, None))
            require(at_mean, "`group.grouping.ranges` are not cut at `task.mean_degree`")

    def _check_rule(self) -> None:
        if self.rule is not None:
            same = list(map(value_key, self.rule.classes)) == list(map(value_key, self.classes))
            require(same, "`rule.classes` are not the model's `classes`")
        elif self.settings.get("repair") in ("parity", "opportunity"):
            require("even-out" in self.skipped_fixes, "`rule` is null, and `skipped_fixes` lacks even-out")

    def _check_lift(self, lift: LiftedRecord) -> None:
        if lift.labels is not None or lift.split is not None:
            covers_the_nodes = len(lift.labels or ()) == len(lift.split or ()) == self.task.nodes
            require(covers_the_nodes, "`lift.labels` and `lift.split` must each hold `task.nodes` numbers")
            require(max(lift.labels or ()) < len(self.classes), "`lift.labels` go past `classes`")
        require([fix.name() for fix in lift.remedy.fixes] == ["lift"], "`lift.remedy.steps` must be one lift")
        require(lift.remedy.classes == self.classes, "`lift.remedy.classes` are not the model's")
        require((lift.rule is None) == (self.rule is None), "only one of `lift.rule` and `rule` is null")
