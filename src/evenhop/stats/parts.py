"""A gap as three parts that add up: skewed scores, base rates, and a weaker signal.

Each class is taken against the rest, and the gap is measured at three steps:

0. as the model decides;
1. with the class's margin recalibrated within each group, by logistic regression (Platt, 1999);
2. with each group's prior also moved to the common one, by a shift in log-odds (Saerens et al., 2002).

What step 1 removes is due to skewed scores, what step 2 removes to base rates, and the rest to a weaker signal. The
user's operating point is kept throughout: the number of nodes that get the class or, where the scores are skewed about
it, the threshold. A Poisson bootstrap of the bins says whether the largest part is surely so.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evenhop.graph import Array
from evenhop.measures.cells import ScoreBins

_DRAWS = 200
_SUPPORT, _BEYOND_DOUBT = 0.9, 2.8
"""A part is named if it is the largest in this share of the draws, and this many standard errors above 0."""
_RIDGE = 0.1
_ROUGHLY_CALIBRATED, _SKEWED_APART = 2, 0.75
"""In log-odds."""
_STRAY_DECISIONS = 0.02
_OTHER, _OWN = 0, 1
"""The first two truths of `ScoreBins`: another class, and this one. The third is that of the unlabelled."""
_AT_ONE_PRIOR = 2
"""The last step."""


@dataclass(frozen=True)
class Parts:
    miscalibrated: float
    base_rate: float
    weak_signal: float
    largest: int | None
    """Its place among the three, if resampling supports it."""


def has_enough_labels(bins: ScoreBins, least: int) -> bool:
    """Whether each group has `least` labels of the class, and as many of the others."""
    return bool(((bins.counts / bins.unit).sum(axis=(1, 3))[:, :2] >= least).all())


def follows_the_score(bins: ScoreBins) -> bool:
    """Whether one threshold, somewhere within a bin, gives nearly all the decisions."""
    passed_over, chosen = bins.counts.sum(axis=(0, 2)).T
    stray = (chosen.cumsum() - chosen) + (passed_over.sum() - passed_over.cumsum())
    return bool(stray.min() <= _STRAY_DECISIONS * min(chosen.sum(), passed_over.sum()))


def of_recall(bins: ScoreBins, random: np.random.Generator) -> Parts:
    """The parts of the gap in one class's recall. In `bins`, the group with the lower rate comes first."""
    counts, chosen = _decisions_by_step(bins, random)
    return _parts(chosen[..., _OWN] / np.maximum(counts[..., _OWN], 1))


def of_selection(bins: ScoreBins, random: np.random.Generator) -> Parts:
    """The parts of the gap in how often one class is predicted. At one prior, the groups also have one class mix."""
    counts, chosen = _decisions_by_step(bins, random)
    rates = chosen.sum(axis=-1) / np.maximum(counts.sum(axis=-1), 1)
    labelled = np.maximum(counts[..., :2], 1)
    common_mix = labelled.sum(axis=1, keepdims=True) / labelled.sum(axis=(1, 2), keepdims=True)
    rates[_AT_ONE_PRIOR] = (chosen[_AT_ONE_PRIOR, ..., :2] / labelled * common_mix).sum(axis=-1)
    return _parts(rates)


def of_accuracy(by_class: Sequence[ScoreBins], random: np.random.Generator) -> Parts:
    """The parts of the gap in accuracy, from the bins of each class."""
    decisions = [_decisions_by_step(bins, random) for bins in by_class]
    members = np.stack([counts[..., _OWN] for counts, _ in decisions], axis=-1)  # [draw, group, class]
    correct = np.stack([chosen[..., _OWN] for _, chosen in decisions], axis=-1)  # [step, draw, group, class]
    rates = correct.sum(axis=-1) / np.maximum(members.sum(axis=-1), 1)
    # A class that one group lacks has no recall there to compare.
    in_both = members.sum(axis=1, keepdims=True) * members.all(axis=1, keepdims=True)
    common_mix = in_both / np.maximum(in_both.sum(axis=-1, keepdims=True), 1)
    rates[_AT_ONE_PRIOR] = (correct[_AT_ONE_PRIOR] / np.maximum(members, 1) * common_mix).sum(axis=-1)
    return _parts(rates)


def _parts(rates: Array) -> Parts:
    """From `rates[step, draw, group]`, where the first draw is the data itself."""
    as_it_is, recalibrated, at_one_prior = rates[..., 1] - rates[..., 0]
    parts = np.stack([as_it_is - recalibrated, recalibrated - at_one_prior, at_one_prior], axis=1)
    observed, drawn = parts[0], parts[1:]
    largest = int(observed.argmax())
    is_supported = (drawn.argmax(axis=1) == largest).mean() >= _SUPPORT
    is_real = observed[largest] > _BEYOND_DOUBT * drawn[:, largest].std()
    miscalibrated, base_rate, weak_signal = observed.tolist()
    return Parts(miscalibrated, base_rate, weak_signal, largest if is_supported and is_real else None)


def _decisions_by_step(bins: ScoreBins, random: np.random.Generator) -> tuple[Array, Array]:
    """The nodes, [draw, group, truth], and those that get the class at each step, [step, draw, group, truth]."""
    resampled = random.poisson(bins.counts / bins.unit, (_DRAWS, *bins.counts.shape)) * bins.unit
    drawn = np.concatenate([bins.counts[None], resampled])
    counts = drawn.sum(axis=-1).astype(float)  # [draw, group, bin, truth]
    nodes, by_truth = counts.sum(axis=-1), counts.sum(axis=2)
    chosen = drawn[..., 1].sum(axis=2)

    recalibrated = _recalibrated_edges(bins, counts)
    to_common_prior = _prior_log_odds(by_truth.sum(axis=1, keepdims=True)) - _prior_log_odds(by_truth)
    at_one_prior = recalibrated + to_common_prior[..., None]

    keeps_threshold = bins.threshold is not None and _is_skewed_about(
        bins.threshold, recalibrated[0], nodes[0], chosen[0].sum(axis=-1)
    )
    by_step = [chosen]
    for log_odds in (recalibrated, at_one_prior):
        if keeps_threshold:
            threshold = np.full(len(counts), bins.threshold)
        else:
            threshold = _threshold_for(chosen.sum(axis=(1, 2)), log_odds, nodes)
        by_step.append(np.einsum("dgb,dgbt->dgt", _share_above(log_odds, threshold), counts))
    return by_truth, np.stack(by_step)


def _prior_log_odds(by_truth: Array) -> Array:
    return np.asarray(np.log((by_truth[..., _OWN] + 0.5) / (by_truth[..., _OTHER] + 0.5)))


def _recalibrated_edges(bins: ScoreBins, counts: Array) -> Array:
    """[draw, group, edge]: the class's log-odds at the bins' edges, from `counts[draw, group, bin, truth]`."""
    data = counts[:1]
    candidates = _candidate_edges(bins)
    fits = [_fit_logistic(edges, data, np.zeros((2, 1, 2)), steps=30) for edges in candidates]
    best = min(range(len(fits)), key=lambda place: _log_loss(candidates[place], fits[place], data))
    edges, fit = candidates[best], fits[best]
    # Each draw starts from the fit to the data, and so needs few steps.
    slope, bias = _fit_logistic(edges, counts, np.repeat(fit, len(counts), axis=1), steps=4)
    return np.asarray(np.maximum(slope, 1e-3)[..., None] * edges + bias[..., None])


def _candidate_edges(bins: ScoreBins) -> list[Array]:
    """The bins' edges standardised, and as normal scores of their ranks: a score need not be linear in the log-odds."""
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


def _log_loss(edges: Array, fit: Array, counts: Array) -> float:
    slope, bias = fit
    log_odds = slope[..., None] * (edges[:-1] + edges[1:]) / 2 + bias[..., None]
    loss = counts[..., _OWN] * np.logaddexp(0, -log_odds) + counts[..., _OTHER] * np.logaddexp(0, log_odds)
    return float(loss.sum())


def _fit_logistic(edges: Array, counts: Array, fit: Array, steps: int) -> Array:
    """[slope and bias, draw, group]: a logistic regression of the class on the bins' middles, from the start `fit`.

    It takes Newton steps of at most 1, for every draw and group at once.
    """
    x = (edges[:-1] + edges[1:]) / 2
    own = counts[..., _OWN]
    labelled = own + counts[..., _OTHER]
    for _ in range(steps):
        slope, bias = fit
        probability = (1 + np.tanh((slope[..., None] * x + bias[..., None]) / 2)) / 2
        residuals = own - labelled * probability
        by_slope, by_bias = residuals @ x - _RIDGE * slope, residuals.sum(axis=-1)
        # The Hessian is [[xx, x1], [x1, ones]], and is inverted by hand.
        weights = labelled * probability * (1 - probability)
        xx, x1, ones = weights @ x**2 + _RIDGE, weights @ x, weights.sum(axis=-1) + _RIDGE
        step = np.stack([ones * by_slope - x1 * by_bias, xx * by_bias - x1 * by_slope]) / (xx * ones - x1**2)
        fit = fit + step / np.maximum(np.abs(step).max(axis=0), 1)
    return fit


def _share_above(log_odds: Array, threshold: Array) -> Array:
    """[draw, group, bin]: the share of each bin above its draw's threshold, taken as even within the bin."""
    widths = np.maximum(np.diff(log_odds), 1e-9)
    return np.asarray(((log_odds[..., 1:] - threshold[:, None, None]) / widths).clip(0, 1))


def _threshold_for(wanted: Array, log_odds: Array, nodes: Array) -> Array:
    """[draw]: the threshold above which there are `wanted` of `nodes[draw, group, bin]`, by bisection."""
    low, high = log_odds.min(axis=(1, 2)), log_odds.max(axis=(1, 2))
    for _ in range(16):
        middle = (low + high) / 2
        too_many = (_share_above(log_odds, middle) * nodes).sum(axis=(1, 2)) > wanted
        low, high = np.where(too_many, middle, low), np.where(too_many, high, middle)
    return np.asarray((low + high) / 2)


def _is_skewed_about(threshold: float, log_odds: Array, nodes: Array, chosen: Array) -> bool:
    """Whether the groups' decisions turn at different true log-odds, one of them near the threshold.

    Otherwise, recalibrating to the threshold would move both groups alike, and pass that off as a cause. The arrays are
    those of the data alone, so their first axis is the group.
    """
    turning = _threshold_for(chosen, log_odds[:, None], nodes[:, None])
    return bool(np.ptp(turning) >= _SKEWED_APART and np.abs(turning - threshold).min() <= _ROUGHLY_CALIBRATED)
