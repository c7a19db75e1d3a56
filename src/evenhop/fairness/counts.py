"""The count tensor, `counts[group, label, prediction]`, and the gaps that are read off it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array

GAPS = ("parity_mean", "parity_max", "opportunity_mean", "opportunity_max", "accuracy")
RATIOS = ("selection_ratio", "recall_ratio", "false_positive_ratio")


def count_tensor(group: Array, labels: Array, predicted: Array, groups: int, classes: int) -> Array:
    """The last label slot holds the unlabelled. Nodes of group -1 are left out."""
    slot = np.where(labels < 0, classes, labels)
    cell = ((group.astype(np.int64) + 1) * (classes + 1) + slot) * classes + predicted
    return np.bincount(cell, minlength=(groups + 1) * (classes + 1) * classes).reshape(-1, classes + 1, classes)[1:]


@dataclass(frozen=True, eq=False)
class Rates:
    """`hits[..., group, column]` out of `totals[group, column]`. Leading axes are simulated draws."""

    hits: Array
    totals: Array
    min_count: int

    @property
    def values(self) -> Array:
        shares: Array = self.hits / np.maximum(self.totals, 1)
        return shares

    @property
    def judged(self) -> Array:
        return self.totals >= self.min_count

    @property
    def comparable(self) -> Array:
        """The columns with a rate in two groups or more."""
        return np.flatnonzero(self.judged.sum(axis=0) >= 2)

    def extremes(self, values: Array | None = None) -> tuple[Array, Array]:
        """The smallest and the largest judged value of each comparable column."""
        chosen = (self.values if values is None else values)[..., self.comparable]
        judged = self.judged[:, self.comparable]
        return chosen.min(-2, where=judged, initial=np.inf), chosen.max(-2, where=judged, initial=-np.inf)

    def gap(self, name: str, values: Array | None = None) -> Array:
        """The spread over groups, then its mean or its largest over columns."""
        smallest, largest = self.extremes(values)
        spreads = largest - smallest
        return np.asarray(spreads.mean(axis=-1) if name.endswith("mean") else spreads.max(axis=-1))

    def column(self, column: int) -> Rates:
        return Rates(self.hits[..., [column]], self.totals[:, [column]], self.min_count)


@dataclass(frozen=True, eq=False)
class Tally:
    """All that gaps need of a count tensor, or of many shuffles of it."""

    predicted: Array
    """[..., group, class]"""
    correct: Array
    """[..., group, class]"""
    members: Array
    """[group, label slot]"""
    min_count: int

    @classmethod
    def of(cls, counts: Array, min_count: int) -> Tally:
        return cls(counts.sum(axis=1), np.einsum("gcc->gc", counts[:, :-1]), counts.sum(axis=2), min_count)

    def rates(self, name: str, positive: int = 1) -> Rates:
        """The rates that a gap or a ratio compares."""
        labelled = self.members[:, :-1]
        if name in ("parity_mean", "parity_max", "selection_ratio"):
            sizes = np.broadcast_to(self.members.sum(axis=1, keepdims=True), labelled.shape)
            rates = Rates(self.predicted, sizes, self.min_count)
        elif name == "accuracy":
            rates = Rates(self.correct.sum(-1, keepdims=True), labelled.sum(-1, keepdims=True), self.min_count)
        elif name == "false_positive_ratio":
            return Rates(labelled - self.correct, labelled, self.min_count).column(1 - positive)
        else:
            rates = Rates(self.correct, labelled, self.min_count)
        return rates.column(positive) if name in RATIOS else rates


def gap_values(counts: Array, min_count: int) -> dict[str, float | None]:
    tally = Tally.of(counts, min_count)
    return {name: float(r.gap(name)) if len((r := tally.rates(name)).comparable) else None for name in GAPS}


def label_parity(counts: Array, min_count: int) -> float | None:
    """The parity gap that a perfect classifier would have."""
    labelled = counts[:, :-1].sum(axis=2)
    rates = Rates(labelled, np.broadcast_to(labelled.sum(axis=1, keepdims=True), labelled.shape), min_count)
    return float(rates.gap("parity_mean")) if len(rates.comparable) else None
