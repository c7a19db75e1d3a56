"""Recommendation and link prediction: the model ranks items for each node."""

from collections.abc import Iterator

import numpy as np

from evenhop.graph import Array
from evenhop.graph.answers import Rankings
from evenhop.graph.rounding import without_noise
from evenhop.measures.means import SHARE_BOUNDS, Mean, Scored
from evenhop.measures.tasks.kind import TaskKind, narrow_bands

EXPOSURE = Mean("exposure", "exposure", is_share=True, weight=0)
"""Untested, because a perfect model shows popular items more often too."""
ITEM_RECALL = Mean("recall", "recall", "higher", is_share=True)


def measures_of_lists(k: int) -> list[Mean]:
    """Recall at k, and NDCG at k (Järvelin and Kekäläinen, 2002)."""
    return [
        Mean(f"{name}_at_k", f"{title} at {k}", "higher", is_share=True, stratum="numbers of held-out edges")
        for name, title in (("recall", "recall"), ("ndcg", "NDCG"))
    ]


def gains_of_places(k: int) -> Array:
    """In NDCG, a hit at place p gains 1 / log2(p + 1)."""
    return 1 / np.log2(np.arange(k) + 2)


def _score_lists(_: None, rankings: Rankings, rows: Array) -> Iterator[Scored]:
    k, wanted, is_hit = rankings.k, rankings.wanted[rows], rankings.is_hit
    gains = gains_of_places(k)
    gain_of_hit = gains[rankings.places[is_hit] - 1]
    hits, dcg = (
        np.bincount(rankings.shown.nodes[is_hit], each, len(rankings.has_list)) for each in (None, gain_of_hit)
    )
    ideal_dcg = gains.cumsum()[np.minimum(wanted, k) - 1]
    ndcg = without_noise(dcg[rows] / ideal_dcg).clip(max=1)
    strata = narrow_bands(wanted.astype(float))
    for measure, values in zip(measures_of_lists(k), (hits[rows] / wanted, ndcg), strict=True):
        yield Scored(measure, np.arange(len(rows)), values, strata, bounds=SHARE_BOUNDS)


def _score_items(rankings: Rankings, rows: Array, weights: Array | None) -> Iterator[Scored]:
    """Sample weights add up to the nodes."""
    times, hits, wanted = rankings.by_item(rows, weights)
    asked = np.flatnonzero(wanted)
    recalls, held_out = hits[asked] / wanted[asked], wanted[asked]
    yield Scored(ITEM_RECALL, asked, recalls, weights=held_out, bounds=SHARE_BOUNDS, is_sampled=weights is not None)
    yield Scored(EXPOSURE, np.arange(len(times)), times / len(rows), bounds=(0, np.inf))


TASK = TaskKind(
    meanings={
        "recall_at_k": "For a ranking, the mean share of a node's held-out edges that are among its first `k` items.",
        "ndcg_at_k": "For a ranking, the mean NDCG, which also rewards placing those items near the top.",
        "recall": "On the axis `item_degree`, the share of the items' held-out edges that the lists find.",
        "exposure": "On the axis `item_degree`, the mean share of the lists that an item is in.",
    },
    has_answer=lambda rankings: rankings.has_list,
    score=_score_lists,
    due=lambda rankings: rankings.wanted > 0,
    score_items=_score_items,
    terms={
        r"\b[Rr]ecall\b": "Recall is the share of held-out edges whose item is near the top of the node's list.",
        r"\bNDCG\b": "NDCG counts held-out items as recall does, with more credit for a higher place.",
        r"\b[Ee]xposure\b": "An item's exposure is the share of the audited nodes that are shown it.",
    },
)
