"""Rewiring a graph towards a distribution of local homophily, and the account of what changed."""

from dataclasses import replace

import numpy as np

from evenhop.graph import Array, Graph
from evenhop.graph.structure import bin_names, histogram
from evenhop.records.document import Document, to_document
from evenhop.records.rewiring import RewiringRecord, RewiringSettings
from evenhop.shift.goals import distance, ranked_bins, reachable_bins, same_label_range
from evenhop.shift.keep_degrees import rewire_keeping_degrees
from evenhop.shift.paper_mode import rewire_as_paper
from evenhop.support.errors import InputError
from evenhop.support.options import RewiringOptions, RunOptions

MODES = {"keep-degrees": rewire_keeping_degrees, "paper": rewire_as_paper}
_GOAL_IS_MET = 0.005
"""The largest distance from the goal that needs no excuse."""


def rewire(
    graph: Graph, goal: Array, mode: str = RewiringOptions.mode.default, seed: int = RunOptions.seed.default
) -> tuple[Graph, Document]:
    """The graph with its local homophily as near the histogram `goal` as `mode` can bring it, and the account."""
    mode, seed = RewiringOptions.mode.checked(mode), RunOptions.seed.checked(seed)
    graph.require_edges("Rewiring")
    before = graph.homophily_bins(len(goal))
    if not (before >= 0).any():
        raise InputError(f"No edge of {graph.name} joins two labelled nodes, so it has no homophily to change.")

    result = _rewired(graph, goal, mode, seed)
    is_nearer = distance(result.homophily_bins(len(goal)), goal) < distance(before, goal)
    if not is_nearer:
        result = graph.with_edges(*graph.edge_list())
    account = _account(graph, result, goal, RewiringSettings(mode, seed))
    return replace(result, name=f"{graph.name}, rewired"), to_document(account)


def _rewired(graph: Graph, goal: Array, mode: str, seed: int) -> Graph:
    """An edge at an unlabelled node counts in nobody's homophily, so it stays."""
    labels = graph.labels.codes
    movable, fixed = graph, np.empty((2, 0), np.int32)
    if (labels < 0).any():
        edges = np.array(graph.edge_list())
        between_labelled = (labels[edges] >= 0).all(axis=0)
        movable, fixed = graph.with_edges(*edges[:, between_labelled]), edges[:, ~between_labelled]
    moved = MODES[mode](movable.adjacency, labels, goal, np.random.default_rng(seed))
    return graph.with_edges(*np.concatenate([moved, fixed], axis=1))


def _account(graph: Graph, result: Graph, goal: Array, settings: RewiringSettings) -> RewiringRecord:
    count = len(goal)
    before, after = graph.homophily_bins(count), result.homophily_bins(count)
    distance_left = distance(after, goal)
    edges_kept = int(graph.adjacency.multiply(result.adjacency).nnz) // 2
    same_label_changes = int(np.abs(result.neighbour_labels.same - graph.neighbour_labels.same).sum())
    return RewiringRecord(
        graph=graph.name,
        settings=settings,
        bins=list(bin_names(count)),
        original=_shares(before, count),
        goal=goal.tolist(),
        result=_shares(after, count),
        emd_before=distance(before, goal),
        emd=distance_left,
        edges=graph.edges,
        edges_removed=graph.edges - edges_kept,
        edges_added=result.edges - edges_kept,
        edges_lower_bound=same_label_changes // 2,  # an edge has two ends
        degrees_changed=int((result.degree() != graph.degree()).sum()),
        reason=None if distance_left <= _GOAL_IS_MET else _why_short(graph, goal, settings.mode, distance_left),
    )


def _shares(bins: Array, count: int) -> list[float]:
    sizes = histogram(bins, count)
    return list(map(float, sizes / sizes.sum()))


def _why_short(graph: Graph, goal: Array, mode: str, distance_left: float) -> str:
    """The likeliest reason why the goal was not met."""
    counts = graph.neighbour_labels
    active = counts.known > 0
    same, known, labels = counts.same[active], counts.known[active], graph.labels.codes[active]
    if len(np.unique(labels)) == 1:
        return "All linked nodes are of one class, so every node's homophily is 1."
    if mode == "paper":
        return "No pair is left among the nodes that must move. The paper's method leaves all other nodes alone."
    wanted = ranked_bins(same / known, reachable_bins(known, len(goal)), goal, np.random.default_rng(0))
    if (floor := distance(wanted, goal)) > distance_left / 2:
        return (
            f"Degrees forbid it: a node with few neighbours can be in few bins, which allows no EMD under about "
            f"{floor:.3f}."
        )
    fewest, most = same_label_range(known, wanted, len(goal))
    # The edge ends that each class must, and may, turn towards the other classes.
    needed, offered = np.bincount(labels, known - most), np.bincount(labels, known - fewest)
    if (needed > offered.sum() - offered).any():
        largest = graph.classes[int((needed + offered).argmax())]
        return f"Degrees forbid it: class {largest!r} needs more other-label neighbours than the rest have ends for."
    own_class = np.bincount(labels)[labels]
    if (fewest >= own_class).any() or (known - most > len(labels) - own_class).any():
        return "Degrees forbid it: some nodes would need more neighbours of one kind than there are such nodes."
    return "No exchange of edge ends that helps was found without repeating an edge."
