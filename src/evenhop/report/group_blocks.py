"""The groups of one axis, as a chart and as tables."""

from collections.abc import Sequence
from typing import TypeVar

from evenhop.measures.axes import ITEM_DEGREE
from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import GroupChanges
from evenhop.records.groups import AuditedAxis, Estimate, Group
from evenhop.records.measures import MeasureDescription, means_in
from evenhop.report.page import PLAIN_NUMBERS, UNDEFINED, Chart, PageTable, bounds_of, count, hundredths
from evenhop.report.wording.phrases import axis_title, capitalised
from evenhop.report.wording.privacy import fewest_shown, shown
from evenhop.report.wording.units import Unit
from evenhop.report.wording.verdict import is_of_one_label

G = TypeVar("G", Group, GroupChanges)


def in_unit(value: float | None, about: MeasureDescription, beside: Estimate) -> str:
    """A table's figure, with enough digits to tell apart the ends of the interval that it stands `beside`."""
    return UNDEFINED if value is None else Unit(about.is_share).bare(value, beside.high - beside.low)


def interval(figure: Estimate, about: MeasureDescription) -> str:
    return f"{in_unit(figure.low, about, figure)} to {in_unit(figure.high, about, figure)}"


def interval_or_exact(figure: Estimate, about: MeasureDescription) -> str:
    return "exact" if figure.low == figure.high else interval(figure, about)


def figure_cell(audit: AuditRecord, group: Group, measure: str) -> str:
    figure, about = group.measures.get(measure), audit.measures[measure]
    if figure is None:
        return UNDEFINED
    return f"{in_unit(figure.value, about, figure)} ({interval_or_exact(figure, about)})"


def heading(audit: AuditRecord, measure: str) -> str:
    """A caption says that rates are in percent. A mean says it for itself."""
    about = audit.measures[measure]
    return capitalised(about.title) + (", %" if about.is_share and about.family == "mean" else "")


def caption(audit: AuditRecord) -> str:
    return "Rates in percent, with 95% intervals." if audit.classes else "With 95% intervals."


def leading_means(audit: AuditRecord, axis: AuditedAxis) -> list[str]:
    """The axis's means, without the recall of each label."""
    return [name for name in means_in(audit.measures) if name in axis.gaps and not is_of_one_label(audit, name)]


def with_rest(groups: Sequence[G], rest: G | None) -> list[G]:
    """In the order of their values: the rest lie between two tails, or below the user's own cuts."""
    if rest is None:
        return list(groups)
    first, *others = groups
    return [rest, first, *others] if rest.name.startswith("≤") else [first, rest, *others]


def group_chart(audit: AuditRecord, axis: str, measure: str) -> Chart:
    """A grey mark shows what is expected of each group where that is known, and otherwise the overall figure."""
    about, overall = audit.measures[measure], audit.overall.get(measure)
    is_tested = any(measure in group.expected for group in audit.axes[axis].groups)
    rows = []
    for group in shown(audit.axes[axis].groups, fewest_shown(audit)):
        if figure := group.measures.get(measure):
            mark = group.expected.get(measure) if is_tested else overall and overall.value
            nodes = group.labelled if about.family == "rate" else group.nodes
            rows.append({"group": group.name, "nodes": nodes, "reference": mark, **bounds_of(figure)})
    title = capitalised(about.title)
    what = f"{title} of {audit.positive!r}" if about.family == "rate" and audit.positive is not None else title
    reference = "a model that ignores the groups" if is_tested else f"the overall {about.title}"
    options = {"x": axis_title(axis), "y": title, "reference": "Expected" if is_tested else "Overall"}
    if not about.is_share:
        options["form"] = PLAIN_NUMBERS
    return Chart(
        f"{what} by {axis_title(axis)}, with 95% intervals. Grey marks {reference}.", "intervals", rows, options
    )


def _shown_groups(audit: AuditRecord, axis: AuditedAxis) -> list[Group]:
    return shown(with_rest(axis.groups, axis.rest), fewest_shown(audit))


def group_table(audit: AuditRecord, name: str) -> PageTable:
    axis = audit.axes[name]
    measures = [each for each in axis.groups[0].measures if not is_of_one_label(audit, each)]
    rows = [
        [group.name if group.in_gaps else f"{group.name} (outside the gaps)", count(group.nodes), count(group.labelled)]
        + [figure_cell(audit, group, measure) for measure in measures]
        for group in _shown_groups(audit, axis)
    ]
    positive = "" if audit.positive is None else f" The positive class is {audit.positive!r}."
    sizes = ["Items", "Held out"] if name == ITEM_DEGREE else ["Nodes", "Labelled"]
    return PageTable(caption(audit) + positive, ["Group", *sizes, *(heading(audit, each) for each in measures)], rows)


def class_table(audit: AuditRecord, axis: AuditedAxis) -> PageTable:
    """A row for each class, or for each label of a set."""
    groups = _shown_groups(audit, axis)
    names = [group.name for group in groups]
    if not audit.classes:
        labels = [name for name in axis.gaps if is_of_one_label(audit, name)]
        rows = [[heading(audit, name), *(figure_cell(audit, group, name) for group in groups)] for name in labels]
        return PageTable("For each label.", ["Measure", *names], rows)

    def cell(group: Group, code: int) -> str:
        rates = group.classes[code]
        return f"{hundredths(rates.predicted_rate)} / {hundredths(rates.recall)} ({rates.labelled:,})"

    return PageTable(
        "For each class: how often it is predicted / its recall (its labelled nodes).",
        ["Class", *names],
        [[name, *(cell(group, code) for group in groups)] for code, name in enumerate(audit.classes)],
    )
