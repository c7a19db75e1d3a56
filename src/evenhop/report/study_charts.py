"""A study's plots for one graph: curves against the shift, or accuracy against each gap."""

from collections.abc import Iterator
from itertools import groupby

from evenhop.records.study import Cell
from evenhop.report.page import Chart
from evenhop.report.wording.phrases import axis_title, gap_label


def study_charts(place: str, cells: list[Cell], gaps: list[str]) -> Iterator[Chart]:
    """Curves need three strengths of shift or more. The gaps are those of the first axis."""
    gammas = {cell.gamma for cell in cells if cell.gamma is not None}
    draw = _curves if len(gammas) > 2 else _trade_offs
    return draw(place, cells, gaps, next(iter(cells[0].axes)))


def _curves(place: str, cells: list[Cell], gaps: list[str], axis: str) -> Iterator[Chart]:
    curves = {"Accuracy": [c.accuracy for c in cells], "Worst bin": [c.worst_bin_accuracy for c in cells]}
    curves |= {gap_label(gap): [cell.axes[axis].gaps[gap] for cell in cells] for gap in gaps}
    for title, figures in curves.items():
        points = [
            {"x": cell.gamma, "y": figure.mean, "y_sd": figure.sd, "series": cell.method, "step": cell.gamma}
            for cell, figure in zip(cells, figures, strict=True)
            if figure and cell.gamma is not None
        ]
        by = {"Accuracy": "", "Worst bin": " of homophily, by accuracy"}.get(title, f" by {axis_title(axis)}")
        caption = f"{place}: {title}{by}, as the shift grows. Each mark is a mean over seeds."
        yield Chart(caption, "lines", points, {"x": "Strength of the shift, γ", "y": title, "x_format": "g"})


def _trade_offs(place: str, cells: list[Cell], gaps: list[str], axis: str) -> Iterator[Chart]:
    for split, members in groupby(cells, lambda cell: cell.split):
        judged = [(cell, cell.accuracy, cell.axes[axis]) for cell in members if cell.accuracy]
        # A cell's published figures are in percent: its accuracy, and then each gap.
        for column, gap in enumerate(gaps, 1):
            ours = [
                {"x": value.mean, "y": accuracy.mean, "series": cell.method, "chance": chance.mean, "published": False}
                | {"x_sd": value.sd, "y_sd": accuracy.sd}
                for cell, accuracy, on_axis in judged
                if (value := on_axis.gaps[gap]) and (chance := on_axis.chance[gap])
            ]
            published = [
                {"x": figures[column] / 100, "y": figures[0] / 100, "series": cell.method, "published": True}
                for cell, _, _ in judged
                if len(figures := cell.published or []) > column
            ]
            caption = f"{place}, {split} split: Accuracy against {gap_label(gap).lower()} by {axis_title(axis)}. "
            caption += f"A grey line ends at chance{', and hollow marks are published' if published else ''}."
            yield Chart(caption, "trade_off", ours + published, {"x": gap_label(gap), "y": "Accuracy"})
