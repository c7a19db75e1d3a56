"""Rules of every format, and a repair's section of an audit, as today's documents."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import UNSET, Meta, UnsetType, structs

from evenhop.fixes.calibration import Calibration
from evenhop.fixes.even_out.fix import EvenOut, EvenOutFit, GroupAdjustment
from evenhop.fixes.groups import RuleAxis, group_names
from evenhop.fixes.rule import RULE_FORMAT, RULE_READS, Rule
from evenhop.graph.columns import distinct_values, value_key, zero_padded_twins
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.rounding import without_noise
from evenhop.records.document import Document, to_document
from evenhop.records.record import Count, Record, require, require_distinct
from evenhop.support.documents import damaged, decode, read_json, require_format
from evenhop.support.errors import listing
from evenhop.support.files import PathLike
from evenhop.support.options.auditing import Gap

_LARGEST_LOG_COST = 30


def open_rule(rule: PathLike | Mapping[str, Any], source: str = "The rule") -> Rule:
    """From a file or a document. `source` names a document at the start of an error."""
    if not isinstance(rule, Mapping):
        rule, source = read_json(rule, "rule", RULE_FORMAT), f"The rule file {rule}"
    return decode(_upgraded(rule, source), Rule, source)


def migrate_rule(document: Mapping[str, Any], source: str = "The rule") -> Document:
    """The rule in today's format, or an error if it is damaged."""
    upgraded = _upgraded(document, source)
    decode(upgraded, Rule, source)
    return upgraded


def migrate_repair(document: Mapping[str, Any], source: str = "The audit") -> Document:
    """An audit's `repair`, with its `rule`. The audit and the comparison inside it are left as they are."""
    if not isinstance(rule := document.get("rule"), Mapping):
        raise damaged(source, "`repair.rule` is missing")
    # The first release did not compare, and a paired test cannot be worked out from what it kept.
    return {"comparison": None, **document, "rule": migrate_rule(rule, f"{source}, in `repair.rule`,")}


def _upgraded(document: Mapping[str, Any], source: str) -> Document:
    found = document.get("format", 1)
    require_format(found, "rule", RULE_FORMAT, source)
    if found == 1:
        return _from_format_1(decode(document, _Format1, source))
    if found == 2:
        return _from_format_2(decode(document, dict[str, Any], source), source)
    return dict(document)


class _Format1(Record, frozen=True, kw_only=True):
    """One even-out. Its groups and classes were matched by name, and its `fitted` was not checked."""

    version: Any = None
    gap: Gap
    classes: tuple[str, ...]
    groups: list[GroupAdjustment]
    weights: Annotated[dict[str, Annotated[float, Meta(gt=0, le=1e100)]], Meta(min_length=1)]
    threshold: float | None
    positive: str | None
    calibration: Calibration
    axes: list[RuleAxis]
    fitted: dict[str, Any]
    edges: EdgeChoice | UnsetType = UNSET

    def __post_init__(self) -> None:
        bias = self.calibration.bias
        require(len(bias) == len(self.classes), "`calibration.bias` must hold one number for each of `classes`")
        require(set(self.weights) == set(self.classes), f"`weights` are not for the `classes` {listing(self.classes)}")
        # The bias alone goes by position. A rule was written with its classes sorted, and its weights in their order.
        as_written = self.classes in (tuple(self.weights), tuple(self.sorted_classes()))
        require(as_written or len(set(bias)) == 1, "`classes` were reordered, and `calibration.bias` goes by position")
        self.sorted_groups()

    def sorted_classes(self) -> list[str]:
        keeps_zeros = bool(zero_padded_twins(self.classes))
        keys = [value_key(name, keeps_zeros) for name in distinct_values(self.classes, keeps_zeros)]
        require(len(keys) == len(self.classes), "`classes` repeat a name, or lack one")
        return sorted(self.classes, key=lambda name: keys.index(value_key(name, keeps_zeros)))

    def sorted_groups(self) -> list[GroupAdjustment]:
        names, own = list(group_names(self.axes)), [group.name for group in self.groups]
        # Cut points that differ only past the tenth digit share a name, and then only their order tells them apart.
        if own == names:
            return self.groups
        require_distinct("groups", own)
        require(sorted(own) == sorted(names), f"`groups` are not those that `axes` make: {listing(names)}")
        return [self.groups[own.index(name)] for name in names]

    def as_step(self) -> Document:
        bias = tuple(self.calibration.bias[self.classes.index(name)] for name in self.sorted_classes())
        fitted = None
        with suppress(msgspec.ValidationError):
            fitted = msgspec.convert(self.fitted, EvenOutFit)
        calibration = structs.replace(self.calibration, bias=bias)
        return to_document(
            EvenOut(
                gap=self.gap, groups=self.sorted_groups(), weights=self.weights, calibration=calibration, fitted=fitted
            )
        )

    def costs(self) -> list[float] | None:
        """They were held only in the weights, where they have passed through the temperature."""
        weights = np.array([self.weights[name] for name in self.sorted_classes()])
        if self.threshold is not None or np.ptp(weights) == 0:
            return None
        logs = np.log(weights) * self.calibration.temperature
        costs: list[float] = without_noise(np.exp((logs - logs.min()).clip(max=_LARGEST_LOG_COST))).tolist()
        return costs

    def group_nodes(self) -> list[int]:
        """Zeros if they are damaged. Drift then goes unchecked."""
        with suppress(msgspec.ValidationError):
            if len(sizes := msgspec.convert(self.fitted.get("group_nodes"), list[Count])) == len(self.groups):
                return sizes
        return [0] * len(self.groups)


def _from_format_1(old: _Format1) -> Document:
    document = {
        "kind": "rule",
        "format": RULE_FORMAT,
        "version": old.version if isinstance(old.version, str) else UNSET,
        "reads": RULE_READS,
        "classes": old.sorted_classes(),
        "scores": old.calibration.scores,
        "positive": old.positive,
        "threshold": old.threshold,
        "top_k": None,
        "costs": old.costs(),
        "scored_class": None,
        "axes": old.axes,
        "group_nodes": old.group_nodes(),
        "steps": [old.as_step()],
        "edges": old.edges,
    }
    return _as_json({key: value for key, value in document.items() if value is not UNSET})


class _Format2(Record, frozen=True):
    """Fixes in a row. An even-out held a whole rule of format 1, and the earliest lifts lack three of their checks."""

    classes: tuple[str, ...]
    axes: list[RuleAxis]
    steps: list[dict[str, Any]]


def _from_format_2(document: Document, source: str) -> Document:
    old, steps = decode(document, _Format2, source), []
    for place, step in enumerate(old.steps):
        if step.get("fix") == "even-out":
            inner = decode(step.get("rule"), _Format1, f"{source}, in `steps[{place}].rule`,")
            if (inner.classes, inner.axes) != (old.classes, old.axes):
                raise damaged(source, f"`steps[{place}]` is for other `classes` or `axes`")
            step = _as_json(inner.as_step())
        elif step.get("fix") == "lift" and isinstance(fitted := step.get("fitted"), dict):
            step |= {"fitted": {"homophily_is_shifted": False, "agreement": None, "copies_of_the_label": []} | fitted}
        steps.append(step)
    return document | {"format": RULE_FORMAT, "reads": RULE_READS, "steps": steps}


def _as_json(document: Document) -> Document:
    """With lists in place of tuples, as a file would give it."""
    return msgspec.json.decode(msgspec.json.encode(document), type=dict[str, Any])
