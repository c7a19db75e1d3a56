"""Why each gap exists: it is another column's in disguise, it has parts, or the scores follow the neighbours."""

from dataclasses import dataclass, replace
from typing import Any, get_args

import numpy as np
from msgspec import structs

from evenhop.audits.divisions import DivisionTest
from evenhop.graph import Array, Predictions
from evenhop.measures.axes import column_of, is_homophily
from evenhop.measures.cells import GROUP, Cells
from evenhop.measures.margins import Margins
from evenhop.measures.measure import ACCURACY, RECALL
from evenhop.measures.weights import Weighed
from evenhop.records.findings import CauseEvidence, FindingFigures, Obstacle, Part
from evenhop.reduce.audited import Audited
from evenhop.reduce.covariates import Covariates
from evenhop.reduce.following import following
from evenhop.stats import parts
from evenhop.stats.confounding import standardised, survives_stratifying
from evenhop.stats.contrasts import FoundContrast


@dataclass(frozen=True)
class _Confounding:
    explained_by: str | None
    evidence: CauseEvidence


def with_cause(
    finding: FindingFigures, test: DivisionTest, covariates: Covariates[Any], random: np.random.Generator
) -> FindingFigures:
    """The finding with its cause and the evidence for it. Its axis must be known when the decision is made."""
    assert test.outcome is not None and test.outcome.contrast is not None
    contrast = test.outcome.contrast
    confounding = _confounding(test, contrast, covariates)
    finding = structs.replace(finding, evidence=confounding.evidence, explained_by=confounding.explained_by)
    if confounding.explained_by is not None:
        return structs.replace(finding, cause="confounded")

    has_few_labels = test.outcome.class_mix == "too_few_labels"
    found = "few_labels" if has_few_labels else _parts(test, contrast, covariates, random)
    if not isinstance(found, parts.Parts):
        return structs.replace(finding, cause="unknown", evidence=structs.replace(confounding.evidence, obstacle=found))
    names = get_args(Part)
    # The last part is whatever is left, so that the three add up to the quoted gap.
    weak_signal = finding.value - found.miscalibrated - found.base_rate
    values = (found.miscalibrated, found.base_rate, weak_signal)
    cause = "mixed" if found.largest is None else names[found.largest]
    return structs.replace(finding, cause=cause, parts=dict(zip(names, values, strict=True)))


def with_homophily_causes(findings: list[FindingFigures], audited: Audited[Any]) -> list[FindingFigures]:
    """The evidence is about the model, so all the findings on homophily share it."""
    if not any(is_homophily(each.axis) for each in findings):
        return findings
    evidence = _of_neighbours(audited)
    found = {"cause": "unknown" if evidence.obstacle else "misleading_neighbours", "evidence": evidence}
    return [structs.replace(each, **found) if is_homophily(each.axis) else each for each in findings]


def _of_neighbours(audited: Audited[Any]) -> CauseEvidence:
    if not audited.model.scores:
        return CauseEvidence(obstacle="no_scores")
    if not audited.graph.has_features:
        return CauseEvidence(obstacle="no_features")
    graph, decisions = audited.graph.in_memory, audited.model.decisions
    if graph is None or not isinstance(decisions, Predictions):
        return CauseEvidence(obstacle="needs_memory")
    if (found := following(graph, decisions, audited.is_audited)) is None:
        return CauseEvidence(obstacle="few_labels")
    correlation, counts = found
    return CauseEvidence(obstacle=None if counts else "not_by_neighbours", follows_neighbours=correlation)


def _confounding(test: DivisionTest, contrast: FoundContrast, covariates: Covariates[Any]) -> _Confounding:
    """Another column explains a gap if the gap goes within its strata, while its own gap stays within this axis's."""
    own, pair = column_of(test.axis), [contrast.lower, contrast.higher]
    adjusted_gaps, tied_with, shared_with, apart_from = {}, [], [], []
    for other in covariates.columns:
        if other in (own, "homophily"):
            continue
        cells = covariates.cells([own, other], test.axis, test.within)
        # A missing value is a stratum like any other.
        strata = np.where(cells.keys[other] < 0, cells.sizes[other], cells.keys[other])
        hits, totals = _rates_by(cells, test, cells.keys[GROUP], strata)
        within = standardised(hits[pair], totals[pair])
        if not within.overlaps:
            apart_from.append(other)
        elif within.is_explained:
            of_groups = covariates.coarse(other)
            coarse = np.append(of_groups, of_groups.max(initial=0) + 1)[strata]
            if survives_stratifying(*_rates_by(cells, test, cells.keys[own], coarse)):
                adjusted_gaps[other] = within.adjusted_gap
            else:
                tied_with.append(other)
        elif within.is_partly_explained:
            shared_with.append(other)
    if adjusted_gaps:
        best = min(adjusted_gaps, key=lambda other: abs(adjusted_gaps[other]))
        return _Confounding(best, CauseEvidence(left=adjusted_gaps[best]))
    evidence = CauseEvidence(tied_with=tuple(tied_with), shared_with=tuple(shared_with), apart_from=tuple(apart_from))
    return _Confounding(None, evidence)


def _rates_by(cells: Cells, test: DivisionTest, rows: Array, columns: Array) -> tuple[Array, Array]:
    """The hits and the totals of the contrast's rate, as [row, column]. `rows` and `columns` give each cell's codes."""
    assert test.outcome is not None and test.outcome.contrast is not None
    contrast = test.outcome.contrast
    shape = (max(rows.max(), contrast.lower, contrast.higher) + 1, columns.max() + 1)
    crossed = replace(
        cells,
        keys={**cells.keys, GROUP: np.where(rows < 0, -1, rows * shape[1] + columns)},
        sizes={**cells.sizes, GROUP: shape[0] * shape[1]},
    )
    if test.table.sampling is None:
        rates = contrast.measure.rates(Margins.of_cells(crossed, cells.nodes[:, None]), 1)
        hits, totals = rates.hits[0], rates.totals[0]
    else:
        rates = Weighed(crossed, test.table.sampling).rates(contrast.measure, 1)
        hits, totals = rates.effective(rates.pooled)
    return hits[:, contrast.column].reshape(shape), totals[:, contrast.column].reshape(shape)


def _parts(
    test: DivisionTest, contrast: FoundContrast, covariates: Covariates[Any], random: np.random.Generator
) -> parts.Parts | Obstacle:
    """The gap's parts, or what stands in the way of finding them."""
    if test.within is not None and test.within[0] == "homophily":
        return "within_homophily"
    groups = (contrast.lower, contrast.higher)
    labels = [contrast.column]
    if contrast.measure is ACCURACY:
        labels = np.flatnonzero(test.table.members[groups, :-1].any(axis=0)).tolist()
    by_class = [bins for label in labels if (bins := covariates.score_bins(test.axis, test.within, groups, label))]
    if not by_class:
        return "no_scores"
    if not all(map(parts.follows_the_score, by_class)):
        return "decisions_not_by_score"
    if not any(parts.has_enough_labels(bins, test.table.min_count) for bins in by_class):
        return "few_labels"
    if contrast.measure is ACCURACY:
        return parts.of_accuracy(by_class, random)
    if contrast.measure is RECALL:
        return parts.of_recall(by_class[0], random)
    return parts.of_selection(by_class[0], random)
