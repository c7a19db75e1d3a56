"""Figures, groups and measures as words."""

from collections.abc import Sequence

from evenhop.measures.axes import ITEM_DEGREE, STRENGTH, TENURE, attribute_of, kind_of
from evenhop.measures.settings import Population
from evenhop.records.gates import EACH_GROUP, WORST
from evenhop.records.groups import SMALL_GROUPS
from evenhop.records.measures import RATES, Measures, describe_gap, gaps_in
from evenhop.support.percentages import in_points as in_points
from evenhop.support.percentages import percent as percent
from evenhop.support.percentages import points as points

_AXES = {"degree_quantiles": "degree quantile", "homophily": "local homophily", ITEM_DEGREE: "item degree"}
_SIDES = {"in": "incoming ", "out": "outgoing "}
_OVER_CLASSES = {None: "", "mean": ", averaged over classes", "max": " of any class"}
_OVER_CLASSES_IN_SHORT = {None: "", "mean": " (class mean)", "max": " (worst class)"}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def other_findings(count: int) -> str:
    return f"There {'is' if count == 1 else 'are'} {plural(count, 'other finding')}."


def joined(parts: Sequence[str], last: str = "and") -> str:
    """Such as "a, b and c"."""
    return parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} {last} {parts[-1]}"


def axis_title(axis: str) -> str:
    if (kind := kind_of(axis)) is not None:
        return f"{axis_title(axis.partition(':')[0])} over {kind!r} edges"
    return attribute_of(axis) or _AXES.get(axis, axis.removeprefix("control:"))


def measure_title(name: str, measures: Measures = RATES) -> str:
    return measures[name].title if name in measures else name.replace("_", " ")


def gap_title(name: str, measures: Measures = RATES) -> str:
    """A gap's name within a sentence, such as "gap in recall, averaged over classes"."""
    gap = describe_gap(name, measures)
    return f"{'ratio' if gap.is_ratio else 'gap'} in {measures[gap.measure].title}{_OVER_CLASSES[gap.over_classes]}"


def gap_label(name: str, measures: Measures = RATES) -> str:
    """A gap's name that is short enough for a column or an axis, such as "Recall gap (class mean)"."""
    if name not in gaps_in(measures):
        return capitalised(measure_title(name))
    gap = describe_gap(name, measures)
    over = _OVER_CLASSES_IN_SHORT[gap.over_classes]
    return f"{capitalised(measures[gap.measure].title)} {'ratio' if gap.is_ratio else 'gap'}{over}"


def figure_title(name: str, measures: Measures = RATES) -> str:
    """The plain name of a figure that is spelt as in gates and claims: AXIS.GAP, or one without an axis."""
    axis, _, last = name.rpartition(".")
    if name in measures:
        return measures[name].title
    if axis == EACH_GROUP:
        return f"{measure_title(last, measures)} of each group"
    if last in gaps_in(measures):
        return f"{gap_title(last, measures)}, by {axis_title(axis)}" if axis else gap_title(last, measures)
    if axis and last.startswith(WORST):
        return f"{measure_title(last.removeprefix(WORST), measures)} of the worst group, by {axis_title(axis)}"
    return measure_title(name)


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def members(axis: str, group: str, hops: float = 1, direction: str = "both") -> str:
    """Any group's nodes or items in words, such as "nodes with at most 5 neighbours"."""
    if group == SMALL_GROUPS:
        return "the small groups together"
    if axis == "homophily" and group == "undefined":
        return "nodes with too few labelled neighbours to have a local homophily"
    if group in ("undefined", "missing"):
        return f"nodes whose {axis_title(axis)} is {group}"
    return f"{'items' if axis == 'item_degree' else 'nodes'} with {group_phrase(axis, group, hops, direction)}"


def population_sentence(population: Population | None) -> str:
    if population == "this-graph":
        return "The intervals are for the nodes of this graph."
    return "The intervals are for other graphs like this one."


def group_phrase(axis: str, group: str, hops: float = 1, direction: str = "both") -> str:
    """A group in words that complete "nodes with …", such as "at most 5 neighbours"."""
    if (attribute := attribute_of(axis)) is not None:
        return f"{attribute} {group}" if group[:1] in "≤>" else f"{attribute} = {group}"
    if (kind := kind_of(axis)) is not None:
        return f"{group_phrase(axis.partition(':')[0], group, 1, direction)} over {kind!r} edges"
    if axis in ("homophily", TENURE):
        return f"{axis_title(axis)} {group}"
    if axis == ITEM_DEGREE:
        return group_phrase("degree", group).replace("neighbour", "training edge")
    if axis == STRENGTH:
        return f"{_SIDES.get(direction, '')}strength {group}"
    side = _SIDES.get(direction, "")
    amount = "no" if group == "≤ 0" else group.replace("≤", "at most").replace(">", "over")
    ending = "" if group in ("1", "≤ 1", "> 1") else "s"
    return f"{amount} {side}neighbour{ending}" if hops == 1 else f"{amount} {side}walk{ending} of {hops} steps"
