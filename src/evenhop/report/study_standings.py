"""A study's ranking of its methods over all its graphs, and the settings that were chosen."""

from evenhop.records.study import AgainstTheBest, Cell, Choice, Contestant, Standing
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
