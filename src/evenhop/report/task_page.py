"""The page of an audit of means. It follows that of a classifier: the verdict and a few findings, then the evidence."""

from collections.abc import Iterator

from evenhop.records.task_audit import ITEM_DEGREE, Figure, TaskAuditRecord, TaskAxis, TaskFinding
from evenhop.report.audit_details import about_intervals, group_title, inputs_table, with_rest
from evenhop.report.finding_sections import MOST_CARDS, findings_list, how_sure, notes_section
from evenhop.report.glossary import with_definitions
from evenhop.report.overall_section import is_shown_first
from evenhop.report.page import (
    PLAIN_NUMBERS,
    UNDEFINED,
    Block,
    Chart,
    Items,
    Page,
    Section,
    Table,
    Text,
    bounds_of,
    count,
    folded,
    gate_list,
    p_text,
)
from evenhop.report.wording.phrases import axis_title, capitalised
from evenhop.report.wording.privacy import SMALL_GROUPS, shown
from evenhop.report.wording.task_audit import HOMOPHILY
from evenhop.report.wording.task_findings import headline, is_of_one_label, unit_of

_HOW_TO_READ = (
    "An axis is a way to divide the nodes into groups. A gap is the largest group's mean minus the smallest's. Shares "
    "are in percent, and their gaps in points. Other measures are in their own units.",
    "Chance is the gap that a model blind to the groups would show on these nodes, through noise and through what the "
    "groups' true values would do to any model. Only a departure from it is the model's doing.",
    "The 95% interval says how large the true gap may be. p is how often a blind model departs this far; it is not "
    "corrected for the number of gaps shown, so rely on the findings, which are.",
    "An axis is clear when each tested measure's gap is surely under a fifth of the measure's mean size, and for a "
    "share also under 10 points. With neither that nor a finding it is undecided.",
)


def terms_of(task: str) -> dict[str, str]:
    """The terms that a task adds to the glossary, or defines in its own way."""
    terms = {r"\bhomophily\b": HOMOPHILY[task]} if task in HOMOPHILY else {}
    if task == "ranking":
        terms[r"\b[Rr]ecall\b"] = "Recall is the share of held-out edges whose item is near the top of the node's list."
    return terms | {
        r"\b[Bb]ias\b": "Bias is the prediction minus the true value, on average.",
        r"\bF1\b": "F1 is the overlap of the predicted and the true labels, as a share of their mean number.",
        r"\bNDCG\b": "NDCG counts held-out items as recall does, with more credit for a higher place.",
        r"\b[Ee]xposure\b": "An item's exposure is the share of the audited nodes that are shown it.",
    }


def task_page(audit: TaskAuditRecord) -> Page:
    sections = [
        Section("Gates", [gate_list(audit.gates, with_plain_names=False)], brief=True),
        *finding_sections(audit),
        overall_section(audit, "How well it does" if audit.task != "measure" else "The measures"),
        notes_section(audit),
        *axis_sections(audit),
        folded("How to read this page", [Items([*_HOW_TO_READ, about_intervals(audit), SMALL_GROUPS])]),
        folded("Inputs and settings", [inputs_table(audit)]),
    ]
    page = Page(f"Audit of {audit.graph.name}", audit.verdict, sections, audit.warnings)
    return with_definitions(page, terms_of(audit.task))


def finding_sections(audit: TaskAuditRecord, first_number: int = 1) -> list[Section]:
    first = [each for each in audit.findings if each.folded_under is None][:MOST_CARDS]
    rest = [each for each in audit.findings if each not in first]
    cards = [
        Section(f"{number}. {headline(audit, each)}", list(_card(audit, each)), brief=True, layout="card")
        for number, each in enumerate(first, first_number)
    ]
    roots = [f"{headline(audit, each)}." for each in rest if each.folded_under is None]
    in_full = findings_list(rest)
    return [*cards, Section("Also found", [Items(roots)], brief=True), folded(f"More findings: {len(rest)}", [in_full])]


def _card(audit: TaskAuditRecord, finding: TaskFinding) -> Iterator[Block]:
    yield Text(finding.text)
    yield Text(how_sure(finding.robust, finding.low), "How sure")
    related = [each for each in audit.findings if each.folded_under == audit.findings.index(finding)]
    if titles := list(dict.fromkeys(audit.measures[each.gap].title for each in related if each.gap != finding.gap)):
        more = f", and {len(titles) - 3} more" if len(titles) > 3 else ""
        yield Text(f"{capitalised(', '.join(titles[:3]))}{more}.", "Also differs")
    yield _chart(audit, finding.axis, finding.gap)


def _chart(audit: TaskAuditRecord, axis: str, measure: str) -> Chart:
    about, overall = audit.measures[measure], audit.overall.get(measure)
    is_tested = any(measure in group.expected for group in audit.axes[axis].groups)
    of_all = overall.value if overall else None
    rows = []
    for group in shown(audit.axes[axis].groups):
        if group.in_gaps and (figure := group.measures[measure]):
            mark = group.expected.get(measure) if is_tested else of_all
            rows.append({"group": group.name, "nodes": group.nodes, **bounds_of(figure), "reference": mark})
    reference = "a model that ignores the groups" if is_tested else "all nodes together"
    caption = f"{capitalised(about.title)} by {axis_title(axis)}, with 95% intervals. Grey marks {reference}."
    options = {
        "x": axis_title(axis),
        "y": capitalised(about.title),
        "reference": "Expected" if is_tested else "Overall",
    }
    if not about.is_share:
        options["form"] = PLAIN_NUMBERS
    return Chart(caption, "intervals", rows, options)


def _leading(audit: TaskAuditRecord, axis: TaskAxis) -> list[str]:
    """The axis's measures, without the recall of each label."""
    return [name for name in axis.gaps if not is_of_one_label(audit, name)]


def _cell(audit: TaskAuditRecord, measure: str, figure: Figure | None) -> str:
    if figure is None:
        return UNDEFINED
    unit = unit_of(audit, measure)
    value, low, high = (unit.bare(each, figure.high - figure.low) for each in (figure.value, figure.low, figure.high))
    return value if figure.low == figure.high else f"{value} ({low} to {high})"


def _title(audit: TaskAuditRecord, measure: str) -> str:
    return capitalised(audit.measures[measure].title) + (", %" if audit.measures[measure].is_share else "")


def overall_section(audit: TaskAuditRecord, title: str) -> Section:
    measures = _leading(audit, audit.axes["degree"])
    rows = [["all", "", count(audit.audited), *(_cell(audit, name, audit.overall[name]) for name in measures)]]
    for name, axis in audit.axes.items():
        groups = shown(axis.groups)
        if is_shown_first(name, groups):
            rows += [
                [axis_title(name) if group is groups[0] else "", group.name, count(group.nodes)]
                + [_cell(audit, measure, group.measures[measure]) for measure in measures]
                for group in groups
            ]
    header = ["By", "Group", "Nodes", *(_title(audit, name) for name in measures)]
    blocks: list[Block] = [Table("With 95% intervals.", header, rows, labels=2)]
    if ITEM_DEGREE in audit.axes:
        blocks.append(_groups_table(audit, ITEM_DEGREE, "Items, by their degree in the training edges."))
    return Section(title, blocks, brief=True)


def _groups_table(audit: TaskAuditRecord, name: str, caption: str) -> Table:
    axis = audit.axes[name]
    measures = _leading(audit, axis)
    rows = [
        [group_title(group), count(group.nodes)]
        + [_cell(audit, measure, group.measures.get(measure)) for measure in measures]
        for group in shown(with_rest(axis.groups, axis.rest or None))
    ]
    members = "Items" if name == ITEM_DEGREE else "Nodes"
    return Table(caption, ["Group", members, *(_title(audit, measure) for measure in measures)], rows)


def axis_sections(audit: TaskAuditRecord, opening: str = "By") -> list[Section]:
    return [
        folded(f"{opening} {axis_title(name)}", _axis_blocks(audit, name, axis)) for name, axis in audit.axes.items()
    ]


def _axis_blocks(audit: TaskAuditRecord, name: str, axis: TaskAxis) -> list[Block]:
    leading, groups = _leading(audit, axis), shown(axis.groups)
    by_label = [
        [_title(audit, measure), *(_cell(audit, measure, group.measures[measure]) for group in groups)]
        for measure in axis.gaps
        if measure not in leading
    ]
    gaps = []
    for measure, gap in axis.gaps.items():
        chance = UNDEFINED if gap is None or gap.chance is None else unit_of(audit, measure).bare(gap.chance)
        p_value = p_text(gap.p_value if gap else None)
        gaps.append([_title(audit, measure), f"{name}.{measure}", _cell(audit, measure, gap), chance, p_value])
    status = "uninformative" if name in audit.uninformative else axis.status
    return [
        *(_chart(audit, name, measure) for measure in leading),
        _groups_table(audit, name, "With 95% intervals."),
        Table("For each label.", ["Measure", *(group.name for group in groups)], by_label),
        Table(
            f"Gaps. The axis's status: {status}.", ["Measure", "Name in gates", "Gap", "Chance", "p"], gaps, labels=2
        ),
    ]
