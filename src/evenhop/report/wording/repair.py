"""A repair's account with its sentences."""

import math
from collections.abc import Iterator
from typing import Literal

import msgspec
from msgspec import UNSET

from evenhop.fixes.account import Account
from evenhop.fixes.fitting import RuleFitter
from evenhop.fixes.groups import group_names
from evenhop.fixes.lift.step import SHIFTED_SINCE
from evenhop.fixes.rule import Rule
from evenhop.fixes.sql import MAX_SQL_CLASSES
from evenhop.records.audit import AuditRecord, Repair
from evenhop.records.remedy import CalibrateRecord, RemedyRecord
from evenhop.records.repair import CrossValidation, GroupThreshold, RuleWithSummary
from evenhop.report.wording.audit import audit_in_words
from evenhop.report.wording.comparison import comparison_in_words
from evenhop.report.wording.lift import lift_notes, lift_warnings
from evenhop.report.wording.phrases import percent, plural, points
from evenhop.report.wording.rule_cautions import cautions

_NOTABLE_MISS = 0.01
_FITTED_ON = {
    "training": (
        "Too few validation nodes have a label and a score, so training nodes stood in for them. A model "
        "is too confident on those, so the fix may trust it too much. Mark some nodes that it has not seen as `val`."
    ),
    "cross-fitting": (
        "There is no split, so each node's new score comes from a fit that never saw its label. The saved rule learnt "
        "from all the labels, and may decide some of these nodes otherwise."
    ),
}


def repair_in_words(account: Account) -> AuditRecord:
    """The audit after the repair, which holds the rest of the account under `repair`."""
    run, graph = account.run, account.graph
    repair = Repair(
        rule=msgspec.convert(run.remedy.to_dict(whole=False), RuleWithSummary | RemedyRecord),
        by_construction=run.fitter is not None and run.fitter.fit_on == "decided",
        before=audit_in_words(account.before, graph, account.given),
        changes=account.changes,
        frontier=account.frontier,
        cross_validation=account.cross_validation,
        notes=list(_notes(account)),
        comparison=comparison_in_words(account.comparison),
        thresholds=_thresholds(account) or UNSET,
    )
    after = audit_in_words(account.after, graph, account.decided.predictions, is_lifted=run.remedy.lift is not None)
    doubts = repair_warnings(account)
    return msgspec.structs.replace(
        after, repair=repair, warnings=[*doubts, *(after.warnings or ())], notes=[*doubts, *after.notes]
    )


def repair_warnings(account: Account) -> list[str]:
    run, remedy = account.run, account.run.remedy
    found = [] if remedy.lift is None else list(lift_warnings(remedy.lift))
    found += [note for note in account.decided.predictions.notes if note == SHIFTED_SINCE]
    for drift in account.drifts:
        then, now = percent(drift.fitted), percent(drift.now)
        change = (
            f"{now} of their neighbours have a label that the lift may read, against {then}"
            if drift.group is None
            else f"the group {drift.group.replace('degree_quantiles', 'degree')} is {now} of them, against {then}"
        )
        found.append(f"These nodes have drifted from those that the rule was fitted on: {change} then. Fit it again.")
    if remedy.even_out is not None and remedy.steps[-1] is not remedy.even_out:
        found.append("A fix after even-out starts again from the scores, and may undo it. Put even-out last in --fix.")
    has_learnt = remedy.lift is not None and remedy.lift.blend is not None
    if has_learnt and not run.is_fitted_here and run.stage.graph.split is None and account.after.accuracy is not None:
        found.append(
            "If the lift learnt from these nodes' labels, its figures here are too good. Mark new nodes `test`."
        )
    return found


def _thresholds(account: Account) -> list[GroupThreshold]:
    def shown(least: float) -> float | Literal["all", "none"]:
        if math.isfinite(least):
            return least
        return "all" if least < 0 else "none"

    if account.thresholds is None:
        return []
    values = map(shown, account.thresholds.values.tolist())
    return [GroupThreshold(*each) for each in zip(group_names(account.run.remedy.axes), values, strict=True)]


def _notes(account: Account) -> Iterator[str]:
    run, remedy = account.run, account.run.remedy
    if remedy.decides_by_group:
        yield from cautions(remedy.axes, evens_out=remedy.even_out is not None)
    if run.fitted_on in _FITTED_ON:
        yield _FITTED_ON[run.fitted_on]
    for step in remedy.steps:
        if isinstance(step, CalibrateRecord):
            yield from _calibrate_notes(step, has_queue=account.given.has_queue)
        elif not isinstance(step, Rule):
            yield from lift_notes(step)
        elif run.fitter is not None and account.cross_validation is not None:
            yield from _even_out_notes(step, run.fitter, account.cross_validation)
    yield from _deployment_notes(account)


def _calibrate_notes(step: CalibrateRecord, *, has_queue: bool) -> Iterator[str]:
    if not step.groups_differ:
        yield (
            f"In cross-validation on {step.validation_nodes:,} nodes, one calibration for all did better than one for "
            "each group, so the groups are treated alike."
        )
    if step.threshold is not None and not has_queue:
        yield (
            "The model leans towards the rare class, so the number of nodes in each class is kept, by a threshold of "
            f"{step.threshold:.3g} on the new score."
        )


def _even_out_notes(rule: Rule, fitter: RuleFitter, validation: CrossValidation) -> Iterator[str]:
    if fitter.fit_on == "decided":
        yield (
            "The rule was fitted on the very nodes it decides, so a small gap is true by construction, as it would be "
            "for random scores. It is no evidence about new nodes."
        )
    if fitter.fits_noise and validation.before is not None and validation.after is not None:
        yield (
            f"Even-out changes nothing: in cross-validation a rule did not help ({points(validation.before)} before, "
            f"{points(validation.after)} after). Mark more nodes `val`, or give a --tolerance to have one all the same."
        )
        return
    if rule.adjustments is fitter.problem.unchanged:
        yield "The gap on the fitting nodes was already within the tolerance, so even-out changes nothing."
    elif validation.after is None or validation.before is None:
        yield "The rule could not be cross-validated: too few of the fitting nodes have a label that it may use."
    elif validation.after >= validation.before:
        yield (
            f"Warning: in cross-validation the rule did not help ({points(validation.before)} before, "
            f"{points(validation.after)} after). It may be fitting noise."
        )
    miss = fitter.shortfall(rule)
    if miss > _NOTABLE_MISS:
        cause = "Scores are tied, or groups are small."
        if rule.gap == "opportunity":
            cause = "The scores tell some groups' classes apart better, and the rule adds no random errors."
        yield f"The rule stops {points(miss)} short of its tolerance. {cause}"
    if fitter.small_groups:
        yield f"Groups too small to fit, which the rule does not even out: {fitter.small_groups}."
    if fitter.moved_to_keep_count:
        yield "To flag about as many of the audited nodes as before, the thresholds were moved by those nodes' scores."
    yield from fitter.notes


def _deployment_notes(account: Account) -> Iterator[str]:
    run = account.run
    if run.stage.positive is not None and account.given.positive is None:
        yield f"In predictions.csv, decision_score is higher for {account.given.classes[run.stage.positive]!r}."
    if account.sql is None and run.remedy.lift is None:
        yield f"There is no rule.sql for a rule by homophily, or for more than {MAX_SQL_CLASSES} classes."
    if account.thresholds is not None and account.thresholds.misses:
        yield (
            f"The thresholds and rule.sql decide {plural(account.thresholds.misses, 'node')} otherwise, whose scores "
            "lie exactly on a threshold."
        )
