"""The family of rates: a classifier's groups, gaps and findings, from the cells of its decisions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import UNSET, structs

from evenhop.audits import context, needs
from evenhop.audits.causes import with_cause, with_homophily_causes
from evenhop.audits.divisions import DivisionTest, tests_of
from evenhop.audits.family import AxisPart, FamilyFigures, estimate
from evenhop.audits.findings import make_finding, with_one_interval
from evenhop.audits.minor import is_small_rate
from evenhop.audits.slices import find_slices
from evenhop.graph import TRAIN
from evenhop.measures.axes import Axis, is_homophily
from evenhop.measures.gaps import GapKind, gap_kinds, label_parity
from evenhop.measures.measure import BALANCED_ACCURACY, RECALL, SELECTION_RATE, shown_measures
from evenhop.measures.weights import label_sums
from evenhop.records.document import share
from evenhop.records.findings import FindingFigures
from evenhop.records.groups import Breakdown, ClassRates, Estimate, Gap, Group, Intersection
from evenhop.records.measures import described_rates
from evenhop.records.record import extended
from evenhop.reduce.audited import Audited
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.reduce.covariates import Covariates
from evenhop.stats.contrasts import weightier_contrast
from evenhop.stats.estimates import Estimates
from evenhop.stats.testing import Outcome


def audit_rates(audited: Audited[Any], grouped: ClassifierCells[Any], tolerance: float) -> FamilyFigures:
    seed, ruled_out = grouped.graph.settings.seed, 2 * tolerance
    random, covariates = np.random.default_rng(seed), Covariates(grouped, audited)
    axes, intersections, findings = {}, [], []
    for test in tests_of(grouped, seed):
        axis, estimates = grouped.axes[test.axis], Estimates(test.table, random)
        within = test.within and (test.within[0], grouped.axes[test.within[0]].groups[test.within[1]])
        # The nodes for which an axis is undefined make a last group, which an intersection leaves out.
        has_undefined = within is None and estimates.margins.predicted[-1].any()
        names = (*axis.groups, axis.undefined) if has_undefined else axis.groups
        breakdown = _breakdown(estimates, names, grouped.classes, test.outcome)

        if test.outcome is not None and test.outcome.failed:
            test, finding, breakdown = _finding(test, within, grouped, estimates, breakdown, tolerance)
            if not is_homophily(axis.name):
                finding = with_cause(finding, test, covariates, random)
            findings.append(finding)

        if within is not None:
            intersections.append(extended(breakdown, Intersection, axis=axis.name, within=within[0], group=within[1]))
            continue
        unsettled = needs.unsettled_gaps(breakdown.gaps, breakdown.groups[: len(axis.groups)], ruled_out)
        is_determined = needs.label_determines_group(estimates)
        wants_labels = unsettled and not is_determined
        wanted = needs.labels_needed(estimates, names, grouped.classes, ruled_out) if wants_labels else []
        axes[axis.name] = AxisPart(axis, breakdown, _rest(axis, grouped, random), unsettled, wanted, is_determined)

    whole = Estimates(grouped.overall(), random)
    overall = _rates(whole, 0) | {BALANCED_ACCURACY: estimate(whole.balanced_accuracy())}
    by_class, with_findings = whole.of(RECALL).rates.totals[0], {finding.axis for finding in findings}
    slices = find_slices(grouped, covariates, with_findings, random)
    own_keys = {
        "classes": list(audited.classes),
        "positive": None if audited.positive is None else audited.classes[audited.positive],
        "constant_accuracy": share(by_class.max(), by_class.sum()),
        "slices": slices or [],
        "needs_memory": ["slices"] if slices is None else UNSET,
        "intersections": intersections,
        "map": context.accuracy_map(grouped),
        "shift": (shift := context.shift(grouped, audited)),
        "leaked": None if shift is None else _twins(audited),
    }
    return FamilyFigures(described_rates(tolerance), overall, axes, with_homophily_causes(findings, audited), own_keys)


def _finding(
    test: DivisionTest,
    within: tuple[str, str] | None,
    grouped: ClassifierCells[Any],
    estimates: Estimates,
    breakdown: Breakdown,
    tolerance: float,
) -> tuple[DivisionTest, FindingFigures, Breakdown]:
    """It quotes the clearest difference, unless that is minor and another is not."""
    outcome, classes, positive = test.outcome, grouped.classes, grouped.positive
    assert outcome is not None

    def quoting(outcome: Outcome) -> tuple[DivisionTest, FindingFigures, Breakdown]:
        finding = make_finding(test.axis, within, grouped.axes[test.axis].groups, classes, estimates, outcome)
        return test._replace(outcome=outcome), *with_one_interval(finding, breakdown, classes, positive)

    clearest = quoting(outcome)
    if not is_small_rate(clearest[1], tolerance, None if positive is None else classes[positive]):
        return clearest
    effect = outcome.design_effect if grouped.graph.settings.allows_for_links else None
    other = weightier_contrast(test.table, tolerance, effect or 1)
    return clearest if other is None else quoting(replace(outcome, contrast=other, class_mix=None))


def _breakdown(
    estimates: Estimates, names: Sequence[str], classes: Sequence[str], outcome: Outcome | None
) -> Breakdown:
    """`names` are those of the table's groups, or of all but the last."""
    table, effect = estimates.table, outcome.design_effect if outcome else None
    return Breakdown(
        groups=[_group(estimates, code, name, classes) for code, name in enumerate(names)],
        gaps={kind.name: _gap(estimates, kind) for kind in gap_kinds(table.positive is not None)},
        label_parity=label_parity(label_sums(table)[:-1], table.min_count),
        p_value=outcome.p_value if outcome else None,
        design_effect=effect,
        effective_nodes=round(outcome.nodes / effect) if outcome and effect else None,
    )


def _rest(axis: Axis, grouped: ClassifierCells[Any], random: np.random.Generator) -> Group | None:
    if axis.rest is None or not (table := grouped.rest(axis.name)).cells.nodes.any():
        return None
    return structs.replace(_group(Estimates(table, random), 0, axis.rest, grouped.classes), in_gaps=False)


def _group(estimates: Estimates, code: int, name: str, classes: Sequence[str]) -> Group:
    chosen, recalled = estimates.of(SELECTION_RATE).rates, estimates.of(RECALL).rates
    labelled, sizes = estimates.margins.labelled[code].tolist(), recalled.totals[code].tolist()
    return Group(
        name=name,
        nodes=int(estimates.margins.predicted[code].sum()),
        labelled=sum(labelled),
        in_gaps=bool(estimates.table.large[code]),
        classes=[
            ClassRates(
                label,
                labelled[column],
                share(chosen.hits[code, column], chosen.totals[code, column]),
                share(recalled.hits[code, column], sizes[column]),
                UNSET if estimates.weighed is None else sizes[column],
            )
            for column, label in enumerate(classes)
        ],
        measures=_rates(estimates, code),
        expected={},
    )


def _rates(estimates: Estimates, group: int) -> dict[str, Estimate | None]:
    measures = shown_measures(estimates.table.positive is not None)
    return {each.name: estimate(estimates.rate(each, group)) for each in measures}


def _gap(estimates: Estimates, kind: GapKind) -> Gap | None:
    interval = estimates.gap(kind)
    return None if interval is None else Gap(*interval, *estimates.chance(kind))


def _twins(audited: Audited[Any]) -> int | None:
    assert audited.split is not None
    return audited.graph.twins(audited.is_audited, audited.graph.nodes.among(audited.split, [TRAIN]))
