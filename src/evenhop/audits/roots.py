"""Which findings restate another, and the order in which they are shown."""

from collections.abc import Sequence

from msgspec import UNSET, structs

from evenhop.measures.axes import column_of, is_homophily, is_of_edge_view
from evenhop.records.findings import FindingFigures
from evenhop.records.measures import Measures, means_in

_Cluster = list[FindingFigures]
"""A root finding, and then those that restate it."""


def fold_findings(findings: Sequence[FindingFigures], measures: Measures) -> list[FindingFigures]:
    """The findings in the order in which they are shown. Each but a root names the place of its root."""
    means = means_in(measures)
    of_rates = _by_cause([each for each in findings if each.contrast.measure not in means])
    of_means = _by_column([each for each in findings if each.contrast.measure in means], means)
    return _in_a_row([*sorted(of_rates, key=_importance), *sorted(of_means, key=_importance)])


def by_urgency(findings: Sequence[FindingFigures]) -> list[FindingFigures]:
    """Folded findings, now that they have been tried: first what counts, and of that what can be fixed."""
    clusters: dict[int, _Cluster] = {}
    for place, each in enumerate(findings):
        clusters.setdefault(place if each.folded_under is None else each.folded_under, []).append(each)
    # A finding that counts must not hide under one that does not.
    rooted = [sorted(cluster, key=_how_minor) for cluster in clusters.values()]
    return _in_a_row(
        sorted(rooted, key=lambda each: (_how_minor(each[0]), is_hindsight(each[0]), not is_fixable(each[0])))
    )


def is_fixable(finding: FindingFigures) -> bool:
    return finding.avoidable is not None and finding.avoidable.by is not None


def _how_minor(finding: FindingFigures) -> int:
    return (False, None, True).index(finding.minor)


def _in_a_row(clusters: Sequence[_Cluster]) -> list[FindingFigures]:
    ordered: list[FindingFigures] = []
    for root, *others in clusters:
        place = len(ordered)
        ordered += [
            structs.replace(root, folded_under=None),
            *(structs.replace(each, folded_under=place) for each in others),
        ]
    return ordered


def _by_cause(findings: Sequence[FindingFigures]) -> list[_Cluster]:
    # The outer quantiles are often the tails themselves, and are not said again.
    of_tails = [(each.contrast, each.robust) for each in findings if each.axis == "degree"]
    new = [each for each in findings if each.axis != "degree_quantiles" or (each.contrast, each.robust) not in of_tails]
    clusters: list[_Cluster] = []
    for finding in sorted(new, key=_precedence):
        for cluster in clusters:
            if any(_restates(finding, member) for member in cluster):
                cluster.append(finding)
                break
        else:
            clusters.append([finding])
    return clusters


def _by_column(findings: Sequence[FindingFigures], measures: Sequence[str]) -> list[_Cluster]:
    """Findings without a cause have one root for each column that divides the nodes."""
    clusters: dict[str, _Cluster] = {}
    for each in sorted(findings, key=lambda each: (not each.robust, measures.index(each.gap), each.axis != "degree")):
        cluster = clusters.setdefault(column_of(each.axis), [])
        # The outer quantiles are often the tails themselves, and are not said again.
        if all(_quoted(each) != _quoted(other) for other in cluster):
            cluster.append(each)
    return list(clusters.values())


def _quoted(finding: FindingFigures) -> tuple[str, ...]:
    return finding.gap, finding.contrast.lower.group, finding.contrast.higher.group


def _precedence(finding: FindingFigures) -> tuple[int, ...]:
    """What may be a root comes before what may restate it."""
    is_shared = bool(finding.evidence.shared_with)
    return (
        finding.within is not UNSET,
        finding.cause == "confounded",
        is_shared,
        is_of_edge_view(finding.axis),
        finding.axis == "degree_quantiles",
        -(finding.harmed or 0),
    )


def _importance(cluster: Sequence[FindingFigures]) -> tuple[int, ...]:
    """A key to sort by. Homophily is hindsight, so it comes after what is known in advance."""
    root = cluster[0]
    return is_hindsight(root), not root.robust, is_of_edge_view(root.axis) if root.harmed is None else -root.harmed


def is_hindsight(finding: FindingFigures) -> bool:
    return is_homophily(finding.axis) or is_homophily(finding.within)


def _column(finding: FindingFigures) -> str:
    return "homophily" if is_homophily(finding.axis) else column_of(finding.axis)


def _restates(finding: FindingFigures, other: FindingFigures) -> bool:
    evidence = finding.evidence
    if other.within is UNSET and _column(other) in (finding.explained_by, *evidence.tied_with, *evidence.shared_with):
        return True
    if other.within is UNSET and is_of_edge_view(finding.axis) and _column(other) in evidence.apart_from:
        return True  # Strength or a type's degree that picks out the same nodes as another axis does.
    if _column(finding) != _column(other):
        return False
    # An attribute's gap within a group is news only where it is surely larger than among everyone.
    is_larger = other.within is UNSET and finding.low > other.high
    return finding.within is UNSET or is_hindsight(finding) or not is_larger
