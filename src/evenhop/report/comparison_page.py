"""The comparison's page: the answer, what changed beyond chance, and then every figure."""

from collections.abc import Sequence

from evenhop.records.comparison import AxisChanges, Change, ComparisonRecord, GroupChanges, Sizes
from evenhop.records.gates import WORST
from evenhop.records.measures import describe_gap, gaps_in, leading_measure, means_in
from evenhop.report.glossary import with_definitions
from evenhop.report.group_blocks import with_rest
from evenhop.report.page import (
    PLAIN_NUMBERS,
    Block,
    Chart,
    Items,
    Page,
    PageTable,
    Section,
    Text,
    bounds_of,
    count,
    folded,
)
from evenhop.report.provenance_section import provenance_section, recorded_provenance
from evenhop.report.sheets import comparison_sheet
from evenhop.report.wording.cautions import cautions_among
from evenhop.report.wording.comparison import comparison_title, leading_changes, overall_changes, shifts
from evenhop.report.wording.phrases import axis_title, capitalised, gap_label
from evenhop.report.wording.privacy import fewest_shown, shown_changes, what_is_not_shown
from evenhop.report.wording.units import Unit

_MOST_SHIFTS = {"worse": 4, "better": 2, "higher": 1, "lower": 1}
_OTHER_SIDE = {"higher": "lower", "lower": "higher"}
_CHANGE_FIGURES = ["Before", "After", "Change", "95% interval", "Beyond chance"]
_HOW_TO_READ = (
    "A change is after minus before, in points for a share. Each interval holds the true change 95% of the time, so "
    "among many a few exclude 0 by chance. Only a change marked as beyond chance survives the correction for that.",
    "A gap is the largest group's rate minus the smallest's, so a smaller one is better; a ratio is the smallest rate "
    "over the largest. A gap also shrinks when the best group is made worse off: read the groups' own rates.",
    "A change is minor if its whole interval is within the tolerance, and a rate has kept four fifths of its size.",
    "No change beyond chance does not mean that the models are equal. The intervals say how far apart they may be.",
)


def comparison_page(comparison: ComparisonRecord) -> Page:
    sheet = comparison_sheet(comparison)
    sections = [
        Section("Gates", [sheet.gates]),
        Section("What changed", [shift_list(comparison, way) for way in _MOST_SHIFTS]),
        Section("For whom", change_charts(comparison)),
        Section("Overall", [overall_table(comparison)]),
        Section("Before you conclude", [Items(sheet.notes)]),
        *(
            folded(f"By {axis_title(name)}", _axis_tables(comparison, name, axis))
            for name, axis in comparison.axes.items()
        ),
        folded("How to read this page", [Items([*_HOW_TO_READ, what_is_not_shown(comparison)])]),
        provenance_section(recorded_provenance(comparison)),
    ]
    summary = [
        sheet.gates,
        *(block for way in ("worse", "better") for block in _further_shifts(comparison, way)),
        Items.tagged("note", cautions_among(comparison.notes)),
    ]
    title = comparison_title(comparison)
    page = Page(title, comparison.verdict, sections, comparison.warnings, summary=summary, sheet=sheet)
    return with_definitions(page, comparison.task)


def shift_list(comparison: ComparisonRecord, way: str) -> Items:
    """The changes beyond chance in one direction, so that a long list of one cannot hide the other."""
    found = [each for each in shifts(comparison) if each.change.shift == way]
    tags = [f"{way}, minor" if each.is_minor else way for each in found]
    return Items([each.text for each in found], tags, _MOST_SHIFTS[way])


def _further_shifts(comparison: ComparisonRecord, way: str) -> list[Block]:
    """For the terminal: the few after the one that the verdict quotes."""
    found, most = shift_list(comparison, way), _MOST_SHIFTS[way]
    rest = f"The page lists all {len(found.items)} changes for the {way}." if len(found.items) > most else ""
    return [Items(found.items[1:most], found.tags[1:most]), Text(rest)]


def overall_table(comparison: ComparisonRecord) -> PageTable:
    measures = comparison.measures
    rows = [
        [capitalised(measures[name].title), *_change_cells(change, Unit.of(name, measures))]
        for name, change in overall_changes(comparison).items()
    ]
    nodes = f"{_sizes(comparison.audited)} audited nodes, {'paired' if comparison.paired else 'as independent samples'}"
    positive = "" if comparison.positive is None else f" The positive class is {comparison.positive!r}."
    return PageTable(
        f"{'With shares in percent' if means_in(measures) else 'In percent'}, over {nodes}.{positive}",
        ["Measure", *_CHANGE_FIGURES],
        rows,
    )


def _change_cells(change: Change, unit: Unit) -> list[str]:
    value, low, high = map(unit.signed, (change.value, change.low, change.high))
    before, after = (unit.bare(each, change.value) for each in (change.before, change.after))
    return [before, after, value, f"{low} to {high}", change.shift or ""]


def _shown(comparison: ComparisonRecord, axis: AxisChanges) -> list[GroupChanges]:
    return shown_changes(with_rest(axis.groups, axis.rest), fewest_shown(comparison))


def _is_of_shown(comparison: ComparisonRecord, axis: AxisChanges, measure: str, worst: Change) -> bool:
    """Whether the worst figures are not just those of a group that has no row."""

    def levels(groups: Sequence[GroupChanges]) -> set[tuple[int, float]]:
        changes = filter(None, (group.measures.get(measure) for group in groups))
        return {level for change in changes for level in enumerate([change.before, change.after])}

    hidden = levels(axis.every_group) - levels(_shown(comparison, axis))
    return hidden.isdisjoint(enumerate([worst.before, worst.after]))


def _sizes(sizes: Sizes) -> str:
    return count(sizes.after) if sizes.before == sizes.after else f"{count(sizes.before)} → {count(sizes.after)}"


def change_charts(comparison: ComparisonRecord) -> list[Chart]:
    """The first shows the change that the verdict leads with, and the others show its measure on each axis."""
    lead = next(iter(leading_changes(comparison)), None)
    measure = leading_measure(comparison.measures, comparison.positive) if lead is None else lead.measure
    about = comparison.measures[measure]

    def chart(subject: str, x: str, y: str, changes: Sequence[tuple[str, int, Change]], worse: str | None) -> Chart:
        rows = [
            {"group": name, "nodes": nodes, "reference": 0, "is_worse": change.shift == "worse"} | bounds_of(change)
            for name, nodes, change in changes
        ]
        caption = f"{subject}: the change, with 95% intervals."
        options = {"x": x, "y": f"Change in {y}", "reference": "No change"}
        if worse:
            caption += f" {'Above' if worse == 'higher' else 'Below'} the grey mark is worse. Orange is a sure loss."
            options["reading"] = f"({worse} is worse)"
        return Chart(caption, "intervals", rows, options if about.is_share else options | {"form": PLAIN_NUMBERS})

    charts = []
    if lead is not None and lead.about != "group" and lead.change.shift:
        # A gap is worse when it grows, and a ratio when it shrinks, so the side is read from the change itself.
        worse = "higher" if (lead.change.value > 0) == (lead.change.shift == "worse") else "lower"
        name, y = ("all nodes", about.title) if lead.about == "all" else ("between groups", "the gap or ratio")
        charts.append(chart(lead.subject, "", y, [(name, comparison.audited.after, lead.change)], worse))
    # The quantiles of degree show what its tails do.
    axes = [lead and lead.axis, *(name for name in comparison.axes if name != "degree")]
    for name in filter(None, dict.fromkeys(axes)):
        changes = [
            (group.name, group.nodes.after, change)
            for group in _shown(comparison, comparison.axes[name])
            if (change := group.measures.get(measure))
        ]
        subject = f"{capitalised(about.title)} by {axis_title(name)}"
        charts.append(chart(subject, axis_title(name), about.title, changes, _OTHER_SIDE.get(about.better or "")))
    return charts


def _axis_tables(comparison: ComparisonRecord, name: str, axis: AxisChanges) -> list[Block]:
    measures, has_means = comparison.measures, bool(means_in(comparison.measures))

    def cells(measure: str, change: Change) -> list[str]:
        return _change_cells(change, Unit.of(measure, measures))

    by_group = []
    for group in _shown(comparison, axis):
        title = group.name if group.name == group.name_before else f"{group.name_before} → {group.name}"
        heading = [title, _sizes(group.nodes), _sizes(group.labelled)]
        for measure, change in group.measures.items():
            if change is not None:
                by_group.append([*heading, measures[measure].title, *cells(measure, change)])
                heading = [""] * len(heading)
    gaps = [
        [gap_label(gap, measures), f"{name}.{gap}", *cells(describe_gap(gap, measures).measure, change)]
        for gap in gaps_in(measures)
        if (change := comparison.differences.get(f"{name}.{gap}"))
    ]
    worst = [
        [capitalised(measures[measure].title), f"{name}.{WORST}{measure}", *cells(measure, change)[:-1]]
        for measure, change in axis.worst.items()
        if change and _is_of_shown(comparison, axis, measure, change)
    ]
    return [
        PageTable(
            "Each group's means, with shares in percent." if has_means else "Each group's rates, in percent.",
            ["Group", "Nodes", "Labelled", "Measure", *_CHANGE_FIGURES],
            by_group,
            labels=4,
        ),
        PageTable(
            "Gaps, in points for a share." if has_means else "Gaps in points, and ratios in percent.",
            ["Gap", "Name in gates", *_CHANGE_FIGURES],
            gaps,
            labels=2,
        ),
        PageTable(
            "The worst group, which may be another before and after. Shares are in percent. A measure is left out "
            "where that group is too small to show.",
            ["Measure", "Name in gates", *_CHANGE_FIGURES[:-1]],
            worst,
            labels=2,
        ),
    ]
