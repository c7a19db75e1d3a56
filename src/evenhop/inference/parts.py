"""A gap as three parts that add up: skewed scores, base rates, and a weaker signal.

Each class is taken against the rest. Its margin is recalibrated within each group, which leaves the gap G1; each
group's prior is then moved to the common one, which leaves G2. The user's operating point is kept throughout: the
number of nodes that get the class or, where the scores are skewed about it, the threshold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import ScoreBins

_DRAWS = 200
_SUPPORT, _BEYOND_DOUBT = 0.9, 2.8
_RIDGE = 0.1
_ROUGHLY_CALIBRATED, _SKEWED_APART = 2, 0.75
"""In log-odds."""
_STRAY_DECISIONS = 0.02
_OTHER, _OWN = 0, 1


@dataclass(frozen=True)
class Parts:
    miscalibrated: float
    base_rate: float
    weak_signal: float
    largest: int | None
    """Its place among the three, if resampling supports it."""


def has_enough_labels(bins: ScoreBins, least: int) -> bool:
    return bool((bins.counts.sum(axis=(1, 3))[:, :2] >= least).all())


def follows_the_score(bins: ScoreBins) -> bool:
    """Whether one threshold, somewhere within a bin, gives nearly all the decisions."""
    passed_over, chosen = bins.counts.sum(axis=(0, 2)).T
    stray = (chosen.cumsum() - chosen) + (passed_over.sum() - passed_over.cumsum())
    return bool(stray.min() <= _STRAY_DECISIONS * min(chosen.sum(), passed_over.sum()))


def of_recall(bins: ScoreBins, random: np.random.Generator) -> Parts:
    counts, chosen = _three_ways(bins, random)
    return _parts(chosen[..., _OWN] / np.maximum(counts[..., _OWN], 1))


def of_selection(bins: ScoreBins, random: np.random.Generator) -> Parts:
    counts, chosen = _three_ways(bins, random)
    rates = chosen.sum(axis=-1) / np.maximum(counts.sum(axis=-1), 1)
    labelled = np.maximum(counts[..., :2], 1)
    common_mix = labelled.sum(axis=1, keepdims=True) / labelled.sum(axis=(1, 2), keepdims=True)
    rates[2] = (chosen[2, ..., :2] / labelled * common_mix).sum(axis=-1)
    return _parts(rates)


def of_accuracy(by_class: Sequence[ScoreBins], random: np.random.Generator) -> Parts:
    ways = [_three_ways(bins, random) for bins in by_class]
    members, correct = (np.stack([each[..., _OWN] for each in part], axis=-1) for part in zip(*ways, strict=True))
    rates = correct.sum(axis=-1) / np.maximum(members.sum(axis=-1), 1)
    # A class that one group lacks has no recall there to compare.
    in_both = members.sum(axis=1, keepdims=True) * members.all(axis=1, keepdims=True)
    common_mix = in_both / np.maximum(in_both.sum(axis=-1, keepdims=True), 1)
    rates[2] = (correct[2] / np.maximum(members, 1) * common_mix).sum(axis=-1)
    return _parts(rates)


def _parts(rates: Array) -> Parts:
    """From [step, draw, group], where the first draw is the data itself."""
    as_it_is, recalibrated, at_one_prior = rates[..., 1] - rates[..., 0]
    parts = np.stack([as_it_is - recalibrated, recalibrated - at_one_prior, at_one_prior], axis=1)
    observed, drawn = parts[0], parts[1:]
    largest = int(observed.argmax())
    is_supported = (drawn.argmax(axis=1) == largest).mean() >= _SUPPORT
    is_real = observed[largest] > _BEYOND_DOUBT * drawn[:, largest].std()
    miscalibrated, base_rate, weak_signal = observed.tolist()
    return Parts(miscalibrated, base_rate, weak_signal, largest if is_supported and is_real else None)


def _three_ways(bins: ScoreBins, random: np.random.Generator) -> tuple[Array, Array]:
    """The nodes, [draw, group, truth], and those that get the class at each step, [step, draw, group, truth]."""
    drawn = np.concatenate([bins.counts[None], random.poisson(bins.counts, (_DRAWS, *bins.counts.shape))])
    counts, chosen = drawn.sum(axis=-1).astype(float), drawn[..., 1].sum(axis=2)
    edges, start = max((_fitted(scale, counts[:1]) for scale in _scales(bins)), key=lambda fit: fit[0])[1:]
    slope, bias = _newton(edges, counts, np.repeat(start, len(counts), axis=1), steps=4)
    log_odds = np.maximum(slope, 1e-3)[..., None] * edges + bias[..., None]

    by_truth = counts.sum(axis=2)
    prior, common = (
        np.log((each[..., _OWN] + 0.5) / (each[..., _OTHER] + 0.5))
        for each in (by_truth, by_truth.sum(1, keepdims=True))
    )
    recalibrated, nodes = (log_odds, log_odds + (common - prior)[..., None]), counts.sum(axis=-1)
    if bins.threshold is not None and _is_skewed_about(bins.threshold, log_odds[0], nodes[0], chosen[0].sum(axis=-1)):
        thresholds = [np.full(len(counts), bins.threshold)] * 2
    else:
        thresholds = [_threshold_for(chosen.sum(axis=(1, 2)), each, nodes) for each in recalibrated]
    steps = [np.einsum("dgb,dgbt->dgt", _above(*step), counts) for step in zip(recalibrated, thresholds, strict=True)]
    return by_truth, np.stack([chosen, *steps])


def _scales(bins: ScoreBins) -> list[Array]:
    """The bins' edges as they are, and by rank: a score need not be linear in the log-odds."""
    sizes = bins.counts.sum(axis=(0, 2, 3)) + 0.5
    below = (np.append(0, sizes.cumsum()) + 0.5) / (sizes.sum() + 1)
    middles = (bins.edges[:-1] + bins.edges[1:]) / 2
    centre = np.average(middles, weights=sizes)
    spread = np.sqrt(np.average((middles - centre) ** 2, weights=sizes)) or 1
    edges = (bins.edges - centre) / spread
    if len(edges) > 3:
        # The outermost nodes are far from most of their bin's.
        edges[0], edges[-1] = (edges[0] + edges[1]) / 2, (edges[-1] + edges[-2]) / 2
    return [edges, np.array([NormalDist().inv_cdf(share) for share in below])]


def _fitted(edges: Array, counts: Array) -> tuple[float, Array, Array]:
    """The log-likelihood, the edges and the fit."""
    fit = _newton(edges, counts, np.zeros((2, 1, 2)), steps=30)
    log_odds = fit[0][..., None] * (edges[:-1] + edges[1:]) / 2 + fit[1][..., None]
    loss = counts[..., _OWN] * np.logaddexp(0, -log_odds) + counts[..., _OTHER] * np.logaddexp(0, log_odds)
    return -float(loss.sum()), edges, fit


def _newton(edges: Array, counts: Array, fit: Array, steps: int) -> Array:
    """A logistic slope and bias, [2, draw, group], for every draw and group at once."""
    x, own, labelled = (edges[:-1] + edges[1:]) / 2, counts[..., _OWN], counts[..., _OWN] + counts[..., _OTHER]
    for _ in range(steps):
        chance = (1 + np.tanh((fit[0][..., None] * x + fit[1][..., None]) / 2)) / 2
        missed, weights = own - labelled * chance, labelled * chance * (1 - chance)
        by_slope, by_bias = missed @ x - _RIDGE * fit[0], missed.sum(axis=-1)
        xx, x1, ones = weights @ x**2 + _RIDGE, weights @ x, weights.sum(axis=-1) + _RIDGE
        step = np.stack([ones * by_slope - x1 * by_bias, xx * by_bias - x1 * by_slope]) / (xx * ones - x1**2)
        fit = fit + step / np.maximum(np.abs(step).max(axis=0), 1)
    return fit


def _above(log_odds: Array, threshold: Array) -> Array:
    """[draw, group, bin]: the share of each bin above its draw's threshold, taken as even within the bin."""
    widths = np.maximum(np.diff(log_odds), 1e-9)
    return np.asarray(((log_odds[..., 1:] - threshold[:, None, None]) / widths).clip(0, 1))


def _threshold_for(wanted: Array, log_odds: Array, nodes: Array) -> Array:
    """[draw]: the one above which there are `wanted` of `nodes[draw, group, bin]`, by bisection."""
    low, high = log_odds.min(axis=(1, 2)), log_odds.max(axis=(1, 2))
    for _ in range(16):
        middle = (low + high) / 2
        too_many = (_above(log_odds, middle) * nodes).sum(axis=(1, 2)) > wanted
        low, high = np.where(too_many, middle, low), np.where(too_many, high, middle)
    return np.asarray((low + high) / 2)


def _is_skewed_about(threshold: float, log_odds: Array, nodes: Array, chosen: Array) -> bool:
    """Whether the groups' decisions turn at different true chances, one of them near that which the threshold names.

    Otherwise, recalibrating to the threshold would move both groups alike, and pass that off as a cause.
    """
    turning = _threshold_for(chosen, log_odds[:, None], nodes[:, None])
    return bool(np.ptp(turning) >= _SKEWED_APART and np.abs(turning - threshold).min() <= _ROUGHLY_CALIBRATED)
