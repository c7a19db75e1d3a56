"""How each gate came out, as a sentence."""

from collections.abc import Callable

from evenhop.audits.gates import names_coverage
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import ComparisonFigures
from evenhop.records.gates import EACH_GROUP, GateFigures, GateOutcome, overshoot
from evenhop.records.groups import Coverage
from evenhop.records.record import extended
from evenhop.report.wording.privacy import if_small

Members = Callable[[str, str], str]
"""From an axis and one of its groups, to that group's nodes in words."""
REASONS = {
    "positives_left_out": "the groups have too few labels of the positive class to judge it",
    "too_few_positives": "there are too few labels of the positive class to rule out a figure far past that",
    "too_few_nodes": "it rests on too few nodes to rule out a figure far past that",
    "labels_not_random": "it cannot be judged: the labels do not stand for all the audited nodes",
}


def limit_in_words(gate: GateFigures, members: Members, audit: AuditFigures) -> GateOutcome:
    if withheld := _withheld(gate, audit):
        return extended(gate, GateOutcome, text=f"{gate.gap} must not be {gate.fails} {gate.limit:g}. {withheld}")
    if gate.compared is None:
        way_out = "Predict them, mark the test nodes in a split, or accept it with a floor on coverage."
        outcome = _why_not(gate, members, "it is undefined.", way_out)
    else:
        bound = "lower bound" if gate.fails == "above" else "upper bound"
        what = "value" if gate.on == "value" or names_coverage(gate.gap) else bound
        outcome = f"its {what} is {gate.compared:.4f}{_for_whom(gate, members)}."
    text = f"{gate.gap} must not be {gate.fails} {gate.limit:g}, and {outcome}"
    if _may_be_past(gate):
        text += f" It may still be as {'high' if gate.fails == 'above' else 'low'} as {gate.worst_case:.4f}."
    return extended(gate, GateOutcome, text=text)


def allowance_in_words(gate: GateFigures, members: Members, comparison: ComparisonFigures) -> GateOutcome:
    demand = f"{gate.gap} must not be worse by more than {gate.limit:g}"
    if withheld := _withheld(gate, comparison):
        return extended(gate, GateOutcome, text=f"{demand}. {withheld}")
    is_of_value = gate.on == "value" or names_coverage(gate.gap)
    if gate.compared is None:
        way_out = "Have both models predict them, mark the test nodes in a split, or accept it with a gate on coverage."
        outcome = _why_not(gate, members, "it is undefined for one of the models.", way_out)
    elif gate.compared > 0:
        outcome = f"it is worse by {'' if is_of_value else 'at least '}{gate.compared:.4f}{_for_whom(gate, members)}."
    elif gate.gap.casefold().startswith(f"{EACH_GROUP}.") and not names_coverage(gate.gap):
        outcome = "no group is worse by more than chance explains."
    else:
        outcome = "it is no worse." if is_of_value else "it is not shown to be worse."
    text = f"{demand}, and {outcome}"
    if _may_be_past(gate):
        text += f" It may still be worse by {gate.worst_case:.4f}."
    return extended(gate, GateOutcome, text=text)


def _withheld(gate: GateFigures, result: AuditFigures | ComparisonFigures) -> str:
    small = gate.compared is not None and not gate.coverage and if_small(result, gate.axis, gate.group)
    return f"It is decided by {small}, whose figure is only in the JSON." if small else ""


def _why_not(gate: GateFigures, members: Members, if_undefined: str, if_lacking: str) -> str:
    if gate.reason == "missing_predictions" and gate.coverage:
        return f"it cannot be judged: {_lacking(gate.coverage, members)}. {if_lacking}"
    return f"{REASONS[gate.reason]}." if gate.reason and gate.reason in REASONS else if_undefined


def _for_whom(gate: GateFigures, members: Members) -> str:
    if gate.coverage:
        return f": {_lacking(gate.coverage, members)}"
    return f", for {members(gate.axis, gate.group)}" if gate.axis and gate.group else ""


def _lacking(coverage: Coverage, members: Members) -> str:
    who = "nodes" if coverage.axis is None else members(coverage.axis, coverage.group or "")
    of_class = "" if coverage.label is None else f"{coverage.label!r} cases among "
    return f"no test prediction was given for {coverage.due - coverage.predicted:,} of {coverage.due:,} {of_class}{who}"


def _may_be_past(gate: GateFigures) -> bool:
    """Whether a pass leaves room for a failure."""
    return gate.passed and gate.worst_case is not None and overshoot(gate.worst_case, gate.limit, gate.fails) > 0
