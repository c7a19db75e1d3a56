"""A model with something to report, for the tests of the pages."""

from dataclasses import replace
from functools import cache

import numpy as np
from samples import learnable

from evenhop.graph import Categories


@cache
def biased():
    """A graph, and scores for 'yes' that are too low at low degrees and in the south."""
    graph = learnable(6000, classes=2)
    region = Categories(graph.attributes["g"].codes, ("north", "south"))
    graph = replace(
        graph,
        labels=Categories(graph.labels.codes, ("no", "yes")),
        attributes={"region": region},
        sensitive=("region",),
    )
    odds = np.random.default_rng(1).normal(size=graph.nodes) + 3.0 * graph.labels.codes - 1
    odds -= 2.0 * (graph.degree() <= np.median(graph.degree())) + 0.9 * region.codes
    yes = 1 / (1 + np.exp(-odds))
    return graph, np.column_stack([1 - yes, yes])
