"""Judging a claim that one set of runs scores lower than another."""

import itertools
import statistics
from collections.abc import Iterator
from typing import NamedTuple

from scipy.special import stdtrit

from evenhop.records.document import Document
from evenhop.records.study import Claim, Verdict
from evenhop.studies.spec import ClaimSpec, Selection
from evenhop.studies.tidy_table import Figures


class _Differences(NamedTuple):
    graph: str | None
    """None stands for all the graphs together."""
    by_seed: list[float | None]


def judge(claim: ClaimSpec, figures: Figures, rows: list[Document], baseline: str | None) -> Iterator[Claim]:
    """One result for each metric and each combination of `claim.each`. `figures` are those of all the `rows`."""
    for choice in itertools.product(*claim.each.values()):
        each = dict(zip(claim.each, choice, strict=True))
        where = {**claim.where, **each}
        lower, higher = (_positions(rows, {**where, **side}) for side in (claim.lower, claim.higher))
        on_axes = figures if "axis" in where else figures.on_axis("group")
        for metric in claim.metrics:
            differences = _differences(_as_claimed(on_axes.of(metric), claim, baseline, lower), lower, higher)
            yield Claim(
                text=claim.text,
                metric=metric,
                each=each,
                graphs={graph: _verdict(by_seed) for graph, by_seed in differences.items() if graph is not None},
                overall=_verdict(differences.get(None, [])),
            )


def _positions(rows: list[Document], selection: Selection) -> list[int]:
    """Of the rows that match. Not in SQL, which would cast a value of the wrong type, or fail on it."""
    allowed = {column: value if isinstance(value, list) else [value] for column, value in selection.items()}
    return [position for position, row in enumerate(rows) if all(row[column] in allowed[column] for column in allowed)]


def _as_claimed(figures: Figures, claim: ClaimSpec, baseline: str | None, lower: list[int]) -> Figures:
    if claim.relative:
        figures = figures.minus("method", baseline)
    if "method" in claim.lower and not claim.change:
        # Predicting one class does not show that a method has the smaller gap.
        hollow = "is_hollow AND position IN (SELECT unnest(?::BIGINT[]))"
        figures = figures.then(f"SELECT * REPLACE (if({hollow}, NULL, value) AS value)", lower)
    if claim.change:
        splits = figures.extreme_splits()
        figures = figures.change(splits) if splits else figures.then("LIMIT 0")
    if claim.change == "absolute":
        figures = figures.then("SELECT * REPLACE (abs(value) AS value)")
    return figures


def _differences(figures: Figures, lower: list[int], higher: list[int]) -> dict[str | None, list[float | None]]:
    """For each seed, the mean of the `higher` rows less that of the `lower`. None where either side has a hole."""
    sides = figures.then(
        """
        SELECT
            *,
            position IN (SELECT unnest(?::BIGINT[])) AS is_low,
            position IN (SELECT unnest(?::BIGINT[])) AS is_high
        """,
        lower,
        higher,
    )
    # Summed in order of size, so that two sides with the same figures differ by exactly 0.
    by_seed = sides.then("""
        SELECT
            graph, min(position) FILTER (is_low) AS position,
            CASE WHEN count(value) = count(*) THEN
                favg(value ORDER BY value) FILTER (is_high) - favg(value ORDER BY value) FILTER (is_low)
            END AS difference
        WHERE is_low OR is_high GROUP BY GROUPING SETS ((graph, seed), (seed))
    """)
    by_graph = by_seed.then("""
        SELECT graph, list(difference) WHERE position IS NOT NULL GROUP BY graph ORDER BY min(position)
    """)
    return dict(by_graph.fetch(_Differences))


def _verdict(by_seed: list[float | None]) -> Verdict:
    """By the 95% t-interval of the mean difference. Seeds are the independent repeats."""
    differences = [each for each in by_seed if each is not None]
    seeds = len(differences)
    if seeds < 2:
        return Verdict("not judged", differences[0] if differences else None, None, seeds)
    mean = statistics.fmean(differences)
    margin = float(stdtrit(seeds - 1, 0.975) * statistics.stdev(differences) / seeds**0.5)
    if abs(mean) <= margin:
        return Verdict("within noise", mean, margin, seeds)
    return Verdict("held" if mean > 0 else "failed", mean, margin, seeds)
