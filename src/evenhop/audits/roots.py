"""Which findings restate another, and the order in which they are shown."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from msgspec import UNSET, structs

from evenhop.measures.axes import column_of, is_homophily, is_of_edge_view
from evenhop.records.findings import FindingFigures
from evenhop.records.record import present
from evenhop.records.task_audit import TaskFindingFigures

F = TypeVar("F", bound=FindingFigures | TaskFindingFigures)


def fold_findings(findings: Sequence[FindingFigures]) -> list[FindingFigures]:
    """The findings in the order in which they are shown: each root, and then those that restate it."""
    # The outer quantiles are often the tails themselves, and are not said again.
    of_tails = [(each.contrast, each.robust) for each in findings if each.axis == "degree"]
    new = [each for each in findings if each.axis != "degree_quantiles" or (each.contrast, each.robust) not in of_tails]
    families: list[list[FindingFigures]] = []
    for finding in sorted(new, key=_precedence):
        for family in families:
            if any(_restates(finding, member) for member in family):
                family.append(finding)
                break
        else:
            families.append([finding])
    return under_their_roots(sorted(families, key=_importance))


def under_their_roots(families: Iterable[Sequence[F]]) -> list[F]:
    """The families as one list, in which each finding but a family's first names the place of that root."""
    ordered: list[F] = []
    for root, *others in families:
        place = len(ordered)
        ordered += [root, *(structs.replace(each, folded_under=place) for each in others)]
    return ordered


def _precedence(finding: FindingFigures) -> tuple[int, ...]:
    """What may be a root comes before what may restate it."""
    is_shared = bool(present(finding.evidence).shared_with)
    return (
        finding.within is not UNSET,
        finding.cause == "confounded",
        is_shared,
        is_of_edge_view(finding.axis),
        finding.axis == "degree_quantiles",
        -finding.harmed,
    )


def _importance(family: Sequence[FindingFigures]) -> tuple[int, ...]:
    """A key to sort by. Homophily is hindsight, so it comes after what is known in advance."""
    root = family[0]
    return _is_hindsight(root), not root.robust, -root.harmed


def _is_hindsight(finding: FindingFigures) -> bool:
    return is_homophily(finding.axis) or is_homophily(finding.within)


def _column(finding: FindingFigures) -> str:
    return "homophily" if is_homophily(finding.axis) else column_of(finding.axis)


def _restates(finding: FindingFigures, other: FindingFigures) -> bool:
    evidence = present(finding.evidence)
    if other.within is UNSET and _column(other) in (finding.explained_by, *evidence.tied_with, *evidence.shared_with):
        return True
    if other.within is UNSET and is_of_edge_view(finding.axis) and _column(other) in evidence.apart_from:
        return True  # Strength or a type's degree that picks out the same nodes as another axis does.
    if _column(finding) != _column(other):
        return False
    # An attribute's gap within a group is news only where it is surely larger than among everyone.
    is_larger = other.within is UNSET and present(finding.low) > present(other.high)
    return finding.within is UNSET or _is_hindsight(finding) or not is_larger
