"""A comparison's figures with their sentences."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from msgspec import structs

from evenhop.audits.harm import (
    GroupChange,
    PossibleLoss,
    groups_known_in_advance,
    is_minor,
    largest_harm,
    possible_losses,
)
from evenhop.measures.axes import is_homophily
from evenhop.measures.measure import BALANCED_ACCURACY
from evenhop.records.comparison import Change, ComparisonFigures, ComparisonRecord
from evenhop.records.measures import describe_gap, gaps_in, means_in
from evenhop.records.record import extended
from evenhop.report.wording.gates import allowance_in_words
from evenhop.report.wording.labelling import labelling_sentence, labelling_warnings
from evenhop.report.wording.phrases import (
    axis_title,
    capitalised,
    gap_title,
    joined,
    members,
    percent,
    plural,
    population_sentence,
)
from evenhop.report.wording.privacy import if_small
from evenhop.report.wording.units import Unit
from evenhop.support.options import GroupingOptions

_OPENINGS = {
    "better": "{new} are better{than_old}, and nothing is shown to be worse.",
    "worse": "{new} are worse{than_old}, and nothing is shown to be better.",
    "mixed": "{new} are better{than_old} in some ways and worse in others.",
    "unchanged": "{new} are not shown to be better or worse{than_old}.",
}
_NO_DIRECTION = "A measured column has no better direction, so only its gaps count as better or worse."
_HEADLINES = ("recall", "precision", "accuracy", "balanced_accuracy", "auc")
_QUOTED_GAPS = ("accuracy", "opportunity_max", "parity_max", "precision", "auc")


class WordedChange(NamedTuple):
    """A change that is beyond chance, with its sentence."""

    change: Change
    text: str
    about: Literal["all", "group", "gap"]
    measure: str
    axis: str | None
    is_minor: bool

    @property
    def subject(self) -> str:
        """What changed, such as "Overall recall"."""
        return self.text.rpartition(" went from ")[0]

    @property
    def brief(self) -> str:
        """The sentence without its interval."""
        return f"{self.text.rpartition(' (')[0]}."


def overall_changes(comparison: ComparisonFigures) -> dict[str, Change]:
    return {name: change for name, change in comparison.differences.items() if change and name in comparison.measures}


def comparison_in_words(
    comparison: ComparisonFigures, warnings: Sequence[str] = (), notes: Sequence[str] = ()
) -> ComparisonRecord:
    """`warnings` and `notes` are what was remarked when the inputs were read."""
    return extended(
        comparison,
        ComparisonRecord,
        verdict=_verdict(comparison),
        gates=[allowance_in_words(gate, partial(_members, comparison), comparison) for gate in comparison.gates],
        warnings=[*warnings, *_warnings(comparison)],
        notes=[*_notes(comparison), *notes],
    )


def with_tolerance(comparison: ComparisonRecord, tolerance: float) -> ComparisonRecord:
    tolerant = structs.replace(comparison, tolerance=tolerance)
    return structs.replace(tolerant, verdict=_verdict(tolerant))


def shifts(comparison: ComparisonFigures) -> list[WordedChange]:
    """The changes beyond chance: harm first, and within that overall figures, then groups, then gaps.

    The largest harm to a group that is known at decision time comes before them all, and homophily's
    bins after the other groups. In each direction, the minor changes come last.
    """
    harm = largest_harm(comparison)
    found = [] if harm is None else [_of_group(comparison, harm)]
    found += [each for each in _of_overall(comparison) if each.change.shift]
    found += sorted(_group_shifts(comparison), key=lambda each: (is_homophily(each.axis), -_least_size(each)))
    found += sorted(_gap_shifts(comparison), key=_least_size, reverse=True)
    order = {"worse": 0, "better": 1}
    return sorted(dict.fromkeys(found), key=lambda each: (order.get(each.change.shift or "", 2), each.is_minor))


def _least_size(shifted: WordedChange) -> float:
    return min(abs(shifted.change.low), abs(shifted.change.high))


def _members(comparison: ComparisonFigures, axis: str, group: str) -> str:
    return members(axis, group, comparison.hops, comparison.degree)


def _of_overall(comparison: ComparisonFigures) -> list[WordedChange]:
    """With the measures that say most first."""
    changes = overall_changes(comparison)
    names = dict.fromkeys([*(name for name in _HEADLINES if name in changes), *changes])
    return [_of_level(comparison, f"overall {comparison.measures[name].title}", name, changes[name]) for name in names]


def _of_group(comparison: ComparisonFigures, found: GroupChange) -> WordedChange:
    title, small = comparison.measures[found.measure].title, if_small(comparison, found.axis, found.group)
    what = f"{title} for {small or _members(comparison, found.axis, found.group)}"
    worded = _of_level(comparison, what, found.measure, found.change, found.axis)
    way = "a lower level to a higher" if found.change.value > 0 else "a higher level to a lower"
    return worded._replace(text=f"{worded.subject} went from {way} (only the JSON has them).") if small else worded


def _group_shifts(comparison: ComparisonFigures) -> Iterator[WordedChange]:
    in_hindsight = [
        (name, group) for name, axis in comparison.axes.items() if is_homophily(name) for group in axis.groups
    ]
    for name, group in (*groups_known_in_advance(comparison), *in_hindsight):
        for measure, change in group.measures.items():
            # A group's balanced accuracy restates its recall and its false-positive rate.
            is_restated = measure == BALANCED_ACCURACY and comparison.positive is not None
            if change and change.shift and not is_restated:
                yield _of_group(comparison, GroupChange(name, group.name, measure, change))


def _gap_shifts(comparison: ComparisonFigures) -> Iterator[WordedChange]:
    measures = comparison.measures
    for name in comparison.axes:
        shifted = {
            gap: change
            for gap in gaps_in(measures)
            if (change := comparison.differences.get(f"{name}.{gap}")) and change.shift
        }
        # Most gaps restate one another, so the others are quoted only for a shift that these do not show.
        shown = {shifted[gap].shift for gap in _QUOTED_GAPS if gap in shifted}
        for gap, change in shifted.items():
            if gap in _QUOTED_GAPS or change.shift not in shown:
                about = describe_gap(gap, measures)
                unit = Unit.of(about.measure, measures)
                before, after = unit.bare(change.before), unit.gap(change.after)
                if about.is_ratio:
                    before, after = percent(change.before), percent(change.after)
                what = f"by {axis_title(name)}, the {gap_title(gap, measures)}"
                minor = is_minor(comparison, about.measure, change, is_of_gap=True)
                yield WordedChange(change, _went(what, before, after, change, unit), "gap", about.measure, name, minor)


def _of_level(
    comparison: ComparisonFigures, what: str, measure: str, change: Change, axis: str | None = None
) -> WordedChange:
    unit = Unit.of(measure, comparison.measures)
    before, after = (unit.level(rate, change.value) for rate in (change.before, change.after))
    text, minor = _went(what, before, after, change, unit), is_minor(comparison, measure, change, is_of_gap=False)
    return WordedChange(change, text, "group" if axis else "all", measure, axis, minor)


def _went(what: str, before: str, after: str, change: Change, unit: Unit) -> str:
    value, low, high = map(unit.signed, (change.value, change.low, change.high))
    return f"{capitalised(what)} went from {before} to {after} ({value}{unit.suffix}, 95% interval {low} to {high})."


def leading_changes(comparison: ComparisonFigures) -> list[WordedChange]:
    """Those that the verdict quotes: the first harm and the first gain, or else the leading measure."""
    if comparison.status == "unchanged":
        return _of_overall(comparison)[:1]
    found = shifts(comparison)
    return [first for way in ("worse", "better") for first in [each for each in found if each.change.shift == way][:1]]


def comparison_title(comparison: ComparisonFigures) -> str:
    old, new = comparison.model_names.before, comparison.model_names.after
    if old and old == new:
        old, new = f"the old {old}", f"the new {new}"
    models = f": {new or 'the new model'} against {old or 'the old model'}" if old or new else ""
    return f"Comparison on {comparison.graph}{models}"


def _opening(comparison: ComparisonFigures) -> str:
    names = comparison.model_names
    old, new = (None, None) if names.before == names.after else (names.before, names.after)
    subject = f"The new predictions ({new})" if new else "The new predictions"
    return _OPENINGS[comparison.status].format(new=subject, than_old=f" than the old ({old})" if old else "")


def _verdict(comparison: ComparisonFigures) -> str:
    sentences = [labelling_sentence(comparison.labelling, comparison.positive), _opening(comparison)]
    for each in leading_changes(comparison):
        sentences.append(f"{each.text} That is minor." if each.is_minor and each.change.shift else each.text)
    if comparison.status == "unchanged":
        sentences += could_hide(comparison)
    return " ".join([*sentences, population_sentence(comparison.population)]).strip()


def could_hide(comparison: ComparisonFigures) -> Iterator[str]:
    def where(loss: PossibleLoss) -> str:
        whom = if_small(comparison, loss.axis, loss.group.name) or _members(comparison, loss.axis, loss.group.name)
        return f"{comparison.measures[loss.measure].title} for {whom}"

    losses, limit = possible_losses(comparison), 2 * comparison.tolerance
    if not losses or (comparison.labelling and comparison.labelling.is_in_doubt):
        yield "No measure can show whether a group has lost."
        return
    are_shares = {comparison.measures[each.measure].is_share for each in losses}
    amounts = {True: f"{100 * limit:g} points", False: f"{100 * limit:g}% of a figure"}
    amount = joined([text for is_share, text in amounts.items() if is_share in are_shares], "or")
    outcome = "ruled out" if all(each.share <= limit for each in losses) else "not ruled out"
    yield f"A loss above {amount} to a group that is known at decision time is {outcome}."
    if widest := max((each for each in losses if each.most < math.inf), key=lambda each: each.share, default=None):
        size = Unit.of(widest.measure, comparison.measures).gap(widest.most)
        yield f"One of up to {size} could hide in {where(widest)}."
    if unjudged := next((each for each in losses if each.most == math.inf), None):
        yield f"There are too few cases to judge {where(unjudged)}."


def _warnings(comparison: ComparisonFigures) -> Iterator[str]:
    yield from labelling_warnings(comparison.labelling)
    if comparison.left_out:
        yield (
            f"The comparison leaves out {plural(comparison.left_out, 'node')} that only one model predicts. The old "
            f"one predicts {comparison.audited.before:,}, and the new one {comparison.audited.after:,}."
        )
    if comparison.task == "measure":
        yield _NO_DIRECTION
    if comparison.other_settings:
        flags = joined([f"--{name.replace('_', '-')}" for name in comparison.other_settings])
        yield f"The audits were made with different {flags}, which may account for the changes."


def _notes(comparison: ComparisonFigures) -> Iterator[str]:
    if comparison.classes and means_in(comparison.measures):
        yield _NO_DIRECTION
    if not comparison.paired:
        yield (
            "The audits are taken as independent samples. If they are of the same nodes, compare the predictions "
            "themselves, which gives far narrower intervals."
        )
    if comparison.population == "other-graphs" and not comparison.allows_for_links:
        yield "Nodes are assumed to be independent, for want of edges or of a stored allowance for them."
    for name, axis in comparison.axes.items():
        if not axis.same_groups:
            moved = [
                f"{group.name_before} became {group.name}" for group in axis.groups if group.name != group.name_before
            ]
            how = f"its cut points differ: {joined(moved)}" if moved else "its groups or cut points differ"
            advice = (
                f" Give both audits the same {GroupingOptions.cuts} to compare like with like."
                if name == "degree"
                else ""
            )
            yield f"By {axis_title(name)}: {how}. Its gaps are between other groups in each audit.{advice}"
    if comparison.lone_axes:
        lone = joined([axis_title(name) for name in comparison.lone_axes])
        yield f"In only one of the audits, and so not compared: {lone}."
