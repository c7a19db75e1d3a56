"""A study's answer: which method holds up. It claims no more than the means and ranks show."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from evenhop.measures.gaps import ALL_GAPS
from evenhop.records.study import Cell, Claim, Grid, Standing, StudyRecord
from evenhop.report.wording.phrases import axis_title, gap_title, in_points, joined, plural

_UNTESTED = "This order is of means over seeds, and is not tested: close methods may differ only by noise."

_MOST_NAMED = 4
_IN_SHORT = {"parity_mean": "Δ_DSP", "opportunity_mean": "Δ_DEO", "accuracy_gap": "accuracy gap"}


def gap_in_short(column: str) -> str:
    return _IN_SHORT.get(column, column)


def study_answer(study: StudyRecord) -> str:
    sentences = [_claims(study.claims)]
    if study.grids and (answer := grid_answer(study.grids[0])):
        sentences.append(f"{study.grids[0].title}: {answer}" if len(study.grids) > 1 else answer)
    if study.failures:
        sentences.append(f"Results missing: {len(study.failures):,}.")
    return " ".join(filter(None, sentences)) or "No method has a result to judge."


def grid_answer(grid: Grid) -> str:
    judged = [cell for cell in grid.cells if cell.accuracy and cell.method != "constant"]
    if not judged:
        return ""
    if standings := standings_of(grid):
        sentences = [*map(_leader, standings), "The tables mark which differences are more than noise."]
    elif grid.gammas and grid.changes and grid.ranks:
        sentences = _under_shift(grid, *grid.gammas)
    else:
        sentences = _without_shift(judged, grid.gaps[0])
    if not standings and len({cell.method for cell in judged}) > 1:
        sentences.append(_UNTESTED)
    if collapsed := list(dict.fromkeys(str(cell.method) for cell in judged if cell.collapsed)):
        some = collapsed if len(collapsed) <= _MOST_NAMED else [f"{len(collapsed)} methods"]
        sentences.append(f"In some runs {joined(some)} predicted a single class, which leaves no gap.")
    return " ".join(filter(None, sentences))


def standings_of(grid: Grid) -> list[Standing]:
    """The measures that rank the methods over several graphs."""
    return [each for each in grid.measures if each.places > 1]


def _leader(standing: Standing) -> str:
    ranks = {each.method: each.mean_rank for each in standing.methods}
    leaders, best = joined(_least(ranks)), min(ranks.values())
    return f"Best mean rank in {standing.title}: {leaders} ({best:.1f} of {len(ranks)})."


def _claims(claims: list[Claim]) -> str:
    if not claims:
        return ""
    verdicts = Counter(claim.overall.verdict for claim in claims)
    counts = [f"{times:,} {verdict}" for verdict, times in verdicts.most_common()]
    return f"Of {plural(len(claims), 'test')} of the claims: {joined(counts)}."


def _under_shift(grid: Grid, low: float, high: float) -> list[str]:
    # A method has two ranks of each kind: under the least shift, and under the most.
    accurate = _least({each.method: each.accuracy_ranks[1] for each in grid.ranks})
    even = _least({each.method: each.sp_ranks[1] for each in grid.ranks})
    under = f"Under the strongest shift (γ = {high:g})"
    if len(grid.ranks) == 1:
        opening = f"Only {grid.ranks[0].method} is ranked, under a shift of up to γ = {high:g}."
    elif len(accurate) == 1 and accurate == even:
        opening = (
            f"{under}, {accurate[0]} holds up best: it ranks first in accuracy, and first for the smallest gap "
            "between groups."
        )
    elif accurate:
        opening = f"{under}, {_rank_first(accurate)} in accuracy"
        opening += f", and {_rank_first(even)} for the smallest gap between groups." if even else "."
    else:
        return [f"{under}, no method has a result."]
    return [opening, _accuracy_change(grid, accurate[0], low)] if accurate else [opening]


def _accuracy_change(grid: Grid, method: str, low: float) -> str:
    levels = [each.raw.levels for each in grid.changes if each.method == method]
    # Each level holds accuracy, and then SP.
    pairs = [(start.mean, end.mean) for (start, _), (end, _) in levels if start and end]
    if not pairs:
        return ""
    start, end = (in_points(sum(each) / len(pairs)) for each in zip(*pairs, strict=True))
    over = f", averaged over {len(pairs)} graphs or rewirings" if len(pairs) > 1 else ""
    return f"The accuracy of {method} there is {end}%, against {start}% at γ = {low:g}{over}."


def _without_shift(cells: list[Cell], gap: str) -> list[str]:
    places: dict[tuple[object, ...], list[Cell]] = {}
    for cell in cells:
        places.setdefault((cell.graph, cell.rewiring, cell.split), []).append(cell)
    accurate, even = Counter[str](), Counter[str]()
    for members in places.values():
        accurate.update(_least({cell.method: -cell.accuracy.mean for cell in members if cell.accuracy}))
        even.update(_least({cell.method: _first_gap(cell, gap) for cell in members if not cell.collapsed}))
    if len({cell.method for cell in cells}) == 1:
        mean = sum(cell.accuracy.mean for cell in cells if cell.accuracy) / len(cells)
        return [f"The mean accuracy of {cells[0].method} is {in_points(mean)}%. No other method is ranked."]
    sentences = [f"Most accurate: {_leaders(accurate, len(places))}."]
    if even:
        axes = joined(list(dict.fromkeys(axis_title(next(iter(cell.axes))) for cell in cells)), "or")
        title = gap_title(gap) if gap in ALL_GAPS else gap
        sentences.append(f"Smallest {title}, by {axes}: {_leaders(even, len(places))}.")
    return sentences


def _first_gap(cell: Cell, gap: str) -> float | None:
    figure = next(iter(cell.axes.values())).gaps[gap]
    return figure.mean if figure else None


def _least(figures: Mapping[Any, float | None]) -> list[str]:
    """The method with the least figure, or all those that tie for it."""
    known = {str(method): figure for method, figure in figures.items() if figure is not None}
    return [method for method, figure in known.items() if figure == min(known.values())]


def _rank_first(methods: list[str]) -> str:
    return f"{joined(methods)} tie for first" if len(methods) > 1 else f"{methods[0]} ranks first"


def _leaders(wins: Counter[str], places: int) -> str:
    if places == 1:
        return joined(list(wins))
    return joined([f"{method} in {times} of {places} settings" for method, times in wins.most_common(3)])
