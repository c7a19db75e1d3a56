"""Splits that put the common kinds of node in training and the rare kinds in test."""

import numpy as np
from scipy.special import expit

from evenhop.graph import NO_SPLIT, TEST, TRAIN, VAL, Array, Categories, Graph
from evenhop.graph.structure import bin_names, emd
from evenhop.records.document import Document, to_document
from evenhop.records.split import SplitRecord, SplitSettings
from evenhop.support.errors import InputError
from evenhop.support.options import RunOptions, SplitOptions

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.2
"""Of the nodes that are not test nodes."""


def training_shares(sizes: Array, gamma: float, scaled: bool) -> Array:
    """The share of each bin that goes to training, as in Loveland and Koutra.

    With P the bins' shares of the nodes, a bin's odds are (P^γ / ΣP^γ) / (P^-γ / ΣP^-γ). If `scaled`, all the odds are
    multiplied by the one factor that leaves `TEST_SHARE` of the nodes for testing.
    """
    from scipy.optimize import brentq

    filled = sizes > 0
    # In logarithms, because a large γ would overflow.
    log_powers = gamma * np.log(sizes[filled] / sizes.sum())
    log_odds = 2 * log_powers - np.logaddexp.reduce(log_powers) + np.logaddexp.reduce(-log_powers)

    def excess_in_training(log_factor: float) -> float:
        return float(np.average(expit(log_odds + log_factor), weights=sizes[filled]) - 1 + TEST_SHARE)

    if scaled:
        bound = np.abs(log_odds).max() + 10
        log_odds += brentq(excess_in_training, -bound, bound)
    shares = np.zeros(len(sizes))
    shares[filled] = expit(log_odds)
    return shares


def degree_bins(degree: Array, bins: int) -> Categories:
    """Equal steps of log(1 + degree). Quantiles would make every bin as common as the next, and shift nothing."""
    top = int(np.nanmax(degree))
    steps = np.expm1(np.linspace(np.log1p(np.nanmin(degree)), np.log1p(top), bins + 1)[:-1])
    # A step that should be whole may come back from the logarithm a little above.
    starts = np.unique(np.ceil(steps - 1e-6))
    ends = [*(starts[1:] - 1), top]
    names = [
        f"{start:.0f}–{end:.0f}" if start < end else f"{start:.0f}" for start, end in zip(starts, ends, strict=True)
    ]
    codes = np.searchsorted(starts, degree, side="right") - 1
    return Categories(np.where(np.isnan(degree), -1, codes), tuple(names))


def shifted_split(
    graph: Graph,
    gamma: float,
    *,
    by: str = SplitOptions.by.default,
    bins: int = SplitOptions.bins.default,
    scaled: bool = SplitOptions.scaled.default,
    seed: int = RunOptions.seed.default,
) -> tuple[Array, Document]:
    """Each node's part of the split, and the account of it."""
    SplitOptions(gamma=gamma, by=by, bins=bins, scaled=scaled)  # It refuses what a study's file may hold.
    RunOptions.seed.checked(seed)
    labelled = np.flatnonzero(graph.labels.codes >= 0)
    if not len(labelled):
        raise InputError(f"{graph.name} has no labelled nodes to split.")
    if by == "degree":
        groups = degree_bins(graph.degree()[labelled], bins)
    else:
        groups = Categories(graph.homophily_bins(bins)[labelled], bin_names(bins))
    parts = _draw_parts(groups, gamma, scaled, np.random.default_rng(seed))
    split = np.full(graph.nodes, NO_SPLIT, np.int8)
    split[labelled] = parts

    train, val, test = (groups[parts == part].sizes() for part in (TRAIN, VAL, TEST))
    account = SplitRecord(
        graph=graph.name,
        settings=SplitSettings(gamma=gamma, by=by, bins=bins, scaled=bool(scaled), seed=seed),
        bins=list(groups.names),
        train=train.tolist(),
        val=val.tolist(),
        test=test.tolist(),
        undefined=int((groups.codes < 0).sum()),
        unlabelled=graph.nodes - len(labelled),
        training_share=int((parts != TEST).sum()) / len(labelled),
        emd=emd(train + val, test),
    )
    return split, to_document(account)


def _draw_parts(groups: Categories, gamma: float, scaled: bool, random: np.random.Generator) -> Array:
    """A node that is in no bin goes to training as often as the others do on average."""
    sizes = groups.sizes()
    if sizes.any():
        shares = training_shares(sizes, gamma, scaled)
        share_without_bin = np.average(shares, weights=sizes)
    else:
        shares, share_without_bin = np.zeros(len(sizes)), 1 - TEST_SHARE

    parts = np.full(len(groups.codes), TEST, np.int8)
    for code, share in [*enumerate(shares), (-1, share_without_bin)]:
        members = random.permutation(np.flatnonzero(groups.codes == code))
        parts[members[: round(share * len(members))]] = TRAIN
    training = random.permutation(np.flatnonzero(parts == TRAIN))
    parts[training[: round(VALIDATION_SHARE * len(training))]] = VAL
    return parts
