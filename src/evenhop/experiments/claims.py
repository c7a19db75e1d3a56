"""Judging a claim that one set of runs scores lower than another."""

import itertools
import statistics
from collections.abc import Iterator, Mapping
from typing import Any

from scipy.special import stdtrit

from evenhop.experiments.measures import Measured, change, grouped, measured, minus
from evenhop.experiments.spec import Claim
from evenhop.results.document import Document


def judge(claim: Claim, rows: list[Document], baseline: str | None) -> Iterator[Document]:
    for choice, metric in itertools.product(itertools.product(*claim.each.values()), claim.metrics):
        each = dict(zip(claim.each, choice, strict=True))
        where = {**claim.where, **each}
        figures = measured((row for row in rows if "axis" in where or row["axis"] == row["group"]), metric)
        if claim.relative:
            figures = minus(figures, "method", baseline)
        if claim.change:
            figures = [(row, abs(v) if v and claim.change == "absolute" else v) for row, v in change(figures)]
        lower, higher = (_matching(figures, {**where, **side}) for side in (claim.lower, claim.higher))
        by_graph = {
            graph: _verdict(*(_matching(side, {"graph": graph}) for side in (lower, higher)))
            for graph in dict.fromkeys(row["graph"] for row, _ in lower)
        }
        yield {
            "text": claim.text,
            "metric": metric,
            "each": each,
            "graphs": by_graph,
            "overall": _verdict(lower, higher),
        }


def _matching(figures: Measured, wanted: Mapping[str, Any]) -> Measured:
    allowed = {column: value if isinstance(value, list) else [value] for column, value in wanted.items()}
    return [(row, value) for row, value in figures if all(row[column] in allowed[column] for column in allowed)]


def _verdict(lower: Measured, higher: Measured) -> Document:
    """Seeds are the independent repeats. One with a hole on either side is left out."""
    low, high = (
        {
            seed: statistics.fmean(v or 0 for v in values)
            for seed, values in grouped(side, ["seed"]).items()
            if None not in values
        }
        for side in (lower, higher)
    )
    differences = [high[seed] - low[seed] for seed in low if seed in high]
    seeds, mean = len(differences), statistics.fmean(differences) if differences else None
    if mean is None or seeds < 2:
        return {"verdict": "not judged", "difference": mean, "margin": None, "seeds": seeds}
    margin = float(stdtrit(seeds - 1, 0.975) * statistics.stdev(differences) / seeds**0.5)
    verdict = "held" if mean > margin else "failed" if mean < -margin else "within noise"
    return {"verdict": verdict, "difference": mean, "margin": margin, "seeds": seeds}
