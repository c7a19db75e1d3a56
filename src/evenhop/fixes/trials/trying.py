"""Which fixes are tried on which findings."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from msgspec import UNSET, structs

from evenhop.audits.audit import Found
from evenhop.audits.roots import is_fixable, is_hindsight
from evenhop.fixes.base import Request
from evenhop.fixes.fitting import checked, fit_rule
from evenhop.fixes.label_weights import FEWEST_LABELS, LabelWeights, label_weights
from evenhop.fixes.operating_point import require_decisions_by_score
from evenhop.fixes.trials.judging import Attempt, Outcomes, Quoted, avoidable, judged
from evenhop.fixes.trials.sample import Sample
from evenhop.fixes.trials.weights import error_weights
from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.classes import choose_positive
from evenhop.graph.predictions import split_of
from evenhop.measures.axes import attribute_of, column_of, is_homophily, is_of_edge_view
from evenhop.measures.measure import MEASURES, SELECTION_RATE
from evenhop.measures.settings import AuditSettings
from evenhop.records.findings import FindingFigures
from evenhop.records.trials import Trials, Untried
from evenhop.reduce.audited import Audited
from evenhop.support.errors import InputError
from evenhop.support.options import GroupingOptions
from evenhop.support.options.auditing import Gap
from evenhop.support.progress import stage

_LIFT, _FREER_LIFT = Attempt("lift"), Attempt("lift", guard="known")
_MOST_DIVISIONS, _MOST_NODES = 4, 10_000
_LABELS_TO_RULE_OUT = 100
"""A fix that had fewer to learn from shows nothing by failing."""


def try_fixes(found: Found, *, has_room: bool) -> tuple[list[FindingFigures], Trials]:
    """The findings with their `trials` and what is `avoidable`, and how they were tried."""
    findings, audited = list(found.findings), found.audited
    graph, given, settings = audited.graph.in_memory, audited.model.decisions, audited.graph.settings
    if given is None or given.scores is None:
        return findings, Trials("no_scores")
    if given.against_the_rest:
        return findings, Trials("against_the_rest")
    if graph is None or not has_room:
        return findings, Trials("needs_memory")
    assert isinstance(given, Predictions)
    with stage("Trying the fixes"):
        random = np.random.default_rng(settings.seed)
        # A measured column, such as a loss, may give away the label.
        features = tuple(name for name in graph.feature_columns if name not in found.measured)
        graph = replace(graph, split=split_of(graph, given), feature_columns=features)
        failed = [_quoted(each, found).lower for each in findings if _is_known_root(each)]
        drawn = Sample.draw(graph, given, _fewest_cases(audited, failed), random)
        drawn = replace(drawn, fitting=_fitting(graph, given, settings), judging=LabelWeights.of(found.weighing))
        if untried := _obstacle(drawn):
            return findings, Trials(untried)

        weights = error_weights(graph, drawn.given, drawn.sizes, audited.classes, failed)
        lift = partial(_outcomes, drawn=drawn.for_a_lift(random), audited=audited, cache={})
        plans = _plans(findings, audited)
        by_group = list(dict.fromkeys(attempt for plan in plans for attempt in plan if attempt != _LIFT))
        # A lift spends its time on the edges, outside the interpreter, so the others run beside it.
        with ThreadPoolExecutor(1) as beside:
            others = beside.map(partial(_outcomes, drawn=drawn, audited=audited), by_group)
            outcomes = {_LIFT: lift(_LIFT)} | dict(zip(by_group, others, strict=True))

        def tried(finding: FindingFigures, plan: Sequence[Attempt]) -> FindingFigures:
            fitted = {attempt: each for attempt in plan if (each := outcomes[attempt])}
            trials = judged(_quoted(finding, found), fitted, weights, audited.positive) if fitted else []
            # Only a lift can clear a gap by homophily.
            can_rule_out = drawn.effective_labels >= _LABELS_TO_RULE_OUT
            can_rule_out &= graph.unused_times is None or not is_hindsight(finding)
            trials = [each for each in trials if each.helps or can_rule_out]
            return structs.replace(finding, trials=tuple(trials), avoidable=avoidable(trials))

        findings = list(map(tried, findings, plans))
        # Guarding the bins of homophily can forbid the very evidence that a group lacks.
        if outcomes[_LIFT] and (unhelped := [place for place, each in enumerate(findings) if _is_unhelped(each)]):
            outcomes[_FREER_LIFT] = lift(_FREER_LIFT)
            for place in unhelped:
                findings[place] = tried(findings[place], [*plans[place], _FREER_LIFT])
    if drawn.effective_labels < _LABELS_TO_RULE_OUT and not any(finding.trials for finding in findings):
        return findings, Trials("no_labels_to_fit")
    by_class = dict(zip(audited.classes, weights.by_class.tolist(), strict=True))
    return findings, Trials(None, drawn.fitted_on, len(drawn.judges), by_class, graph.unused_times or UNSET)


def _is_known_root(finding: FindingFigures) -> bool:
    """Whether it is on a rate, restates no other, and its groups are known when a decision is made."""
    return finding.contrast.measure in MEASURES and finding.folded_under is None and not is_hindsight(finding)


def _is_unhelped(finding: FindingFigures) -> bool:
    return _is_known_root(finding) and not finding.minor and not is_fixable(finding)


def _fewest_cases(audited: Audited[Any], failed: Sequence[Array]) -> int:
    """The labelled audited nodes of the smallest failed group, or of the rarer of two classes."""
    by_class = audited.graph.nodes.counts(audited.is_audited, audited.labels)[:-1]
    is_judge = audited.is_audited & (audited.labels.codes >= 0)
    return int(
        min([by_class.min() if len(by_class) == 2 else by_class.sum(), *(is_judge[each].sum() for each in failed)])
    )


def _fitting(graph: Graph, given: Predictions, settings: AuditSettings) -> LabelWeights:
    """Faulty weights outside the audited nodes are no reason to refuse the audit."""
    try:
        return label_weights(graph, given, settings)
    except InputError:
        return LabelWeights(doubt="weights_do_not_fit")


def _obstacle(drawn: Sample) -> Untried | None:
    if len(drawn.judges) < FEWEST_LABELS:
        return "no_labels_to_judge"
    if drawn.fitted_on < FEWEST_LABELS:
        return "no_labels_to_fit"
    if drawn.fitting.doubt or drawn.judging.doubt:
        return "labels_in_doubt"
    try:
        require_decisions_by_score(drawn.given)
    except InputError:
        return "decisions_not_by_score"
    return None


def _plans(findings: Sequence[FindingFigures], audited: Audited[Any]) -> list[list[Attempt]]:
    """The attempts for each finding. Only the first few ways of dividing the nodes get a fix of their own."""
    of_rates = [each for each in findings if each.contrast.measure in MEASURES]
    of_rates.sort(key=lambda each: (bool(each.minor), each.folded_under is not None))
    wanted = [_axes_to_treat(each, audited.graph.settings) for each in of_rates]
    divisions = list(dict.fromkeys(filter(None, wanted)))[:_MOST_DIVISIONS]

    def attempts(finding: FindingFigures) -> Iterator[Attempt]:
        axes = _axes_to_treat(finding, audited.graph.settings)
        if axes in divisions:
            yield Attempt("calibrate", axes)
        yield _LIFT
        if axes in divisions and finding.folded_under is None and not finding.minor:
            yield Attempt("even-out", axes, _aim(finding, audited))

    return [list(attempts(each)) if each.contrast.measure in MEASURES else [] for each in findings]


def _axes_to_treat(finding: FindingFigures, settings: AuditSettings) -> tuple[str, ...]:
    """Those that a rule can decide by. The axis that explains a gap comes before its own."""
    has_own_groups = settings.cuts is not None or settings.tails != GroupingOptions.tails.default
    for axis in filter(None, (finding.explained_by, finding.axis)):
        if column_of(axis) == "degree":
            return ("degree" if has_own_groups else "degree_quantiles",)
        if is_of_edge_view(axis) and not is_homophily(axis):
            return (axis,)
        if attribute_of(axis) is not None or axis.startswith("control:"):
            column = f"attribute:{axis.partition(':')[2]}"
            return ("degree", column) if finding.within == "degree" and finding.folded_under is None else (column,)
    return ()


def _aim(finding: FindingFigures, audited: Audited[Any]) -> Gap:
    contrast, decisions = finding.contrast, audited.model.decisions
    if contrast.measure == SELECTION_RATE.name:
        return "parity"
    named = choose_positive(audited.classes, decisions.positive) if decisions and audited.positive is not None else None
    return "false-positive" if contrast.is_of_false_alarms(named) else "opportunity"


def _outcomes(
    attempt: Attempt, drawn: Sample, audited: Audited[Any], cache: dict[str, Any] | None = None
) -> Outcomes | None:
    """None where `repair` would refuse the fix, as a lift without edges."""
    request = Request(
        fixes=(attempt.fix,),
        axes=attempt.axes,
        settings=audited.graph.settings,
        options={"gap": attempt.aim, "guard": attempt.guard},
        cache=cache,
        most_nodes=_MOST_NODES,
        weighed=drawn.weighed,
    )
    try:
        run = fit_rule(checked(request), drawn.graph, drawn.given)
    except InputError:
        return None
    rows, labels, before = drawn.judges, audited.labels.codes, audited.predicted.codes
    after, others = drawn.decisions(run).recoded(audited.classes).codes, drawn.audited
    unjudged = others[(labels[others] < 0) & (before[others] != after[others])]
    # Where the table is itself a sample, the nodes that it left out cannot be counted.
    stand_for = drawn.thinning[unjudged] if drawn.judging.of_rows is None else None
    return Outcomes(rows, labels[rows], before[rows], after[rows], drawn.sizes[rows], unjudged, stand_for)


def _quoted(finding: FindingFigures, found: Found) -> Quoted:
    def members(axis: str, group: str) -> Array:
        return np.asarray(found.axes[axis].key.codes == found.axes[axis].groups.index(group))

    contrast, settings = finding.contrast, found.audited.graph.settings
    among = True if finding.within is UNSET or finding.group is UNSET else members(finding.within, finding.group)
    return Quoted(
        lower=among & members(finding.axis, contrast.lower.group),
        higher=among & members(finding.axis, contrast.higher.group),
        unlike_neighbours=found.axes["homophily"].key.codes < settings.bins // 2,
        measure=contrast.measure,
        column=0 if contrast.name is None else found.audited.classes.index(contrast.name),
        design_effect=found.design_effects[finding.axis] if settings.allows_for_links else 1,
        looks=max(sum(map(_is_known_root, found.findings)), 1) if finding.folded_under is None else len(found.findings),
    )
