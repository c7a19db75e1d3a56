"""A repair's account with its sentences."""

import math
from collections.abc import Iterator
from typing import Literal

from msgspec import UNSET, structs

from evenhop.fixes.account import Account
from evenhop.fixes.applied import Applied
from evenhop.fixes.groups import cautions, group_names
from evenhop.fixes.rule import Run
from evenhop.fixes.sql import MAX_SQL_CLASSES
from evenhop.measures.axes import is_homophily
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.repair import GroupThreshold
from evenhop.report.wording.audit import audit_in_words
from evenhop.report.wording.comparison import comparison_in_words
from evenhop.report.wording.phrases import plural
from evenhop.support.options import ColumnOptions, RepairOptions


def repair_in_words(account: Account) -> tuple[AuditRecord, list[str]]:
    """The audit after the repair, which holds the rest of the account under `repair`; and the rule's own warnings."""
    applied = account.applied
    rule, trade_off, graph = applied.rule, applied.run.trade_off if applied.run else None, applied.graph
    repair = RepairRecord(
        rule=structs.replace(rule, fixes=[fix.for_audit() for fix in rule.fixes]).to_dict(),
        by_construction=trade_off is not None and trade_off.by_construction,
        before=audit_in_words(account.before, graph, applied.before),
        changes=account.changes,
        changes_by_axis=account.changes_by_axis,
        frontier=account.frontier,
        cross_validation=trade_off.cross_validation if trade_off else None,
        notes=list(dict.fromkeys(_notes(account))),
        comparison=comparison_in_words(account.comparison),
        thresholds=_thresholds(applied) or UNSET,
    )
    after = audit_in_words(account.after, graph, applied.after)
    doubts = list(_warnings(account))
    notes = [note for note in after.notes if note not in doubts]
    return structs.replace(after, repair=repair, warnings=[*doubts, *after.warnings], notes=notes), doubts


def _warnings(account: Account) -> Iterator[str]:
    applied, fixes = account.applied, account.applied.rule.fixes
    for fix in fixes:
        yield from fix.warnings()
    yield from (note for note in applied.after.notes if note not in applied.before.notes)
    yield from account.drift
    for name in (fix.name() for fix in fixes[:-1] if fix.keeps_scores):
        yield (
            f"A fix after {name} starts again from the scores, and may undo it. Put {name} last in {RepairOptions.fix}."
        )


def _thresholds(applied: Applied) -> list[GroupThreshold]:
    def shown(least: float) -> float | Literal["all", "none"]:
        if math.isfinite(least):
            return least
        return "all" if least < 0 else "none"

    if applied.thresholds is None:
        return []
    values = map(shown, applied.thresholds.values.tolist())
    return [GroupThreshold(*each) for each in zip(group_names(applied.rule.axes), values, strict=True)]


def _reads_labels(run: Run) -> bool:
    return bool(run.fits) or run.rule.formula() is None or any(is_homophily(axis.name) for axis in run.rule.axes)


def _notes(account: Account) -> Iterator[str]:
    applied, run, rule = account.applied, account.applied.run, account.applied.rule
    if any(fix.decides_by_group for fix in rule.fixes):
        yield from cautions(rule.axes, evens_out=rule.aim is not None)
    for place, fix in enumerate(rule.fixes):
        if run and run.fits:
            yield from run.fits[place].notes
        yield from fix.notes(applied.before)
    if run and run.stage.graph.label_times is run.stage.graph.node_times is not None and _reads_labels(run):
        yield (
            "Each label counts as known from just after its node's own time. If labels took longer to come, these "
            f"figures are too good: say when each came with {ColumnOptions.label_time_column}."
        )
    if applied.positive is not None and applied.before.positive is None:
        yield f"In predictions.csv, decision_score is higher for {applied.before.classes[applied.positive]!r}."
    if account.sql is None and rule.formula() is not None:
        yield f"There is no rule.sql for a rule by homophily, or for more than {MAX_SQL_CLASSES} classes."
    if applied.thresholds is not None and applied.thresholds.misses:
        yield (
            f"The thresholds and rule.sql decide {plural(applied.thresholds.misses, 'node')} otherwise, whose scores "
            "lie exactly on a threshold."
        )
