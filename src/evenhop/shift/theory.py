"""Loveland and Koutra's theorem on the gap under a homophily shift: as printed, corrected, and simulated."""

from collections.abc import Sequence

import numpy as np

from evenhop.records.document import Document, to_document
from evenhop.records.theorem import TheoremPoint, TheoremRecord, TheoremSettings
from evenhop.support.errors import InputError, require_range
from evenhop.support.options import TheoremOptions


class LinearModel(TheoremOptions):
    """(A + I)XW fitted by least squares on nodes of one degree and one homophily."""

    def __post_init__(self) -> None:
        require_range(TheoremOptions.class_zero, self.class_zero, 1, self.nodes - 1)
        if abs(self.gain(0)) < 1e-9:
            raise InputError("At this degree and homophily a node's neighbours cancel it, so the gap is undefined.")

    def gain(self, alpha: float) -> float:
        """κ(h + α) = 1 + d(2(h + α) − 1): how many times its own features a node gets by adding its neighbours'."""
        return 1 + self.degree * (2 * (self.homophily + alpha) - 1)

    def printed(self, alpha: float) -> float:
        """μ_s² k κ(h + α) / (n κ(h) (μ_l² + μ_s²))"""
        return self._numerator(alpha) / (self.label_signal**2 + self.attribute_signal**2)

    def corrected(self, alpha: float) -> float:
        """2 μ_s² k κ(h + α) / (n κ(h) (μ_l² + μ_s² + σ²))"""
        return 2 * self._numerator(alpha) / (self.label_signal**2 + self.attribute_signal**2 + self.noise**2)

    def _numerator(self, alpha: float) -> float:
        return self.attribute_signal**2 * self.class_zero * self.gain(alpha) / (self.nodes * self.gain(0))

    def simulated(self, alphas: Sequence[float], fits: int, seed: int) -> list[tuple[float, float]]:
        """For each α, the mean gap between two test nodes that differ in their attribute, and its standard error."""
        random = np.random.default_rng(seed)
        means = np.array([self.label_signal, self.attribute_signal])
        is_zero = np.arange(self.nodes) < self.class_zero
        gaps = np.empty(fits)
        for fit in range(fits):
            features = np.where(is_zero, -1, 1)[:, None] * random.normal(means, self.noise, (self.nodes, 2))
            weights = np.linalg.lstsq(self.gain(0) * features, is_zero.astype(float))[0]
            # Both test nodes are of class 0, and only the sign of the attribute's feature differs.
            first, second = random.normal(means, self.noise, (2, 2)) * [[-1, -1], [-1, 1]]
            gaps[fit] = (first - second) @ weights
        # The model is linear, so a shift only multiplies the gap, and the same fits serve every α.
        mean, error = gaps.mean(), gaps.std(ddof=1) / np.sqrt(fits)
        return [(float(self.gain(alpha) * mean), float(abs(self.gain(alpha)) * error)) for alpha in alphas]


def gap_curve(model: LinearModel, seed: int) -> Document:
    """The gap for test nodes of each homophily from 0 to 1."""
    alphas = (np.linspace(0, 1, 11) - model.homophily).round(10).tolist()
    points = [
        TheoremPoint(alpha, model.printed(alpha), model.corrected(alpha), simulated=mean, standard_error=error)
        for alpha, (mean, error) in zip(alphas, model.simulated(alphas, model.fits, seed), strict=True)
    ]
    return to_document(TheoremRecord(settings=TheoremSettings(**vars(model), seed=seed), points=points))
