"""A slice as a sentence."""

from evenhop.graph.groups import range_name
from evenhop.measures.measure import ACCURACY
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import Condition, SliceFigures
from evenhop.report.wording.findings import out_of, quoted_rates
from evenhop.report.wording.phrases import axis_title, group_phrase, in_points, joined, percent, points


def slice_text(audit: AuditFigures, found: SliceFigures) -> str:
    inside, outside = quoted_rates(audit, found.contrast)
    what = "is right for" if found.contrast.measure == ACCURACY.name else "recognises"
    of_what = "them" if found.contrast.measure == ACCURACY.name else f"those labelled {found.contrast.name!r}"
    rate = f"{what} {percent(inside.value)} of {of_what}"
    if found.contrast.is_of_false_alarms(audit.positive):
        rate = f"has a false-alarm rate of {percent(inside.value)} on {of_what}"
    who = joined([_condition(audit, each) for each in found.conditions])
    return (
        f"Nodes with {who} ({found.nodes:,} nodes). The model "
        f"{rate} ({out_of(audit, inside)} that were kept for this "
        f"check), against {percent(outside.value)} elsewhere. The gap is {points(found.value)}, and very likely "
        f"between {in_points(found.low)} and {in_points(found.high)}."
    )


def _condition(audit: AuditFigures, condition: Condition) -> str:
    title = axis_title(condition.column)
    if condition.values is not None:
        return f"{title} = {joined(condition.values, 'or')}"
    if condition.column == "degree":
        amount = range_name(condition.above, condition.at_most, whole=True)
        return group_phrase("degree", amount, audit.settings.hops, audit.settings.degree)
    over, under = ("at least", "under") if condition.column == "homophily" else ("over", "at most")
    bounds = []
    if condition.above is not None:
        bounds.append(f"{over} {condition.above:.6g}")
    if condition.at_most is not None:
        bounds.append(f"{under} {condition.at_most:.6g}")
    return f"{title} {joined(bounds)}"
