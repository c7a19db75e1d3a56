"""Whether a stored audit's figures follow from its own groups. One that does not could flip a comparison's gate."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product

import numpy as np

from evenhop.audits.counts import counted_rates, margins_of
from evenhop.measures.axes import ITEM_DEGREE, has_only_tails
from evenhop.measures.gaps import ALL_GAPS, GAPS
from evenhop.measures.measure import ACCURACY, BALANCED_ACCURACY, COVERAGE, RECALL
from evenhop.records.audit import AuditRecord
from evenhop.records.groups import SMALL_GROUPS, AuditedAxis, Breakdown, Estimate, Group
from evenhop.records.measures import gaps_in, means_in
from evenhop.records.record import ROUNDING, require
from evenhop.support.errors import listing

_Fault = tuple[str, str]
"""A key, and the keys that it contradicts."""
_RELATIVE_ERROR = 1e-7


def require_consistent(audit: AuditRecord, path: str = "") -> None:
    """Raises `ValueError` with the first fault. `path` leads to an audit inside another."""
    _require_names(audit, path)
    for key, other in _faults(audit):
        raise ValueError(f"`{path}{key}` does not follow from `{path}{other}`")
    if audit.repair:
        require_consistent(audit.repair.before, "repair.before.")


def _require_names(audit: AuditRecord, path: str) -> None:
    """Whatever one part of the audit names, the others must have."""

    def require_keys(key: str, table: Mapping[str, object], names: Iterable[str]) -> None:
        lacking = [name for name in names if name not in table]
        require(not lacking, f"`{path}{key}` lacks {listing(lacking)}")

    named = [name for each in audit.intersections for name in (each.axis, each.within)]
    require_keys("axes", audit.axes, ["degree", "degree_quantiles", *named, *(each.axis for each in audit.findings)])
    require_keys("axes", audit.axes, [ITEM_DEGREE] if audit.ranking else [])
    require_keys("measures", audit.measures, [COVERAGE, *audit.overall, *(f.contrast.measure for f in audit.findings)])
    require_keys("overall", audit.overall, [COVERAGE, audit.lead, *audit.all_groups[0].measures])
    require_keys("overall", audit.overall, [ACCURACY.name, BALANCED_ACCURACY] if audit.classes else [])

    breakdowns: dict[str, Breakdown] = {f"axes.{name}": axis for name, axis in audit.axes.items()}
    breakdowns |= {f"intersections[{place}]": each for place, each in enumerate(audit.intersections)}
    means, described = means_in(audit.measures), dict.fromkeys(gaps_in(audit.measures))
    rates = [name for name in audit.overall if name not in (*means, BALANCED_ACCURACY, COVERAGE)]
    gaps_of_rates = {name for each in breakdowns.values() for name in each.gaps if name not in means}
    for key, each in breakdowns.items():
        require(bool(each.groups), f"`{path}{key}.groups` is empty")
        require_keys("measures", described, each.gaps)
        require_keys(f"{key}.gaps", each.gaps, [*GAPS, *gaps_of_rates] if audit.classes else [])
        for place, group in enumerate(each.every_group if isinstance(each, AuditedAxis) else each.groups):
            names = [cell.name for cell in group.classes]
            require(names == audit.classes, f"`{path}{key}.groups[{place}].classes` are not the audit's `classes`")
            require_keys("measures", audit.measures, group.measures)
            require_keys(f"{key}.gaps", each.gaps, [name for name in group.measures if name in means])
            # The rest have no value of a user's metric.
            own_means = [name for name in each.gaps if name in means and place < len(each.groups)]
            require_keys(f"{key}.groups[{place}].measures", group.measures, [*rates, *own_means])

    for place, finding in enumerate(audit.findings):
        require_keys(f"axes.{finding.axis}.gaps", audit.axes[finding.axis].gaps, [finding.gap])
        roots = [None, *(number for number, each in enumerate(audit.findings) if each.folded_under is None)]
        require(finding.folded_under in roots, f"`{path}findings[{place}].folded_under` names no root finding")


def _faults(audit: AuditRecord) -> Iterator[_Fault]:
    yield from _of_coverage(audit)
    for name, axis in audit.axes.items():
        path = f"axes.{name}"
        holds_everyone = name != ITEM_DEGREE and (axis.rest is not None or not has_only_tails(name))
        if holds_everyone:
            yield from _of_totals(audit, path, axis.every_group)
        if audit.classes:
            yield from _of_rates(audit, path, axis)
            yield from _of_gaps_in_rates(audit, path, axis)
        yield from _of_gaps_in_means(audit, path, axis)
        yield from _of_worst(path, axis)


def _agree(first: float | None, second: float | None, scale: float = 1) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, abs_tol=_RELATIVE_ERROR * scale)


def _value(figure: Estimate | None) -> float | None:
    return None if figure is None else figure.value


def _scale(figures: Sequence[Estimate]) -> float:
    return max((max(abs(each.low), abs(each.high)) for each in figures), default=0)


def _of_coverage(audit: AuditRecord) -> Iterator[_Fault]:
    if (due := audit.scope.due) is None:
        return
    if not _agree(_value(audit.overall[COVERAGE]), audit.audited / max(due, 1)):
        yield f"overall.{COVERAGE}", "scope.due"
    of_all = [(each.due, each.predicted) for each in audit.scope.coverage if each.axis is each.label is None]
    if of_all != ([] if due == audit.audited else [(due, audit.audited)]):
        yield "scope.coverage", "scope.due"


def _of_totals(audit: AuditRecord, path: str, groups: Sequence[Group]) -> Iterator[_Fault]:
    """`groups` hold each audited node once."""
    if sum(group.nodes for group in groups) != audit.audited:
        yield "audited", f"{path}.groups"
    if sum(group.labelled for group in groups) != audit.labelled:
        yield "labelled", f"{path}.groups"
    differing = _differing(audit.overall, groups, audit) if audit.classes else []
    for name in means_in(audit.measures):
        # A user's metric need not be a mean, and has no tolerance.
        if audit.measures[name].tolerance is not None and name in groups[0].measures:
            parts = [figure for group in groups if (figure := group.measures.get(name))]
            if not _is_mean(audit.overall.get(name), parts, audit.has_weights):
                differing.append(name)
    yield from ((f"overall.{name}", f"{path}.groups") for name in differing)


def _differing(stored: Mapping[str, Estimate | None], groups: Sequence[Group], audit: AuditRecord) -> list[str]:
    """The stored rates that the groups' counts do not give, or whose intervals are not those of a share."""
    if audit.has_weights:
        counted = _weighted_rates(groups, audit.positive_code)
    else:
        counted = {name: rate and rate.value for name, rate in counted_rates(groups, audit.positive_code).items()}
    wrong = [name for name, value in counted.items() if name in stored and not _agree(_value(stored[name]), value)]
    return wrong + [name for name, rate in stored.items() if audit.measures[name].family == "rate" and _exceeds(rate)]


def _weighted_rates(groups: Sequence[Group], positive: int | None) -> dict[str, float | None]:
    """The accuracy and any recall, unless the labels of some group do not stand for it."""
    sizes = np.array([[each.size for each in group.classes] for group in groups])
    if (
        any(each.labelled and not each.size for group in groups for each in group.classes)
        or not sizes.any(axis=0).all()
    ):
        return {}
    correct = (sizes * [[each.recall or 0 for each in group.classes] for group in groups]).sum(axis=0)
    of_positives = {} if positive is None else {RECALL.name: correct[positive] / sizes[:, positive].sum()}
    return {ACCURACY.name: correct.sum() / sizes.sum(), **of_positives}


def _exceeds(share: Estimate | None) -> bool:
    return share is not None and (share.low < -ROUNDING or share.high > 1 + ROUNDING)


def _of_rates(audit: AuditRecord, path: str, axis: AuditedAxis) -> Iterator[_Fault]:
    for place, group in enumerate(axis.every_group):
        key = f"{path}.groups[{place}]" if place < len(axis.groups) else f"{path}.rest"
        yield from ((f"{key}.measures.{name}", f"{key}.classes") for name in _differing(group.measures, [group], audit))


def _of_gaps_in_rates(audit: AuditRecord, path: str, axis: AuditedAxis) -> Iterator[_Fault]:
    margins, large = margins_of(axis.groups), np.array([group.in_gaps for group in axis.groups])
    for name, kind in ALL_GAPS.items():
        if (gap := axis.gaps.get(name)) is None:
            continue
        if audit.has_weights:
            of_groups = [each.value for group in axis.groups if (each := group.measures.get(name))]
            differences = [first - second for first, second in product(of_groups, repeat=2)]
            if _exceeds(gap) or (differences and not any(_agree(gap.value, each) for each in differences)):
                yield f"{path}.gaps.{name}", f"{path}.groups"
            continue
        rates = kind.measure.rates(margins, math.ceil(audit.settings.min_count), large)
        compared = [kind.compared(rates, large, audit.positive_code)]
        if gap.cases is None:  # Then it is not known whether a rare positive class was left out.
            compared.append(kind.of_its_columns(rates, audit.positive_code))
        if _exceeds(gap) or not any(_agree(gap.value, kind.value(each)) for each in compared):
            yield f"{path}.gaps.{name}", f"{path}.groups"


def _of_gaps_in_means(audit: AuditRecord, path: str, axis: AuditedAxis) -> Iterator[_Fault]:
    """Means whose `cases` are not known can only be held to what any numbers of cases would allow."""
    for name in means_in(audit.measures):
        if (gap := axis.gaps.get(name)) is None:
            continue
        compared = [figure for group in axis.groups if group.in_gaps and (figure := group.measures[name])]
        if any(each.cases is None for each in compared):
            possible = [first.value - second.value for first, second in product(compared, repeat=2)]
        else:
            judged = [each.value for each in compared if (each.cases or 0) >= audit.settings.min_count]
            possible = [max(judged) - min(judged)] if judged else []
        if not any(_agree(gap.value, each, _scale(compared)) for each in possible):
            yield f"{path}.gaps.{name}", f"{path}.groups"


def _of_worst(path: str, axis: AuditedAxis) -> Iterator[_Fault]:
    for name, worst in axis.worst.items():
        if worst is not None and worst.group != SMALL_GROUPS:
            named = [group.measures.get(name) for group in axis.every_group if group.name == worst.group]
            if not any(_agree(worst.value, _value(figure), abs(worst.value)) for figure in named):
                yield f"{path}.worst.{name}", f"{path}.groups"


def _is_mean(whole: Estimate | None, parts: Sequence[Estimate], has_weights: bool) -> bool:
    if whole is None or not parts:
        return whole is None and not parts
    values, scale = [each.value for each in parts], _scale(parts)
    if all(each.cases for each in parts) and not has_weights:
        return _agree(whole.value, float(np.average(values, weights=[each.cases or 0 for each in parts])), scale)
    return _agree(whole.value, float(np.clip(whole.value, min(values), max(values))), scale)
