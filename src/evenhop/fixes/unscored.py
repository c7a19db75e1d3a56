"""Whether a saved rule was given the neighbours' scores that it reads."""

from collections.abc import Iterator

import numpy as np

from evenhop.fixes.rule import Run
from evenhop.graph import TRAIN, Array
from evenhop.measures.axes import is_homophily


def unscored_neighbours(run: Run, rows: Array) -> Iterator[str]:
    """A warning, if any of the decided `rows` has a neighbour for whom a default stood in."""
    graph, has_label = run.stage.graph, run.stage.readable_labels >= 0
    if by_homophily := any(is_homophily(axis.name) for axis in run.rule.axes):
        has_label &= graph.split == TRAIN
    elif not any(fix.reads_neighbours_scores for fix in run.rule.fixes):
        return
    is_lacking = np.zeros(graph.links.shape[0], bool)
    is_lacking[: graph.nodes] = ~has_label & (run.start.predictions.predicted.codes < 0)
    if by_homophily:  # It looks across things.
        is_lacking[graph.nodes :] = graph.links[graph.nodes :] @ is_lacking.astype(np.int32) > 0
    if count := np.count_nonzero(graph.links[rows] @ is_lacking.astype(np.int32)):
        yield (
            f"{count:,} of these {len(rows):,} nodes have a neighbour with neither a label nor a score that the rule "
            "can read, so they may be decided otherwise than in a whole batch. Give the scores of all nodes."
        )
