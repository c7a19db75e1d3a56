"""Splits that put the common kinds of node in training and the rare kinds in test."""

import numpy as np
from scipy.special import expit

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories, Graph
from evenhop.graph.structure import MAX_BINS, bin_names, emd
from evenhop.results.document import Document, share
from evenhop.support import defaults
from evenhop.support.errors import InputError, as_whole, require_choice, require_range, require_seed

TEST_SHARE, VALIDATION_SHARE = 0.2, 0.2
MAX_GAMMA = 1000


def training_shares(sizes: Array, gamma: float, scaled: bool) -> Array:
    """The share of each bin that goes to training. Its odds are P^γ over P^-γ, each normalised."""
    from scipy.optimize import brentq

    filled = sizes > 0
    powers = gamma * np.log(sizes[filled] / sizes.sum())
    log_odds = 2 * powers - np.logaddexp.reduce(powers) + np.logaddexp.reduce(-powers)
    if scaled:
        reach = np.abs(log_odds).max() + 10
        log_odds += brentq(
            lambda by: np.average(expit(log_odds + by), weights=sizes[filled]) - 1 + TEST_SHARE, -reach, reach
        )
    shares = np.zeros(len(sizes))
    shares[filled] = expit(log_odds)
    return shares


def degree_bins(degree: Array, bins: int) -> Categories:
    """Equal steps of log(1 + degree). Quantiles would make every bin as common as the next, and shift nothing."""
    top = int(np.nanmax(degree))
    starts = np.unique(np.ceil(np.expm1(np.linspace(np.log1p(np.nanmin(degree)), np.log1p(top), bins + 1)[:-1]) - 1e-6))
    names = tuple(
        f"{a:.0f}–{b:.0f}" if a < b else f"{a:.0f}" for a, b in zip(starts, [*(starts[1:] - 1), top], strict=True)
    )
    return Categories(np.where(np.isnan(degree), -1, np.searchsorted(starts, degree, side="right") - 1), names)


def shifted_split(
    graph: Graph,
    gamma: float,
    *,
    by: str = defaults.SHIFT_BY,
    bins: int = defaults.BINS,
    scaled: bool = defaults.SHIFT_IS_SCALED,
    seed: int = defaults.SEED,
) -> tuple[Array, Document]:
    require_range("--gamma", gamma, 0, MAX_GAMMA)
    require_choice("--by", by, ("homophily", "degree"))
    require_choice("`scaled`", scaled, (True, False))
    bins = as_whole("--bins", bins, 2, MAX_BINS)
    require_seed(seed)
    labelled = np.flatnonzero(graph.labels.codes >= 0)
    if not len(labelled):
        raise InputError(f"{graph.name} has no labelled nodes to split.")
    if by == "degree":
        groups = degree_bins(graph.degree()[labelled], bins)
    else:
        groups = Categories(graph.homophily_bins(bins)[labelled], bin_names(bins))
    sizes = groups.sizes()
    shares = training_shares(sizes, gamma, scaled) if sizes.any() else np.zeros(len(sizes))
    overall = np.average(shares, weights=sizes) if sizes.any() else 1 - TEST_SHARE

    random = np.random.default_rng(seed)
    parts = np.full(len(labelled), TEST, np.int8)
    for code, drawn in [*enumerate(shares), (-1, overall)]:
        members = random.permutation(np.flatnonzero(groups.codes == code))
        parts[members[: round(drawn * len(members))]] = TRAIN
    training = random.permutation(np.flatnonzero(parts == TRAIN))
    parts[training[: round(VALIDATION_SHARE * len(training))]] = VAL
    split = np.full(graph.nodes, NO_SPLIT, np.int8)
    split[labelled] = parts

    train, val, test = (groups[parts == part].sizes() for part in (TRAIN, VAL, TEST))
    return split, {
        "kind": "split",
        "format": 1,
        "graph": graph.name,
        "settings": {"gamma": gamma, "by": by, "bins": bins, "scaled": scaled, "seed": seed},
        "bins": list(groups.names),
        "train": train.tolist(),
        "val": val.tolist(),
        "test": test.tolist(),
        "undefined": int((groups.codes < 0).sum()),
        "unlabelled": graph.nodes - len(labelled),
        "training_share": share(len(training), len(labelled)),
        "emd": emd(train + val, test),
    }
