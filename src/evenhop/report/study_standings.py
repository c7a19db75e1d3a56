"""A study's ranking of its methods over all its graphs, and the settings that were chosen."""

from evenhop.records.study import AgainstTheBest, Cell, Choice, Contestant, Grid, OverSeeds, Standing
from evenhop.report.page import MARKS_MEAN, UNDEFINED, Block, Definition, Mark, PageTable, decimal, hundredths, p_text
from evenhop.report.wording.phrases import capitalised, plural

SIGNIFICANT = 0.05


def mark_of(test: AgainstTheBest | None) -> Mark | None:
    """From a method's test against the best one."""
    if test is None:
        return None
    if test.is_best:
        return "best"
    return "behind" if test.p_value is not None and test.p_value < SIGNIFICANT else None


def mean_and_sd(figure: OverSeeds | None) -> str:
    if figure is None:
        return UNDEFINED
    return hundredths(figure.mean) + ("" if figure.sd is None else f" ± {hundredths(figure.sd)}")


def beside_the_published(grid: Grid) -> list[Block]:
    """A column for each graph that has a published best, by the measure that it was published in."""
    best, titles = grid.published_best, {each.name: each.title for each in grid.measures}
    columns: dict[tuple[str, str], dict[str, Cell]] = {}
    for cell in grid.cells:
        if str(cell.graph) in best and cell.rewiring == "none":
            columns.setdefault((str(cell.graph), cell.split), {})[str(cell.method)] = cell
    if not columns:
        return []
    methods = list(dict.fromkeys(method for cells in columns.values() for method in cells))
    header, rows, marks = ["Method"], [[method] for method in (*methods, "Published best")], {}
    for column, ((graph, split), cells) in enumerate(columns.items(), 1):
        measure = best[graph].measure
        header.append(f"{graph}, {split} splits: {titles[measure]}")
        for row, ours in enumerate(map(cells.get, methods)):
            figure = mean_and_sd(ours.measures[measure] if ours else None)
            rows[row].append(f"{figure} ({ours.failed} missing)" if ours and ours.failed else figure)
            if ours and (mark := mark_of(ours.tests.get(measure))):
                marks[row, column] = mark
        rows[-1].append(decimal(best[graph].figure, 1))
    sources = " ".join(f"{graph}: {best[graph].source}" for graph in dict.fromkeys(graph for graph, _ in columns))
    return [PageTable(f"Beside the published best. {sources}", header, rows, marks=marks)]


def mean_ranks(standings: list[Standing]) -> list[Block]:
    """One table, in the order of the first measure."""
    if not standings:
        return []
    by_method = [{each.method: each for each in standing.methods} for standing in standings]
    methods = [each.method for each in _in_order(standings[0])]
    rows = [
        [method, *(decimal(each[method].mean_rank, 1) if method in each else UNDEFINED for each in by_method)]
        for method in methods
    ]
    marks = {}
    for column, entries in enumerate(by_method, 1):
        least = min(each.mean_rank for each in entries.values())
        for row, method in enumerate(methods):
            entry = entries.get(method)
            if entry and (mark := mark_of(AgainstTheBest(entry.mean_rank == least, entry.p_value))):
                marks[row, column] = mark
    header = ["Method", *(capitalised(each.title) for each in standings)]
    fewest, most = min(each.places for each in standings), max(each.places for each in standings)
    over = str(most) if fewest == most else f"{fewest} to {most}"
    return [
        PageTable(f"Mean rank over {over} graphs; 1 is best.", header, rows, marks=marks),
        Definition(MARKS_MEAN, brief=False),
    ]


def paired_tests(standings: list[Standing]) -> list[Block]:
    tables: list[Block] = []
    for standing in standings:
        entries = _in_order(standing)
        rows = [
            [each.method, decimal(each.mean_rank, 1), hundredths(each.mean)]
            + [str(each.ahead_on), str(each.behind_on), p_text(each.p_value)]
            for each in entries
        ]
        over = plural(standing.places, "graph")
        caption = f"{capitalised(standing.title)} over {over}, against {entries[0].method}."
        tables.append(
            PageTable(caption, ["Method", "Mean rank", "Mean", "Ahead on", "Behind on", "p"], rows, brief=False)
        )
    return tables


def chosen_settings(place: str, cells: list[Cell]) -> PageTable:
    rows = [[cell.split, str(cell.method), "; ".join(map(_choice, cell.chosen))] for cell in cells if cell.chosen]
    caption = f"{place}: the settings that validation nodes chose."
    return PageTable(caption, ["Split", "Method", "Settings"], rows, labels=3, brief=False)


def _choice(choice: Choice) -> str:
    settings = ", ".join(f"{name}={value}" for name, value in choice.settings.items())
    return f"{settings or 'the defaults'} ({plural(choice.seeds, 'seed')})"


def _in_order(standing: Standing) -> list[Contestant]:
    return sorted(standing.methods, key=lambda each: each.mean_rank)
