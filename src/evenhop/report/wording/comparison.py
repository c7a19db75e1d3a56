"""A comparison's figures with their sentences."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple

from evenhop.audits.harm import GroupChange, groups_known_in_advance, largest_harm
from evenhop.measures.axes import is_homophily
from evenhop.measures.measure import BALANCED_ACCURACY
from evenhop.records.comparison import Change, ComparisonFigures, ComparisonRecord
from evenhop.records.measures import describe_gap, gaps_in, means_in
from evenhop.records.record import extended
from evenhop.report.wording.gates import allowance_in_words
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
from evenhop.report.wording.units import Unit
from evenhop.support.options import GroupingOptions

_OPENINGS = {
    "better": "The new predictions are better, and nothing is shown to be worse.",
    "worse": "The new predictions are worse, and nothing is shown to be better.",
    "mixed": "The new predictions are better in some ways and worse in others.",
    "unchanged": "The new predictions are not shown to be better or worse.",
}
_NO_DIRECTION = "A measured column has no better direction, so only its gaps count as better or worse."
_HEADLINES = ("recall", "precision", "accuracy", "balanced_accuracy", "auc")
_QUOTED_GAPS = ("accuracy", "opportunity_max", "parity_max", "precision", "auc")


class WordedChange(NamedTuple):
    """A change that is beyond chance, with its sentence."""

    change: Change
    text: str
    about: Literal["all", "group", "gap"]

    @property
    def brief(self) -> str:
        """The sentence without its interval."""
        return f"{self.text.rpartition(' (')[0]}."


def overall_changes(comparison: ComparisonFigures) -> dict[str, Change]:
    return {name: change for name, change in comparison.differences.items() if change and name in comparison.measures}


def comparison_in_words(
    comparison: ComparisonFigures,
    warnings: Sequence[str] = (),
    notes: Sequence[str] = (),
    inputs: Mapping[str, str] = {},
) -> ComparisonRecord:
    """`warnings` and `notes` are what was remarked when the inputs were read."""
    return extended(
        comparison,
        ComparisonRecord,
        verdict=f"{_verdict(comparison)} {population_sentence(comparison.population)}",
        gates=[allowance_in_words(gate, partial(_members, comparison)) for gate in comparison.gates],
        warnings=[*warnings, *_warnings(comparison)],
        notes=[*_notes(comparison), *notes],
        inputs=dict(inputs),
    )


def shifts(comparison: ComparisonFigures) -> list[WordedChange]:
    """The changes beyond chance: harm first, and within that overall figures, then groups, then gaps.

    The largest harm to a group that is known at decision time comes before them all.
    """
    harm = largest_harm(comparison)
    found = [] if harm is None else [_of_group(comparison, harm)]
    found += [each for each in _of_overall(comparison) if each.change.shift]
    found += sorted(_group_shifts(comparison), key=_least_size, reverse=True)
    found += sorted(_gap_shifts(comparison), key=_least_size, reverse=True)
    order = {"worse": 0, "better": 1}
    return sorted(dict.fromkeys(found), key=lambda each: order.get(each.change.shift or "", 2))


def _least_size(shifted: WordedChange) -> float:
    return min(abs(shifted.change.low), abs(shifted.change.high))


def _members(comparison: ComparisonFigures, axis: str, group: str) -> str:
    return members(axis, group, comparison.hops, comparison.degree)


def _of_overall(comparison: ComparisonFigures) -> list[WordedChange]:
    """With the measures that say most first."""
    changes = overall_changes(comparison)
    names = dict.fromkeys([*(name for name in _HEADLINES if name in changes), *changes])
    worded = []
    for name in names:
        what, unit = f"overall {comparison.measures[name].title}", Unit.of(name, comparison.measures)
        worded.append(WordedChange(changes[name], _of_level(what, changes[name], unit), "all"))
    return worded


def _of_group(comparison: ComparisonFigures, found: GroupChange) -> WordedChange:
    what = f"{comparison.measures[found.measure].title} for {_members(comparison, found.axis, found.group)}"
    return WordedChange(
        found.change, _of_level(what, found.change, Unit.of(found.measure, comparison.measures)), "group"
    )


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
                yield WordedChange(change, _went(what, before, after, change, unit), "gap")


def _of_level(what: str, change: Change, unit: Unit) -> str:
    before, after = (unit.level(rate, change.value) for rate in (change.before, change.after))
    return _went(what, before, after, change, unit)


def _went(what: str, before: str, after: str, change: Change, unit: Unit) -> str:
    value, low, high = map(unit.signed, (change.value, change.low, change.high))
    return f"{capitalised(what)} went from {before} to {after} ({value}{unit.suffix}, 95% interval {low} to {high})."


def _verdict(comparison: ComparisonFigures) -> str:
    """The status, and then the first harm and the first gain, or else the leading measure."""
    opening = _OPENINGS[comparison.status]
    if comparison.status == "unchanged":
        return " ".join([opening, *(each.text for each in _of_overall(comparison)[:1])])
    sentences, found = [opening], shifts(comparison)
    for way in ("worse", "better"):
        sentences += [each.text for each in found if each.change.shift == way][:1]
    return " ".join(sentences)


def _warnings(comparison: ComparisonFigures) -> Iterator[str]:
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
