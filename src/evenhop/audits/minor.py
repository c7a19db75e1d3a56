"""With enough nodes every difference is beyond chance. These are the findings that leave the status alone."""

from msgspec import structs

from evenhop.measures.axes import is_homophily
from evenhop.measures.measure import RECALL, SELECTION_RATE
from evenhop.records.findings import FindingFigures
from evenhop.records.measures import Measures
from evenhop.stats.contrasts import LEAST_RATIO


def is_small_rate(finding: FindingFigures, tolerance: float, positive: str | None) -> bool:
    """Few points between rates of being flagged may still be several times as many nodes."""
    contrast = finding.contrast
    least, most = contrast.lower.value, contrast.higher.value
    if contrast.measure == RECALL.name and positive not in (None, contrast.name):
        least, most = 1 - most, 1 - least
    elif contrast.measure != SELECTION_RATE.name:
        return finding.high < tolerance
    return finding.high < tolerance and least >= LEAST_RATIO * most


def by_size(finding: FindingFigures, measures: Measures, tolerance: float, positive: str | None) -> FindingFigures:
    about = measures[finding.contrast.measure]
    if about.family == "rate":
        return structs.replace(finding, minor=is_small_rate(finding, tolerance, positive))
    return structs.replace(finding, minor=max(finding.high, -finding.low) < (about.tolerance or 0) / 2)


def by_trials(finding: FindingFigures) -> FindingFigures:
    """Bins of homophily are made from true labels, so the best possible model has a large gap between them too."""
    if finding.minor or not is_homophily(finding.axis):
        return finding
    return structs.replace(finding, minor=None if finding.avoidable is None else finding.avoidable.by is None)
