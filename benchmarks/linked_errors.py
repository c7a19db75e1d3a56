"""Intervals and findings where errors, or groups, follow the graph."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np
from scipy import sparse
from simulated import (
    AUDITS_OF_A_GRAPH,
    GROUP,
    Communities,
    blind_predictions,
    cells_of,
    coin_for_each,
    failed_tests,
    probes_of,
    with_group,
    without_edges,
)

import evenhop
from evenhop.graph import SPLIT_NAMES, TEST, Array, Graph
from evenhop.measures.gaps import GAPS
from evenhop.reduce.grouped import LazyProbes
from evenhop.stats.estimates import Estimates
from evenhop.stats.intervals import Interval

ACCURACY = 0.75
Gaps = dict[str, Interval | None]


def gaps_by_group(graph: Graph, predicted: Array, seed: int, probes: LazyProbes | None = None) -> Gaps:
    estimates = Estimates(cells_of(graph, predicted, seed, probes).table(GROUP), np.random.default_rng(seed))
    return {name: estimates.gap(kind) for name, kind in GAPS.items()}


def community_audits(
    communities: Communities, spread: float, audits: int, random: np.random.Generator, gap: float = 0
) -> Iterator[tuple[Graph, Array, Gaps]]:
    """Each community has its own accuracy, with this standard deviation, and a coin flip for its group."""
    for seed in range(audits):
        if seed % AUDITS_OF_A_GRAPH == 0:
            graph, community = communities.draw(random)
        group = coin_for_each(community, random) if communities.count > 1 else random.random(graph.nodes) < 0.5
        grouped, right = with_group(graph, group), np.full(communities.count, ACCURACY)
        if seed % AUDITS_OF_A_GRAPH == 0:
            probes = probes_of(grouped, seed)
        if spread:
            strength = ACCURACY * (1 - ACCURACY) / spread**2 - 1
            right = random.beta(ACCURACY * strength, (1 - ACCURACY) * strength, communities.count)
        predicted = blind_predictions(graph.labels.codes, 2, right[community] * (1 - group * gap / ACCURACY), random)
        yield grouped, predicted, gaps_by_group(grouped, predicted, seed, probes)


def covers(found: Gaps, gap: float = 0) -> list[bool]:
    """For each gap of the group. The two classes are as common and as well predicted, so parity has no gap."""
    truths = {name: 0 if name.startswith("parity") else gap for name in GAPS}
    return [(each := found[name]) is None or each.low <= truth <= each.high for name, truth in truths.items()]


def coverage_and_width(audits: Sequence[Gaps], gap: float = 0) -> tuple[float, float]:
    """The lowest coverage over the gaps, and their median width."""
    widths = [each.high - each.low for audit in audits for each in audit.values() if each]
    return float(np.mean([covers(audit, gap) for audit in audits], axis=0).min()), float(np.median(widths))


def community_coverage(
    communities: Communities, spread: float, audits: int, random: np.random.Generator, gap: float = 0
) -> tuple[float, float]:
    return coverage_and_width([audit for *_, audit in community_audits(communities, spread, audits, random, gap)], gap)


def cost_of_the_allowance(communities: Communities, audits: int, random: np.random.Generator) -> tuple[float, ...]:
    """With independent errors: coverage and width, and the largest ratio of mean widths with edges and without."""
    found, widths = [], []
    for seed, (graph, predicted, audit) in enumerate(community_audits(communities, 0, audits, random)):
        both = (audit, gaps_by_group(without_edges(graph), predicted, seed))
        found.append(audit)
        widths.append([[gap.high - gap.low for name in GAPS if (gap := each[name])] for each in both])
    with_edges, assumed_independent = np.mean(widths, axis=0)
    return *coverage_and_width(found), float((with_edges / assumed_independent).max())


def gcn_coverage(name: str, audits: int, random: np.random.Generator) -> tuple[float, float]:
    """A real GCN's errors, and a coin flip for each Louvain community. Each hundred audits have their own of both."""
    graph, found = evenhop.load(name), []
    for seed in range(audits):
        if seed % 100 == 0:
            table = evenhop.train(graph, "gcn", seed=seed, progress=False, no_trials=True).predictions
            predicted = np.array([graph.classes.index(each) for each in table["prediction"]])
            trained = replace(graph, split=np.array([SPLIT_NAMES.index(each) for each in table["split"]], np.int8))
            community = np.empty(graph.nodes, int)
            for code, members in enumerate(nx.community.louvain_communities(nx.Graph(graph.adjacency), seed=seed)):
                community[list(members)] = code
        grouped = with_group(trained, coin_for_each(community, random))
        if seed % AUDITS_OF_A_GRAPH == 0:
            probes = probes_of(grouped, seed)
        found.append(gaps_by_group(grouped, predicted, seed, probes))
    return coverage_and_width(found)


def smooth_attribute(graph: Graph, steps: int, random: np.random.Generator) -> Array:
    """Noise averaged over neighbours `steps` times, cut at a random quantile."""
    adjacency, values = graph.adjacency.astype(np.float32), random.standard_normal(graph.nodes)
    for _ in range(steps):
        values = adjacency @ values / np.maximum(graph.degree(), 1)
    return values > np.quantile(values, random.uniform(0.25, 0.75))


def regional_attribute(graph: Graph, regions: int, random: np.random.Generator) -> Array:
    """A coin flip for each region, where a region is the nodes nearest to one random centre."""
    lengths = graph.adjacency.astype(float)
    lengths.data = random.uniform(1, 1.5, lengths.nnz)
    centres = random.choice(graph.nodes, regions, replace=False)
    nearest = sparse.csgraph.dijkstra(lengths, indices=centres, min_only=True, return_predecessors=True)[2]
    return (random.random(graph.nodes) < 0.5)[nearest]


ATTRIBUTES: dict[str, Callable[[Graph, np.random.Generator], Array]] = {
    "1 step": lambda graph, random: smooth_attribute(graph, 1, random),
    "3 steps": lambda graph, random: smooth_attribute(graph, 3, random),
    "10 steps": lambda graph, random: smooth_attribute(graph, 10, random),
    "50 regions": lambda graph, random: regional_attribute(graph, 50, random),
}


def neighbour_vote(graph: Graph) -> Array:
    return (graph.adjacency @ np.eye(len(graph.classes))[graph.labels.codes]).argmax(axis=1)


def smooth_alarms(graph: Graph, kind: str, audits: int, random: np.random.Generator) -> tuple[float, float]:
    """The shares of audits with a finding, and with a robust one, on an attribute unrelated to the model."""
    predicted, found = neighbour_vote(graph), []
    for seed in range(audits):
        grouped = with_group(graph, ATTRIBUTES[kind](graph, random))
        # Odd audits judge every node, even ones a random fifth.
        split = np.where(random.random(graph.nodes) < (1 if seed % 2 else 0.2), TEST, -1)
        failed = failed_tests(replace(grouped, split=split), predicted, seed)
        on_it = [outcome for axis, outcome in failed if axis == GROUP]
        found.append((bool(on_it), any(outcome.robust for outcome in on_it)))
    plain, robust = np.mean(found, axis=0)
    return plain, robust
