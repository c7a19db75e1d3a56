"""Whether a stored audit's figures follow from its own groups. One that does not could flip a comparison's gate."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product

import numpy as np
from msgspec import UNSET

from evenhop.audits.rates_of_records import counted_rates
from evenhop.measures.axes import has_only_tails
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.margins import Margins
from evenhop.measures.measure import BALANCED_ACCURACY, COVERAGE, MEASURES
from evenhop.records.audit import AuditRecord
from evenhop.records.groups import SMALL_GROUPS, Axis, Estimate, Group
from evenhop.records.task_audit import Figure, TaskAuditRecord, TaskAxis

_Fault = tuple[str, str]
"""A key, and the keys that it contradicts."""
_RELATIVE_ERROR = 1e-7


def contradiction_in(audit: AuditRecord | TaskAuditRecord) -> str | None:
    """The first, in words."""
    return next((f"`{key}` does not follow from `{other}`" for key, other in _faults(audit)), None)


def _faults(audit: AuditRecord | TaskAuditRecord) -> Iterator[_Fault]:
    yield from _of_coverage(audit)
    if isinstance(audit, TaskAuditRecord):
        for name, means in audit.axes.items():
            yield from _of_means(audit, f"axes.{name}", means, _holds_everyone(name, means))
            yield from _of_worst(f"axes.{name}", means)
        return
    for name, axis in audit.axes.items():
        yield from _of_rates(audit, f"axes.{name}", axis, _holds_everyone(name, axis))
        yield from _of_gaps(audit, f"axes.{name}", axis)
        yield from _of_worst(f"axes.{name}", axis)
    inner = {"measured": audit.measured or None, "repair.before": audit.repair.before if audit.repair else None}
    for path, each in inner.items():
        yield from ((f"{path}.{key}", f"{path}.{other}") for key, other in (_faults(each) if each else ()))


def _holds_everyone(name: str, axis: Axis | TaskAxis) -> bool:
    return axis.rest is not UNSET or not has_only_tails(name)


def _agree(first: float | None, second: float | None, scale: float = 1) -> bool:
    if first is None or second is None:
        return first is second
    return math.isclose(first, second, abs_tol=_RELATIVE_ERROR * scale)


def _value(figure: Estimate | Figure | None) -> float | None:
    return None if figure is None else figure.value


def _of_coverage(audit: AuditRecord | TaskAuditRecord) -> Iterator[_Fault]:
    if audit.scope is UNSET or audit.overall is UNSET:
        return
    if not _agree(_value(audit.overall.get(COVERAGE)), audit.audited / max(audit.scope.due, 1)):
        yield f"overall.{COVERAGE}", "scope.due"
    if audit.scope.coverage is not UNSET:
        of_all = [(each.due, each.predicted) for each in audit.scope.coverage if each.axis is each.label is None]
        if of_all != ([] if audit.scope.due == audit.audited else [(audit.scope.due, audit.audited)]):
            yield "scope.coverage", "scope.due"


def _of_rates(audit: AuditRecord, path: str, axis: Axis, holds_everyone: bool) -> Iterator[_Fault]:
    def differing(stored: Mapping[str, float | None], groups: Sequence[Group]) -> list[str]:
        counted = counted_rates(groups, audit.positive_code)
        return [name for name, rate in counted.items() if name in stored and not _agree(stored[name], rate and rate[0])]

    for place, group in enumerate(axis.every_group):
        key = f"{path}.groups[{place}]" if place < len(axis.groups) else f"{path}.rest"
        own = {name: value for name in MEASURES if (value := getattr(group, name)) is not UNSET}
        yield from ((f"{key}.{name}", f"{key}.classes") for name in differing(own, [group]))
        for name, figure in (group.measures or {}).items():
            if name in own and not _agree(_value(figure), own[name]):
                yield f"{key}.measures.{name}", f"{key}.{name}"
    if holds_everyone:
        overall = {name: _value(figure) for name, figure in (audit.overall or {}).items()}
        yield from ((f"overall.{name}", f"{path}.groups") for name in differing(overall, axis.every_group))
        own = {"accuracy": audit.accuracy, BALANCED_ACCURACY: audit.balanced_accuracy}
        yield from ((name, f"{path}.groups") for name in differing(own, axis.every_group))


def _of_gaps(audit: AuditRecord, path: str, axis: Axis) -> Iterator[_Fault]:
    margins, large = _margins(axis.groups), np.array([group.in_gaps for group in axis.groups])
    for name, kind in ALL_GAPS.items():
        if (gap := axis.gaps.get(name)) is None:
            continue
        rates = kind.measure.rates(margins, math.ceil(audit.settings.min_count), large)
        # The first release left out a rare positive class, where later ones judge it on what it has.
        compared = [kind.compared(rates, large, audit.positive_code), kind.of_its_columns(rates, audit.positive_code)]
        if not any(_agree(gap.value, kind.value(each)) for each in compared[: 2 if audit.status is UNSET else 1]):
            yield f"{path}.gaps.{name}", f"{path}.groups"


def _margins(groups: Sequence[Group]) -> Margins:
    """Only of two classes do the groups' rates tell how many labelled nodes were predicted as each."""
    codes = range(len(groups[0].classes))
    labelled = np.array([[each.labelled for each in group.classes] for group in groups])
    correct = np.array([[group.correct(code) for code in codes] for group in groups])
    has_auc = np.array([[isinstance(group.auc, float)] for group in groups], float)
    return Margins(
        labelled=labelled,
        predicted=np.array([[group.predicted(code) for code in codes] for group in groups]),
        predicted_with_label=correct + (labelled - correct)[:, ::-1],
        correct=correct,
        ranked_right=np.array([[group.auc or 0] for group in groups]),
        ranked=has_auc,
    )


def _of_worst(path: str, axis: Axis | TaskAxis) -> Iterator[_Fault]:
    for name, worst in (axis.worst or {}).items():
        if worst is not None and worst.group != SMALL_GROUPS:
            named = [(group.measures or {}).get(name) for group in axis.every_group if group.name == worst.group]
            if not any(_agree(worst.value, _value(figure), abs(worst.value)) for figure in named):
                yield f"{path}.worst.{name}", f"{path}.groups"


def _of_means(audit: TaskAuditRecord, path: str, axis: TaskAxis, holds_everyone: bool) -> Iterator[_Fault]:
    """Means that were stored without their `cases` can only be held to what any numbers of cases would allow."""
    for name, gap in axis.gaps.items():
        figures = [figure for group in axis.every_group if (figure := group.measures.get(name))]
        compared = [figure for group in axis.groups if group.in_gaps and (figure := group.measures[name])]
        scale = max((max(abs(each.low), abs(each.high)) for each in figures), default=0)
        if gap is not None and not any(_agree(gap.value, each, scale) for each in _gaps(compared, audit)):
            yield f"{path}.gaps.{name}", f"{path}.groups"
        # A user's metric need not be a mean, and has no tolerance.
        is_a_mean = audit.measures[name].tolerance is not None
        if holds_everyone and is_a_mean and name in audit.overall and not _is_mean(audit.overall[name], figures, scale):
            yield f"overall.{name}", f"{path}.groups"


def _gaps(figures: Sequence[Figure], audit: TaskAuditRecord) -> list[float]:
    if any(each.cases is UNSET for each in figures):
        return [first.value - second.value for first, second in product(figures, repeat=2)]
    judged = [each.value for each in figures if (each.cases or 0) >= audit.settings.min_count]
    return [max(judged) - min(judged)] if judged else []


def _is_mean(whole: Figure | None, parts: Sequence[Figure], scale: float) -> bool:
    if whole is None or not parts:
        return whole is None and not parts
    values = [each.value for each in parts]
    if all(each.cases for each in parts):
        return _agree(whole.value, float(np.average(values, weights=[each.cases or 0 for each in parts])), scale)
    return _agree(whole.value, float(np.clip(whole.value, min(values), max(values))), scale)
