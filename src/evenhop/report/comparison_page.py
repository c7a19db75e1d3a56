"""The comparison's page: the answer, what changed beyond chance, and then every figure."""

from collections.abc import Collection

from evenhop.audits.harm import largest_harm
from evenhop.records.comparison import AxisChanges, Change, ComparisonRecord, GroupChanges, Sizes
from evenhop.records.gates import WORST
from evenhop.records.measures import describe_gap, gaps_in, leading_measure, means_in
from evenhop.report.glossary import with_definitions
from evenhop.report.group_blocks import with_rest
from evenhop.report.page import (
    PLAIN_NUMBERS,
    UNDEFINED,
    Block,
    Chart,
    Items,
    Page,
    PageTable,
    Section,
    bounds_of,
    count,
    facts,
    folded,
    gate_list,
    hundredths,
)
from evenhop.report.wording.comparison import overall_changes, shifts
from evenhop.report.wording.phrases import axis_title, capitalised, gap_label
from evenhop.report.wording.privacy import FEWEST_SHOWN, SMALL_GROUPS
from evenhop.report.wording.units import Unit

_MOST_SHIFTS = {"worse": 6, "better": 4, "higher": 1, "lower": 1}
CHANGE_FIGURES = ["Before", "After", "Change", "95% interval", "Beyond chance"]
_HOW_TO_READ = (
    "A change is after minus before, in points for a share. Each interval holds the true change 95% of the time, so "
    "among many a few exclude 0 by chance. Only a change marked as beyond chance survives the correction for that.",
    "A gap is the largest group's rate minus the smallest's, so a smaller one is better; a ratio is the smallest rate "
    "over the largest. A gap also shrinks when the best group is made worse off: read the groups' own rates.",
    "No change beyond chance does not mean that the models are equal. The intervals say how far apart they may be.",
)


def comparison_page(comparison: ComparisonRecord) -> Page:
    sections = [
        Section("Gates", [gate_list(comparison.gates, comparison.measures)], brief=True),
        Section("What changed", [shift_list(comparison)], brief=True),
        Section("For whom", change_charts(comparison)),
        Section("Overall", [overall_table(comparison)], brief=True),
        Section("Before you conclude", [Items(comparison.notes)], brief=True),
        *(
            folded(f"By {axis_title(name)}", _axis_tables(comparison, name, axis))
            for name, axis in comparison.axes.items()
        ),
        folded("How to read this page", [Items([*_HOW_TO_READ, SMALL_GROUPS])]),
        folded("Inputs", [facts("", comparison.inputs | {"evenhop version": comparison.version})]),
    ]
    page = Page(f"Comparison on {comparison.graph}", comparison.verdict, sections, comparison.warnings)
    return with_definitions(page, comparison.task)


def shift_list(comparison: ComparisonRecord, ways: Collection[str] = tuple(_MOST_SHIFTS)) -> Items:
    """The changes beyond chance: the first few in each direction, so that a long list of one cannot hide the other."""
    found = shifts(comparison)
    items, tags = [], []
    for way in dict.fromkeys(each.change.shift or "" for each in found if each.change.shift in ways):
        texts = [each.text for each in found if each.change.shift == way]
        most = _MOST_SHIFTS[way]
        shown = texts if len(texts) <= most + 1 else [*texts[:most], f"And {len(texts) - most} more."]
        items += shown
        tags += [way] * len(shown)
    return Items(items, tags)


def overall_table(comparison: ComparisonRecord) -> PageTable:
    measures = comparison.measures
    rows = [
        [capitalised(measures[name].title), *change_cells(change, Unit.of(name, measures))]
        for name, change in overall_changes(comparison).items()
    ]
    nodes = f"{_sizes(comparison.audited)} audited nodes, {'paired' if comparison.paired else 'as independent samples'}"
    positive = "" if comparison.positive is None else f" The positive class is {comparison.positive!r}."
    return PageTable(
        f"{'With shares in percent' if means_in(measures) else 'In percent'}, over {nodes}.{positive}",
        ["Measure", *CHANGE_FIGURES],
        rows,
    )


def change_cells(change: Change | None, unit: Unit | None = None) -> list[str]:
    """The cells under `CHANGE_FIGURES`. The change is of a share, unless a unit says otherwise."""
    if change is None:
        return [UNDEFINED] * 4 + [""]
    if unit is not None and not unit.is_share:
        value, low, high = map(unit.signed, (change.value, change.low, change.high))
        before, after = (unit.bare(each, change.value) for each in (change.before, change.after))
        return [before, after, value, f"{low} to {high}", change.shift or ""]
    value, low, high = (hundredths(each, signed=True) for each in (change.value, change.low, change.high))
    return [hundredths(change.before), hundredths(change.after), value, f"{low} to {high}", change.shift or ""]


def _shown(axis: AxisChanges) -> list[GroupChanges]:
    groups = with_rest(axis.groups, axis.rest)
    return [group for group in groups if min(group.nodes.before, group.nodes.after) >= FEWEST_SHOWN]


def _sizes(sizes: Sizes) -> str:
    return count(sizes.after) if sizes.before == sizes.after else f"{count(sizes.before)} → {count(sizes.after)}"


def change_charts(comparison: ComparisonRecord) -> list[Block]:
    """They show the measure of the largest harm, with its axis first, or else the leading measure."""
    harm = largest_harm(comparison)
    measure = leading_measure(comparison.measures, comparison.positive) if harm is None else harm.measure
    about = comparison.measures[measure]
    reading = {"higher": "Above the grey mark is better.", "lower": "Below the grey mark is better.", None: ""}
    # The quantiles of degree show what its tails do.
    axes = [*([] if harm is None else [harm.axis]), *(name for name in comparison.axes if name != "degree")]
    charts: list[Block] = []
    for name in dict.fromkeys(axes):
        axis = comparison.axes[name]
        rows = [
            {"group": group.name, "nodes": group.nodes.after, "reference": 0} | bounds_of(change)
            for group in _shown(axis)
            if (change := group.measures.get(measure))
        ]
        caption = f"Change in {about.title} by {axis_title(name)}, with 95% intervals. {reading[about.better]}".strip()
        options = {"x": axis_title(name), "y": f"Change in {about.title}", "reference": "No change"}
        if not about.is_share:
            options["form"] = PLAIN_NUMBERS
        charts.append(Chart(caption, "intervals", rows, options))
    return charts


def _axis_tables(comparison: ComparisonRecord, name: str, axis: AxisChanges) -> list[Block]:
    measures, has_means = comparison.measures, bool(means_in(comparison.measures))

    def cells(measure: str, change: Change) -> list[str]:
        return change_cells(change, Unit.of(measure, measures))

    by_group = []
    for group in _shown(axis):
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
        if change
    ]
    return [
        PageTable(
            "Each group's means, with shares in percent." if has_means else "Each group's rates, in percent.",
            ["Group", "Nodes", "Labelled", "Measure", *CHANGE_FIGURES],
            by_group,
            labels=4,
        ),
        PageTable(
            "Gaps, in points for a share." if has_means else "Gaps in points, and ratios in percent.",
            ["Gap", "Name in gates", *CHANGE_FIGURES],
            gaps,
            labels=2,
        ),
        PageTable(
            "The worst group, which may be another before and after. Shares are in percent.",
            ["Measure", "Name in gates", *CHANGE_FIGURES[:-1]],
            worst,
            labels=2,
        ),
    ]
