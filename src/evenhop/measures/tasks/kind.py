"""What sets one task apart from another."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution, distribution_of
from evenhop.measures.means import Scored

_NODES_IN_A_BAND = 8
_BANDS_FOR_A_ROOT = 8
"""n nodes get at most this many times √n bands."""


@dataclass(frozen=True)
class TaskKind:
    """One task, as the functions that audit it.

    Their arguments are the graph's true values (`Graph.target`) and the model's (`Answers.predicted`), whose types
    depend on the task, and the rows of the audited nodes.
    """

    meanings: Mapping[str, str]
    """What each of its measures is, by name, for the manual's JSON reference."""
    has_answer: Callable[[Any], Array]
    """(predicted) → the mask of the nodes that the model answered."""
    score: Callable[[Any, Any, Array], Iterator[Scored]]
    """(true, predicted, rows) → each measure's values. The first is the one that a page leads with."""
    as_arguments: Callable[[Any, Any], tuple[Array, Array, Array]] | None = None
    """(true, predicted) → both as arrays for a user's metric, and the mask of the nodes that have both."""
    constant: Callable[[Any, Array | None], float | None] = lambda *_: None
    """(true, sample weights) → the first measure, for the best model that gives every node the same answer."""
    due: Callable[[Any], Array] | None = None
    """(predicted) → the mask of the nodes that should have an answer, where the split does not say."""
    score_items: Callable[[Any, Array, Array | None], Iterator[Scored]] | None = None
    """(predicted, rows, their sample weights) → the values of each measure of items."""
    homophily: str | None = None
    """A sentence on what local homophily is in this task, if it has any."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """From a pattern to the definition that a page gives where the pattern first occurs."""


def narrow_bands(values: Array) -> Array:
    """[node]: its stratum, which is a narrow range of `values`. Equal values share one, and so do the missing ones.

    Whatever varies inside a band could pass for a gap. So bands narrow as nodes get more, and towards the tails.
    """
    cuts = band_cuts(distribution_of(values))
    return np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))


def band_cuts(known: Distribution) -> Array:
    bands = min(known.count // _NODES_IN_A_BAND, int(_BANDS_FOR_A_ROOT * np.sqrt(known.count)))
    if bands < 2:
        return np.empty(0)
    # The cosine spaces the cuts' ranks more closely at both ends.
    cuts, below, up_to = known.at((known.count * (1 - np.cos(np.pi * np.arange(1, bands) / bands)) / 2).astype(int))
    # A value that fills a band by itself has it to itself.
    return np.union1d(cuts, np.nextafter(cuts[up_to - below >= _NODES_IN_A_BAND // 2], -np.inf))
