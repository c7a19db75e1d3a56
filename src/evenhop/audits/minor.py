"""With enough nodes every difference is beyond chance. These are the findings that leave the status alone."""

from collections.abc import Sequence

from msgspec import structs

from evenhop.measures.axes import is_homophily
from evenhop.measures.measure import MEASURES, SELECTION_RATE
from evenhop.records.findings import Contrast, FindingFigures
from evenhop.records.measures import Measures
from evenhop.stats.contrasts import LEAST_RATIO


def is_small_rate(finding: FindingFigures, tolerance: float, positive: str | None) -> bool:
    return finding.high < tolerance and _is_in_proportion(finding.contrast, finding.value, positive)


def _is_in_proportion(contrast: Contrast, gap: float, positive: str | None) -> bool:
    """Few points between rates of being flagged may still be several times as many nodes."""
    if contrast.measure == SELECTION_RATE.name:
        least = contrast.lower.value
    elif contrast.is_of_false_alarms(positive):
        least = 1 - contrast.higher.value
    else:
        return True
    return least >= LEAST_RATIO * (least + gap)


def by_size(finding: FindingFigures, measures: Measures, tolerance: float, positive: str | None) -> FindingFigures:
    about = measures[finding.contrast.measure]
    if about.family == "rate":
        return structs.replace(finding, minor=is_small_rate(finding, tolerance, positive))
    return structs.replace(finding, minor=max(finding.high, -finding.low) < (about.tolerance or 0) / 2)


def by_their_roots(findings: Sequence[FindingFigures], tolerance: float, positive: str | None) -> list[FindingFigures]:
    """Among fewer nodes a minor gap shows again, with a wider interval. That alone must not make it count."""

    def is_the_same_gap(finding: FindingFigures, root: FindingFigures) -> bool:
        if not root.minor or finding.contrast.measure not in MEASURES or finding.high >= 2 * tolerance:
            return False
        is_no_larger = finding.value < tolerance or finding.low <= root.high
        return is_no_larger and _is_in_proportion(finding.contrast, finding.low, positive)

    return [
        structs.replace(each, minor=True)
        if each.folded_under is not None and is_the_same_gap(each, findings[each.folded_under])
        else each
        for each in findings
    ]


def by_trials(finding: FindingFigures) -> FindingFigures:
    """Bins of homophily are made from true labels, so the best possible model has a large gap between them too."""
    if finding.minor or not is_homophily(finding.axis):
        return finding
    return structs.replace(finding, minor=None if finding.avoidable is None else finding.avoidable.by is None)
