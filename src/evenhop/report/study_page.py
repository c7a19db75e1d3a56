"""A study's page: claims, result tables beside the published ones, and what a shift changes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

import msgspec

from evenhop.records.document import Document
from evenhop.records.runs import PlanRecord
from evenhop.records.study import (
    Cell,
    ChangeUnderShift,
    Claim,
    Grid,
    Label,
    OverSeeds,
    Rank,
    RewiredGraph,
    Standing,
    StudyRecord,
    Verdict,
)
from evenhop.report.glossary import with_definitions
from evenhop.report.page import (
    MARKS_MEAN,
    Block,
    Chart,
    Items,
    Mark,
    Page,
    PageTable,
    Section,
    Text,
    decimal,
    folded,
    hundredths,
)
from evenhop.report.study_charts import study_charts
from evenhop.report.study_standings import (
    beside_the_published,
    chosen_settings,
    mark_of,
    mean_and_sd,
    mean_ranks,
    paired_tests,
)
from evenhop.report.wording.phrases import axis_title, capitalised, figure_title, gap_label
from evenhop.report.wording.study import grid_answer, standings_of, study_answer

_HOW_TO_READ = (
    "Figures are in percent or points, as the mean ± the standard deviation over seeds, on test nodes. Settings and "
    "epochs were chosen on validation nodes.",
    "Chance is each gap as a model blind to the groups would show it on the same nodes, through noise and class mix.",
    "The class mean of the selection rate gap (parity_mean) is Δ_DSP. That of recall (opportunity_mean) is Δ_DEO.",
    "The worst bin is the lowest accuracy in a homophily bin with at least 10 test nodes.",
    "The low-degree tail is the accuracy on the test nodes of lowest degree: by default, a fifth of them.",
    f"{MARKS_MEAN} On one graph that is a t-test over seeds; over graphs, Wilcoxon's signed-rank test. Neither allows "
    "for the number of comparisons, and seeds that share test nodes are not independent, so a mark is a guide.",
    "The constant predictor has no parity or opportunity gap. A method near it in both accuracy and gaps has learnt "
    "little. One that predicts a single class on any seed is marked, and ranks last by every gap.",
)
_GIVEN_AWAY = (
    "these edges were chosen by the test labels, and give them away. The figures are too good for a real graph, most "
    "of all for methods that read links."
)
_CLAIM_RULE = (
    "Each cell gives the verdict and the mean difference in points, positive where the claim is right. A claim held "
    "or failed if the 95% t-interval of that difference over seeds excludes 0. Seeds on one fixed split do not show "
    "how another sample of test nodes would differ."
)


def study_page(document: Document) -> Page:
    study = msgspec.convert(document, StudyRecord)
    size = f"{study.runs:,} training runs at the {study.budget} budget, with evenhop {study.version}."
    leaking = {(each.graph, each.rewiring) for each in study.rewirings if each.reads_test_labels}
    sections = [
        Section("Failed runs", [Items([f"{each.run}: {each.error}" for each in study.failures])], brief=True),
        Section("Claims", _claims(study.claims), brief=True),
        *(section for grid in study.grids for section in _grid(grid, study, leaking)),
        Section("Notes", [Items([size, *study.notes])], brief=True),
        folded("Rewiring", [_rewirings(study.rewirings)]),
        folded("How to read the tables", [Items(_HOW_TO_READ)]),
    ]
    warnings = []
    if goals := _leaking_goals((cell for grid in study.grids for cell in grid.cells), leaking):
        warnings.append(goals.strip())
    if unfinished := study.unfinished_runs:
        warnings.append(
            f"This study is not finished: these tables lack {unfinished:,} of its runs. Run it again to go on."
        )
    return with_definitions(Page(f"Study: {study.name}", study_answer(study), sections, warnings))


def runs_page(document: Document) -> Page:
    plan = msgspec.convert(document, PlanRecord)
    columns = ("graph", "rewiring", "split", "method", "seed", "settings", "state")
    rows = [[str(getattr(run, column)) for column in columns] for run in plan.runs]
    waiting = sum(run.state == "to do" for run in plan.runs)
    table = PageTable("", [column.capitalize() for column in columns], rows, labels=len(columns))
    sections = [Section("Runs", [table], brief=True), Section("Notes", [Items(plan.notes)], brief=True)]
    return Page(f"Study: {plan.name}", f"{len(rows):,} training runs, of which {waiting:,} are to do.", sections)


def _means(figures: Iterable[OverSeeds | None], signed: bool = False) -> str:
    return " / ".join(hundredths(figure.mean if figure else None, signed=signed) for figure in figures)


def _published(values: Sequence[float] | None, form: str = "g") -> str:
    return " / ".join(format(value, form) for value in values or ())


def _place(entry: Cell | ChangeUnderShift) -> str:
    return str(entry.graph) + (f", rewired to {entry.rewiring}" if entry.rewiring != "none" else "")


def _leaking_goals(cells: Iterable[Cell], leaking: set[tuple[str, str]]) -> str:
    """What to add to a caption, if any of its figures are of a graph whose edges give test labels away."""
    goals = dict.fromkeys(cell.rewiring for cell in cells if (str(cell.graph), cell.rewiring) in leaking)
    return f" Rewired to {' or '.join(goals)}: {_GIVEN_AWAY}" if goals else ""


def _method(cell: Cell) -> str:
    name = str(cell.method)
    if cell.failed:
        name += f" ({cell.failed} of {cell.seeds} missing)"
    if cell.collapsed and cell.method != "constant":
        name += f" (one class in {cell.collapsed} of {cell.seeds})"
    return name


def _without_empty_columns(
    caption: str, header: list[str], rows: list[list[str]], labels: int, marks: Sequence[Sequence[Mark | None]] = ()
) -> PageTable:
    """The first `labels` columns name a row. `marks` has the same shape as `rows`."""
    kept = [column for column in range(len(header)) if any(row[column] for row in rows)]
    placed = {(r, c): mark for r, row in enumerate(marks) for c, column in enumerate(kept) if (mark := row[column])}
    shown = [[row[c] for c in kept] for row in rows]
    return PageTable(caption, [header[c] for c in kept], shown, sum(c < labels for c in kept), marks=placed)


def _grid(grid: Grid, study: StudyRecord, leaking: set[tuple[str, str]]) -> list[Section]:
    """Where ranks or curves answer the question, the tables of each graph are folded."""

    def cautioned(blocks: Iterable[Block], cells: list[Cell]) -> list[Block]:
        """In each caption, since a table or a chart is copied into a paper without its page."""
        caution = _leaking_goals(cells, leaking)
        return [
            replace(each, caption=each.caption + caution) if isinstance(each, PageTable | Chart) else each
            for each in blocks
        ]

    is_first, standings = grid is study.grids[0], standings_of(grid)
    shown: list[Block] = [] if is_first else [Text(grid_answer(grid))]
    shown += cautioned([*beside_the_published(grid), *mean_ranks(standings)], grid.cells)
    details = cautioned(paired_tests(standings), grid.cells)
    if grid.changes and grid.gammas:
        shown += cautioned(_changes(grid, study.baseline, *grid.gammas), grid.cells)
    for place, members in groupby(grid.cells, _place):
        cells = list(members)
        table, *charts = cautioned(
            [_main_table(place, cells, grid.gaps, grid.measures), *study_charts(place, cells, grid.gaps)], cells
        )
        if standings:
            details += [table, *charts]
        elif grid.changes:
            details.append(table)
            shown += charts
        else:
            shown += [table, *charts]
        details += [*cautioned(_other_axes(place, cells, grid.gaps), cells), chosen_settings(place, cells)]
    return [
        Section(grid.title, shown, brief=is_first),
        folded(f"{grid.title}: in detail", details, brief=is_first and not standings),
    ]


def _is_shifted(cells: list[Cell]) -> bool:
    return any(cell.gamma is not None for cell in cells)


def _row_labels(cells: list[Cell]) -> list[list[str]]:
    """Each cell's split and method. The split is left blank where naming it would say nothing."""
    splits = {cell.split for cell in cells}
    name_splits = len(splits) > 1 or not splits <= {"default", "standard", "random"}
    return [[cell.split if name_splits else "", _method(cell)] for cell in cells]


def _main_table(place: str, cells: list[Cell], gaps: list[str], measures: list[Standing]) -> PageTable:
    """The measures, and the gaps on the first axis."""
    axis = next(iter(cells[0].axes))
    titles = {"accuracy": "Accuracy"}
    if _is_shifted(cells):
        titles["worst_bin_accuracy"] = "Worst bin"
    titles |= {each.name: capitalised(each.title) for each in measures}
    rows, marks = [], []
    for labels, cell in zip(_row_labels(cells), cells, strict=True):
        measured = {"accuracy": cell.accuracy, "worst_bin_accuracy": cell.worst_bin_accuracy} | cell.measures
        on_axis = cell.axes[axis]
        figures = [measured[name] for name in titles] + [on_axis.gaps[gap] for gap in gaps]
        chance, published = _means(on_axis.chance[gap] for gap in gaps), _published(cell.published, ".2f")
        rows.append([*labels, *map(mean_and_sd, figures), chance, published])
        # A stored study may have crowned a model that predicts one class.
        tests = {
            name: test for name, test in cell.tests.items() if not (cell.collapsed and name.startswith(tuple(gaps)))
        }
        marks.append([None, None, *(mark_of(tests.get(name)) for name in (*titles, *gaps)), None, None])
    header = ["Split", "Method", *titles.values(), *map(gap_label, gaps), "Chance", "Published"]
    return _without_empty_columns(f"{place}: gaps by {axis_title(axis)}.", header, rows, labels=2, marks=marks)


def _other_axes(place: str, cells: list[Cell], gaps: list[str]) -> list[PageTable]:
    """A table of the gaps on every axis but the first, if there are any."""
    _, *axes = cells[0].axes
    if not axes:
        return []
    rows = [
        [*labels, *(_means(cell.axes[axis].gaps[gap] for gap in gaps) for axis in axes)]
        for labels, cell in zip(_row_labels(cells), cells, strict=True)
    ]
    caption = f"{place}: {' / '.join(map(gap_label, gaps))}, on other axes."
    return [_without_empty_columns(caption, ["Split", "Method", *map(axis_title, axes)], rows, labels=2)]


def _changes(grid: Grid, baseline: Label | None, low: float, high: float) -> list[Block]:
    span = f"from γ = {low:g} to γ = {high:g}"
    caption, against = f"Accuracy / SP {span}.", ""
    if any(change.relative for change in grid.changes):
        caption += f" Relative figures are each minus the {baseline}'s."
        against = f", each minus the {baseline}'s"
    header = ["Graph", "Method", "Raw change", "Relative levels", "Relative change"]
    header += ["Published levels", "Published change"]
    changes = _without_empty_columns(caption, header, [_change_row(change) for change in grid.changes], labels=2)
    if len(grid.ranks) < 2:
        return [changes]
    ranks = PageTable(
        f"Mean rank over the graphs (1 is best) {span}, and the change in SP{against}.",
        ["Method", "Rank by accuracy", "Rank by SP", "ΔSP: least / quartiles / most"],
        [_rank_row(each) for each in grid.ranks],
    )
    points = [
        {"x": value, "series": each.method, "place": place} for each in grid.ranks for place, value in each.sp_changes
    ]
    caption = f"ΔSP {span}{against}. Each tick is one graph and seed."
    return [ranks, changes, Chart(caption, "strips", points, {"x": "ΔSP"})]


def _change_row(change: ChangeUnderShift) -> list[str]:
    relative, levels = change.relative, change.published_levels
    return [
        _place(change),
        change.method,
        _means(change.raw.change, signed=True),
        " → ".join(map(_means, relative.levels)) if relative else "",
        _means(relative.change, signed=True) if relative else "",
        # Accuracy and SP under the least shift, and then under the most.
        f"{_published(levels[:2])} → {_published(levels[2:])}" if levels else "",
        _published(change.published_change, "+g"),
    ]


def _rank_row(ranks: Rank) -> list[str]:
    return [
        ranks.method,
        " → ".join(decimal(rank, 1) for rank in ranks.accuracy_ranks),
        " → ".join(decimal(rank, 1) for rank in ranks.sp_ranks),
        " / ".join(hundredths(value, signed=True) for value in ranks.sp_change_quartiles),
    ]


def _claims(claims: list[Claim]) -> list[Block]:
    tables: list[Block] = []
    for text, members in groupby(claims, lambda claim: claim.text):
        results = list(members)
        graphs = list(results[0].graphs)
        rows = [
            [", ".join([_metric(result.metric), *map(str, result.each.values())])]
            + [_verdict(result.graphs.get(graph)) for graph in graphs]
            + [_verdict(result.overall)]
            for result in results
        ]
        tables.append(PageTable(f"{text}.", ["Measure", *graphs, "All"], rows))
    return [Text(_CLAIM_RULE), *tables] if tables else []


def _metric(name: str) -> str:
    return "SP" if name == "sp" else figure_title(name)


def _verdict(result: Verdict | None) -> str:
    return f"{result.verdict} ({hundredths(result.difference, signed=True)})" if result else ""


def _rewirings(rewirings: list[RewiredGraph]) -> PageTable:
    rows = [
        [each.graph, each.rewiring, decimal(each.emd_before), decimal(each.emd)]
        + ["" if each.published is None else decimal(each.published, 2)]
        + [f"{size:,}" for size in (each.edges_removed, each.edges_added, each.degrees_changed)]
        for each in rewirings
    ]
    header = ["Graph", "Goal", "EMD before", "After", "Published", "Edges removed", "Added", "Degrees changed"]
    caption = "The distance of local homophily from its goal."
    if not all(each.reads_test_labels for each in rewirings):
        caption += " Unless a goal says all labels, it is among the training nodes, and other nodes keep their edges."
    return _without_empty_columns(caption, header, rows, labels=2)
