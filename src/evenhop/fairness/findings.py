"""Failed tests as plain sentences, and the verdict."""

from collections.abc import Mapping, Sequence

import numpy as np

from evenhop.fairness.comparison import Comparison
from evenhop.fairness.counts import GAPS
from evenhop.fairness.document import Document, Finding


def percent(rate: float) -> str:
    return f"{100 * rate:.{2 if 0 < rate < 0.01 else 1 if 0 < rate < 0.1 or 0.99 < rate < 1 else 0}f}%"


def points(gap: float) -> str:
    return f"{100 * gap:.1f} points"


def describe_finding(
    comparison: Comparison, phrases: Sequence[str], classes: Sequence[str], positive: int | None, among: str
) -> tuple[str, str, int]:
    """The gap furthest above its chance level, a sentence on it, and the nodes that it harms."""
    excess = {name: gap["value"] - (gap["chance"] or 0) for name in reversed(GAPS) if (gap := comparison.gaps[name])}
    name = max(excess, key=lambda name: round(excess[name], 9))
    rates = comparison.tally.rates(name)
    smallest, largest = rates.extremes()
    column = rates.comparable[np.argmax(largest - smallest)]
    if name.startswith("parity") and positive is not None:
        column = positive
    judged = np.flatnonzero(rates.judged[:, column])
    values, totals = rates.values[judged, column], rates.totals[judged, column]
    worst, best = values.argmin(), values.argmax()

    who, outcome = "those", "are right"
    if name.startswith("parity"):
        outcome = f"are predicted {classes[column]!r}"
    elif name.startswith("opportunity"):
        who, outcome = f"those labelled {classes[column]!r}", "are predicted so"
    text = (
        f"Among {among}, {who} with {phrases[judged[worst]]} ({totals[worst]:,}) {outcome} "
        f"{percent(values[worst])} of the time, against {percent(values[best])} for those with "
        f"{phrases[judged[best]]} ({totals[best]:,})."
    )
    if name.startswith("parity"):
        # Either outcome may be the harm, so count the decisions that differ from the common rate.
        harmed = np.abs(values - np.average(values, weights=totals)) @ totals / 2
    else:
        harmed = (values[best] - values) @ totals
    return name, text, round(harmed)


def verdict(findings: Sequence[Finding], axes: Mapping[str, Document]) -> str:
    if findings:
        count, robust = len(findings), sum(finding["robust"] for finding in findings)
        return (
            "The model treats some groups differently, beyond what chance and class mix explain: "
            f"{count} finding{'s' * (count > 1)} ({robust or 'none'} robust)."
        )
    hidden = []
    for name, axis in axes.items():
        gap, rate = (axis["gaps"]["opportunity_mean"], "recall")
        if gap is None:
            gap, rate = axis["gaps"]["parity_mean"], "prediction rates"
        if gap is not None:
            hidden.append(f"{points(gap['high'])} in {rate} by {name}")
    if not hidden:
        return "Nothing could be judged: no axis has two groups that are large enough."
    return f"No gap beyond chance was found. These data could still hide a gap of up to {', or '.join(hidden)}."
