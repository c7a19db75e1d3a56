"""A classifier's audit had format 1.

Its rates stood twice, and its further measures were an audit of their own under `measured`. The first release wrote
no `status`, nor the keys that came with it: of those, what follows from its counts is worked out, and the rest is null.
"""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from evenhop.audits.counts import counted_rates, margins_of
from evenhop.audits.needs import unsettled_gaps
from evenhop.measures.gaps import ALL_GAPS, WIDEST_GAPS
from evenhop.records.document import Document
from evenhop.records.groups import Breakdown, Group
from evenhop.records.record import Share, require
from evenhop.stats.intervals import rate_interval
from evenhop.stored import audit_format_2
from evenhop.stored.audit_parts import as_list, described_rates, each_with_defaults, with_defaults

_RATES = ("accuracy", "selection_rate", "recall", "false_positive_rate", "precision", "auc")
_STATUSES = ("gaps", "undecided", "clear")
"""The gravest first."""


def migrate(old: Document) -> Document:
    positive = None if old["positive"] is None else old["classes"].index(old["positive"])
    if not old.keys() & {"status", "overall", "scope"}:
        old = _from_the_first_release(old, positive)
    # Only training and repairing take no gates. Any other audit that lost them would count as passed.
    if "repair" in old or "inputs" not in old or "method" in old["inputs"]:
        old = with_defaults(old, gates=[])
    new: Document = audit_format_2.with_later_keys(old) | {
        "task": "classes",
        "measures": described_rates(),
        "constant": None,
        "ranking": None,
        "overall": _with_cases(old["overall"], old["axes"]["degree_quantiles"]["groups"], positive),
        "axes": {name: _axis(axis, positive) for name, axis in old["axes"].items()},
        "intersections": [_breakdown(each, positive) for each in as_list(old["intersections"])],
        "findings": [
            _with_contrast(audit_format_2.untried(with_defaults(each, cases=None))) for each in as_list(old["findings"])
        ],
        "slices": [_with_contrast(each) for each in as_list(old["slices"])],
    }
    _drop_twins(new, new["overall"], ("accuracy", "balanced_accuracy"))
    if "measured" not in new:
        return new
    measured = audit_format_2.migrate(new.pop("measured"))
    return _with_measured(new, measured)


def _axis(old: Document, positive: int | None) -> Document:
    new = _breakdown(old, positive)
    record = msgspec.convert(new, Breakdown)
    compared = record.groups[:-1] if old["undefined"] else record.groups
    return new | {
        "rest": None if old.get("rest") is None else _group(old["rest"], positive),
        "worst": each_with_defaults(old["worst"], cases=None),
        "unsettled": []
        if old["status"] == "clear"
        else unsettled_gaps(record.gaps, compared, 2 * audit_format_2.TOLERANCE),
    }


def _breakdown(old: Document, positive: int | None) -> Document:
    groups = [_group(group, positive) for group in as_list(old["groups"])]
    return old | {"groups": groups, "gaps": each_with_defaults(old["gaps"], cases=None)}


def _group(old: Document, positive: int | None) -> Document:
    new = old | {"measures": _with_cases(old["measures"], [old], positive), "expected": {}}
    del new["accuracy_low"], new["accuracy_high"]
    _drop_twins(new, new["measures"], _rates_of(positive))
    return new


def _rates_of(positive: int | None) -> Sequence[str]:
    return _RATES[:1] if positive is None else _RATES


def _drop_twins(holder: Document, figures: Document, names: Sequence[str]) -> None:
    """Remove the keys that repeat the figures' values. They must agree, or either may be the damaged one."""
    for name in names:
        twin, figure = holder.pop(name), figures[name]
        agree = (
            twin is None
            if figure is None
            else math.isclose(msgspec.convert(twin, float), figure["value"], abs_tol=1e-7)
        )
        require(agree, f"`{name}` is {twin} in one place, and otherwise in another")


def _counts(groups: Sequence[Document]) -> list[Group]:
    return [msgspec.convert(group | {"measures": {}, "expected": {}}, Group) for group in groups]


def _with_cases(figures: Document, groups: Sequence[Document], positive: int | None) -> Document:
    """Of these groups together. An AUC rests on the rarer class, as the balanced accuracy does."""
    cases = {name: rate and rate.cases for name, rate in counted_rates(_counts(groups), positive).items()}
    cases["auc"] = cases["balanced_accuracy"]
    return {
        name: each if each is None else with_defaults(each, cases=cases.get(name)) for name, each in figures.items()
    }


def _with_contrast(finding: Document) -> Document:
    contrast = finding["contrast"]
    return finding | {
        "contrast": contrast | {side: contrast[side] | {"expected": None} for side in ("lower", "higher")}
    }


def _with_measured(audit: Document, measured: Document) -> Document:
    """Whatever else the inner audit held, the outer one has too."""
    first = len(audit["findings"])
    findings = [
        each | {"folded_under": None if each["folded_under"] is None else first + each["folded_under"]}
        for each in measured["findings"]
    ]
    axes = {name: _axis_with_means(audit["axes"][name], axis) for name, axis in measured["axes"].items()}
    is_tested = any(about["tolerance"] is not None for about in measured["measures"].values())
    if not is_tested:  # Metrics alone had a status of `undecided`, which counted for nothing.
        axes = {name: axis | {"status": audit["axes"][name]["status"]} for name, axis in axes.items()}
    return audit | {
        "measures": audit["measures"] | measured["measures"],
        "overall": audit["overall"] | measured["overall"],
        "axes": audit["axes"] | axes,
        "findings": [*audit["findings"], *findings],
        "gates": [*audit["gates"], *measured["gates"]],
        "notes": audit["notes"] if is_tested else [*audit["notes"], measured["verdict"]],
    }


def _axis_with_means(axis: Document, means: Document) -> Document:
    def merged(group: Document, further: Document) -> Document:
        require(group["name"] == further["name"], "`measured` has other groups than `axes`")
        return group | {"measures": group["measures"] | further["measures"], "expected": further["expected"]}

    return axis | {
        "groups": [merged(*pair) for pair in zip(axis["groups"], means["groups"], strict=True)],
        "rest": axis["rest"] and merged(axis["rest"], means["rest"]),
        "gaps": axis["gaps"] | means["gaps"],
        "worst": axis["worst"] | means["worst"],
        "unsettled": [*axis["unsettled"], *means["unsettled"]],
        "status": min(axis["status"], means["status"], key=_STATUSES.index),
        "p_value_of_means": means["p_value"],
    }


def _from_the_first_release(old: Document, positive: int | None) -> Document:
    """With the keys that format 1 gained later. Its intervals take nodes as independent, so it is never `clear`."""

    def with_measures(breakdown: Document) -> Document:
        groups = [group | {"measures": _first_rates(group, positive)} for group in as_list(breakdown["groups"])]
        return breakdown | {"groups": groups}

    def status(axis: str | None = None) -> str:
        return "gaps" if any(axis in (None, each["axis"]) for each in old["findings"]) else "undecided"

    axes: Document = {
        name: with_measures(axis) | {"status": status(name), "needs": [], "worst": {}, "uneven_coverage": None}
        for name, axis in old["axes"].items()
    }
    everyone = old["axes"]["degree_quantiles"]["groups"]
    return old | {
        "status": status(),
        "axes": axes,
        "intersections": [with_measures(each) for each in as_list(old["intersections"])],
        "findings": [_first_finding(each, old, positive) for each in as_list(old["findings"])],
        "overall": _counted(everyone, [*_rates_of(positive), "balanced_accuracy", "coverage"], positive),
        "settings": old["settings"] | {"top_k": None, "population": None},
        "scope": dict.fromkeys(("due", "has_split", "has_scores", "positive_is_assumed")),
        "uninformative": {},
        "slices": [],
        "warnings": [],
    }


def _counted(groups: Sequence[Document], names: Sequence[str], positive: int | None) -> Document:
    counted = counted_rates(_counts(groups), positive)
    return {name: rate._asdict() if (rate := counted.get(name)) else None for name in names}


def _first_rates(group: Document, positive: int | None) -> Document:
    """Of a group's rates, only the accuracy was stored with its interval."""
    rates = _counted([group], _rates_of(positive), positive)
    if rates["accuracy"]:
        rates["accuracy"] |= {"low": group["accuracy_low"], "high": group["accuracy_high"]}
    if positive is not None and group["auc"] is not None:
        # An AUC is at least as sure as a rate over the rarer class (Birnbaum and Klose, 1957).
        rarer = min(each["labelled"] for each in group["classes"])
        auc = rate_interval(msgspec.convert(group["auc"], Share) * rarer, rarer)
        rates["auc"] = auc and auc._asdict() | {"value": group["auc"]}
    return rates


def _first_finding(finding: Document, audit: Document, positive: int | None) -> Document:
    """Its sentence quoted the two groups and the class that differ most, so its figure is the widest gap's."""
    breakdown = audit["axes"][finding["axis"]]
    if "within" in finding:
        place = [finding[key] for key in ("axis", "within", "group")]
        (breakdown,) = (
            each for each in audit["intersections"] if [each["axis"], each["within"], each["group"]] == place
        )
    measure, groups = ALL_GAPS[finding["gap"]].measure, _counts(breakdown["groups"])
    in_gaps = np.array([group.in_gaps for group in groups])
    rates = measure.rates(margins_of(groups), audit["settings"]["min_count"], in_gaps)
    judged = np.ma.array(rates.values, mask=~rates.judged)
    column = int(rates.comparable[judged.ptp(axis=0)[rates.comparable].argmax()])
    if measure.columns_add_up and positive is not None:
        column = positive

    def quoted(group: int) -> Document:
        hits, nodes = int(rates.hits[group, column]), int(rates.totals[group, column])
        return {"group": groups[group].name, "hits": hits, "nodes": nodes, "value": hits / nodes}

    contrast = {
        "measure": measure.name,
        "class": audit["classes"][column] if measure.by_class else None,
        "lower": quoted(int(judged[:, column].argmin())),
        "higher": quoted(int(judged[:, column].argmax())),
        "class_mix": None,
    }
    gap = breakdown["gaps"][WIDEST_GAPS[measure].name]
    figure = {key: gap[key] for key in ("value", "low", "high")}
    return finding | figure | {"contrast": contrast, "folded_under": None} | audit_format_2.without_a_cause()
