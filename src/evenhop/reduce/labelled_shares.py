"""Who got a label: whether that follows the model, and the weights that undo it.

Counts end in [without a label, with one]. `by_band` is [decision, band, 2], where a band is a narrow range of the
model's score. `by_group` has [decision, group, band, 2] for each axis.
"""

from collections.abc import Mapping, Sequence
from itertools import groupby
from statistics import NormalDist

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.cells import Cells
from evenhop.measures.weights import MATTERS

NOTABLE_RATIO = 1.25
FEWEST_LABELS = 20
"""With fewer, nothing is said of a decision's other nodes."""
_LEVEL = 0.0015
"""For each of four families: decisions and scores, among all nodes and within groups."""
_WORTH_A_STRATUM = 8
"""As G². A needless stratum costs little, so this is far below what `follow_the_model` asks."""
_NEAREST_LABELS, _SMALLEST_HOLE = 5, 0.05
_ROUNDS, _PRIOR_LABELS = 12, 0.5


def follow_the_model(models: Sequence[Sequence[Array]]) -> bool:
    """Whether the labelled share differs by decision or by score, beyond chance and by a quarter or more."""
    of_all, of_groups = [each[0].sum(axis=1) for each in models], [counts for each in models for counts in each]
    families = [[_each_against_the_rest(counts.sum(axis=-2)) for counts in each] for each in (of_all, of_groups)]
    families += [[_on_each_side(counts) for counts in each] for each in (of_all, of_groups)]
    return any(_any_differ(np.concatenate(family, axis=1)) for family in families)


def _each_against_the_rest(counts: Array) -> Array:
    """[side, pair, 2]. Two decisions make one pair."""
    pairs = np.array([counts, counts.sum(axis=0) - counts])
    return (pairs[:, :1] if len(counts) == 2 else pairs).reshape(2, -1, 2)


def _on_each_side(counts: Array) -> Array:
    """[side, cut, 2], for each cut between the bands of `counts[..., band, 2]`."""
    below = counts.cumsum(axis=-2)
    return np.array([below, below[..., -1:, :] - below]).reshape(2, -1, 2)


def _any_differ(pairs: Array) -> bool:
    pairs = pairs[:, pairs.any(axis=2).all(axis=0)]
    shares = quotient(pairs[..., 1], pairs.sum(axis=2))
    z = NormalDist().inv_cdf(_LEVEL / 2 / max(pairs.shape[1], 1))
    return bool(((_g_squared(pairs) > z**2) & (shares.max(axis=0) >= NOTABLE_RATIO * shares.min(axis=0))).any())


def _g_squared(pairs: Array) -> Array:
    """[pair]: the likelihood ratio statistic against one labelled share on both sides."""
    expected = pairs.sum(axis=2, keepdims=True) * quotient(pairs.sum(axis=0), pairs.sum(axis=(0, 2))[:, None])
    return np.asarray(2 * (pairs * np.log(np.where(pairs > 0, quotient(pairs, expected), 1))).sum(axis=(0, 2)))


def strata_of_bands(by_band: Array) -> Array:
    """[..., band]: a number for each run of bands that have about one labelled share, and a label between them."""

    def starts(counts: Array) -> list[int]:
        pairs = _on_each_side(counts)
        evidence = _g_squared(pairs) * pairs[..., 1].all(axis=0)
        cut = int(evidence.argmax()) + 1
        if evidence.max() < _WORTH_A_STRATUM:
            return [0]
        return [*starts(counts[:cut]), *(cut + start for start in starts(counts[cut:]))]

    is_start = [np.isin(np.arange(len(counts)), starts(counts)) for counts in by_band.reshape(-1, *by_band.shape[-2:])]
    return np.asarray(np.cumsum(is_start).reshape(by_band.shape[:-1]) - 1)


def strata_within_groups(counts: Array) -> Array:
    """[decision, group, band]: runs of bands in which a group's labelled share is one multiple of everyone's."""
    by_band = counts.sum(axis=1)
    strata = strata_of_bands(by_band)
    labelled, nodes = (np.bincount(strata.ravel(), each.ravel()) for each in (by_band[..., 1], by_band.sum(axis=2)))
    expected = counts.sum(axis=3) * quotient(labelled, nodes)[strata][:, None]
    # Among this many trials, the labels are as Poisson counts about what is expected.
    return strata_of_bands(np.stack([1000 * expected, counts[..., 1]], axis=-1))


def with_few_labels(by_band: Array) -> Array:
    """[decision]: whether it has almost none, and far fewer than another decision's share would give it."""
    nodes, labelled = by_band.sum(axis=(1, 2)), by_band[..., 1].sum(axis=1)
    counts = (nodes > 0) if len(nodes) == 2 else (nodes >= MATTERS * nodes.sum())
    return np.asarray(counts & (labelled < FEWEST_LABELS) & (4 * labelled <= nodes * quotient(labelled, nodes).max()))


def with_unlabelled_scores(by_group: Sequence[Array]) -> Array:
    """[decision]: whether its labels stop short of some of its scores, as where a queue is worked from the top."""

    def nearest_share(counts: Array) -> float:
        reached = counts.cumsum(axis=0)
        enough = reached[reached[:, 1] >= _NEAREST_LABELS]
        return float(enough[0, 1] / enough[0].sum()) if len(enough) else 1

    def has_a_hole(counts: Array, of_decision: int) -> bool:
        if counts[:, 1].sum() < 2 * _NEAREST_LABELS:
            return False
        for has_labels, run in groupby(range(len(counts)), lambda band: counts[band, 1] > 0):
            bands = list(run)
            nodes, beside = counts[bands].sum(), (counts[: bands[0]][::-1], counts[bands[-1] + 1 :])
            is_large = not has_labels and nodes >= _SMALLEST_HOLE * of_decision
            if is_large and nodes * min(map(nearest_share, beside)) >= FEWEST_LABELS:
                return True
        return False

    of_all_and_groups = np.concatenate([by_group[0].sum(axis=1, keepdims=True), *by_group], axis=1)
    return np.array([any(has_a_hole(counts, each[0].sum()) for counts in each) for each in of_all_and_groups])


def with_an_unlabelled_group(by_group: Sequence[Array]) -> Array:
    """[decision]: whether groups that hold much of it have no label there, though the others' share would give many."""

    def passed_over(counts: Array) -> Array:
        without, labelled = counts.sum(axis=2).transpose(2, 0, 1)
        nodes = counts.sum(axis=(1, 2, 3))
        expected = without * quotient(labelled.sum(axis=1), nodes)[:, None]
        return quotient((without * ((labelled == 0) & (expected >= FEWEST_LABELS))).sum(axis=1), nodes)

    return np.asarray(np.max(list(map(passed_over, by_group)), axis=0) > MATTERS)


def raked(labelled: Cells, exact: Mapping[str, Array], rough: Mapping[str, Array]) -> dict[str, Array]:
    """For each key, a factor for each code, so that the labels' products add up to the nodes that have that code.

    It is iterative proportional fitting (Deming and Stephan, 1940). The `rough` totals may be many and contradict
    each other, so each of their factors is drawn towards 1 by half a label.
    """
    factors = {name: np.ones(len(nodes)) for name, nodes in {**exact, **rough}.items()}
    weights = labelled.nodes.astype(float)
    for name, nodes in [*exact.items(), *[*rough.items(), *exact.items()] * _ROUNDS]:
        codes = labelled.keys[name]
        weights /= factors[name][codes]
        so_far = np.bincount(codes, weights, len(nodes))
        prior = _PRIOR_LABELS * quotient(so_far, np.bincount(codes, labelled.nodes, len(nodes))) * (name in rough)
        factors[name] = np.where(so_far > 0, quotient(nodes + prior, so_far + prior), 1)
        weights *= factors[name][codes]
    return factors
