"""Whether a saved rule was given the neighbours' scores that it reads."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from evenhop.fixes.applied import Applied
from evenhop.graph import TRAIN
from evenhop.measures.axes import is_homophily
from evenhop.reduce.audited import Audited

_WAY_OUT = "may be decided otherwise than in a whole batch. Give the scores of all nodes."


def unscored_neighbours(applied: Applied, audited: Audited[Any]) -> Iterator[str]:
    """A warning, if a default stood in for some neighbour."""
    if any(is_homophily(axis.name) for axis in applied.rule.axes):
        if count := _without_a_class(audited):
            yield (
                f"{count:,} linked nodes have neither a label nor a score that the rule can read, so their neighbours "
                f"{_WAY_OUT}"
            )
    elif (run := applied.run) is not None and any(fix.reads_neighbours_scores for fix in run.rule.fixes):
        graph = run.stage.graph
        is_lacking = np.zeros(graph.links.shape[0], np.int32)
        is_lacking[: graph.nodes] = (run.stage.readable_labels < 0) & (run.start.predictions.predicted.codes < 0)
        if count := int(np.count_nonzero(graph.links[np.flatnonzero(audited.is_audited)] @ is_lacking)):
            yield (
                f"{count:,} of these {audited.nodes:,} nodes have a neighbour with neither a label nor a score that "
                f"the rule can read, so they {_WAY_OUT}"
            )


def _without_a_class(audited: Audited[Any]) -> int:
    """The nodes with a neighbour that an estimate of homophily passes over. It reads only training labels."""
    nodes = audited.graph.nodes
    is_linked = nodes.among(nodes.search(np.zeros(1), audited.graph.neighbours), [1])
    split = [] if audited.split is None else [audited.split]
    unscored = nodes.counts(is_linked, audited.predicted, audited.labels, *split)[-1]
    return int(unscored.sum() - (unscored[:-1, TRAIN].sum() if split else 0))
