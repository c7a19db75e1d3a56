"""What the fixes did when they were tried, and why they could not be."""

from collections.abc import Iterator

from msgspec import UNSET

from evenhop.fixes.fitting import may_read_the_future
from evenhop.measures.axes import attribute_of
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import FindingFigures
from evenhop.records.trials import Fall, Trial, Untried
from evenhop.report.wording.phrases import axis_title, in_points, joined, points
from evenhop.support.options import ColumnOptions, DecisionOptions, EngineOptions, RepairOptions, VerdictOptions

_UNTRIED: dict[Untried, str] = {
    "skipped": f"An audit tries them, unless it is given {VerdictOptions.no_trials}.",
    "other_task": "The fixes are for a classifier's decisions.",
    "needs_memory": f"That needs {EngineOptions.engine('memory')} with room for twice the graph, or else a part of it.",
    "against_the_rest": f"That needs an audit of all the classes, without {DecisionOptions.positive}.",
    "no_scores": (
        f"That needs the model's scores: a column `score_<class>` for each class, or {ColumnOptions.score_column}."
    ),
    "decisions_not_by_score": f"The decisions do not follow from the scores: give their {DecisionOptions.threshold}.",
    "no_labels_to_fit": "That needs the scores of a few hundred labelled nodes that are marked `val`.",
    "no_labels_to_judge": "That needs labels on more of the audited nodes.",
    "labels_in_doubt": (
        "That needs labels that stand for all the audited and validation nodes. `evenhop sample` draws among both with "
        f"{ColumnOptions.split_column('none')}."
    ),
}
_HINDSIGHT = "Even the best possible model has such a gap"
_PAST = {"calibrate": "recalibrating", "lift": "adding the graph's unused evidence"}


def untried(audit: AuditFigures, finding: FindingFigures) -> str:
    reason = audit.trials.untried
    if finding.cause is None or reason == "no_finding":
        why = _UNTRIED["other_task"]
    elif reason is not None:
        why = _UNTRIED[reason]
    elif audit.trials.unused_times is not UNSET:
        why = may_read_the_future(audit.trials.unused_times)
    elif finding.trials:
        why = "The others had too few labels to learn from."
    else:
        why = f"These groups lack labels, or a repair refuses them: {RepairOptions.fix('lift')} would say why."
    return f"No fix{' but a trade' * bool(finding.trials)} was tried, so none is promised. {why}"


def nothing_helped(finding: FindingFigures) -> str:
    assert finding.avoidable is not None
    tried = [each for each in finding.trials if each.aim is None]
    fixes = joined(names := list(dict.fromkeys(_PAST[each.fix] for each in tried)))
    if any(each.group.low > 0 for each in tried):
        return f"No fix helped without a loss: {fixes} lowered these nodes' errors only by raising those of all nodes."
    gain = f"would lower these nodes' weighted errors by {points(finding.avoidable.high)} at most"
    were = "were" if len(names) > 1 else "was"
    text = f"No fix helped: {fixes} {were} tried, and {gain if finding.avoidable.high else 'gained them nothing'}."
    best = max(tried, key=lambda each: each.overall.low)
    if best.overall.low > 0:
        text += f" Over all nodes, {RepairOptions.fix(best.fix)} did lower errors, by {points(best.overall.value)}."
    return text


def offer(trial: Trial) -> str:
    """A fix with its measured gain and its price."""
    by = joined([axis_title(axis) for axis in trial.axes]) if trial.axes else ""
    gap = f"the gap {_moved(trial.gap, 'narrowed', 'widened')}"
    if trial.aim is None:
        action = f"Recalibrate the scores by {by}" if by else "Add the evidence that the model left unused, with a lift"
        sentences = [
            f"{action}. In a trial, these nodes' weighted errors {_with_range(trial.group, 'fell')}, and {gap}."
        ]
    else:
        action = f"As a trade, even out the groups by {by}"
        sentences = [f"{action}. In a trial, the gap {_with_range(trial.gap, 'narrowed')}."]
    sentences.append(f"Over all nodes, weighted errors {_moved(trial.overall)}.")
    if price := list(_price(trial)):
        sentences.append(f"The price: {joined(price)}.")
    if attributes := [name for axis in trial.axes if (name := attribute_of(axis))]:
        sentences.append(f"It uses {joined(attributes)} in each decision, which is unlawful in some fields.")
    return " ".join(sentences)


def _price(trial: Trial) -> Iterator[str]:
    """What surely got worse."""
    figures = {
        "the other group's errors": trial.other_group,
        "the errors of nodes that are unlike their neighbours": trial.unlike_neighbours,
        "the share of all positives that are missed": trial.missed,
        "the overall false-alarm rate": trial.false_alarms,
    }
    return (f"{title} {_moved(fall)}" for title, fall in figures.items() if fall is not None and fall.high < 0)


def why_set_aside(audit: AuditFigures, finding: FindingFigures) -> str:
    """Of a wide gap by homophily that does not count. Empty for any other finding."""
    if finding.minor is None:
        return f"{_HINDSIGHT}, so only a fix can show a fault. {untried(audit, finding)}"
    is_wide = finding.high >= audit.settings.tolerance and finding.avoidable is not None
    return f"{_HINDSIGHT}, and no fix helped." if finding.minor and is_wide else ""


def _moved(fall: Fall, down: str = "fell", up: str = "rose") -> str:
    if abs(fall.value) < 5e-5:
        return "did not change"
    return f"{down if fall.value > 0 else up} by {points(abs(fall.value))}"


def _with_range(fall: Fall, down: str) -> str:
    return f"{down} by {points(fall.value)} (very likely {in_points(fall.low)} to {in_points(fall.high)})"
