"""Random walks, and skip-gram with negative sampling (Mikolov et al., NeurIPS 2013), compiled."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenhop.graph import Array
from evenhop.graph.adjacency import entry_rows
from evenhop.support.compiling import compiled


class Neighbourhoods(NamedTuple):
    """Each node's neighbours, in one run for each group that is present among them."""

    first_run: Array
    """[nodes + 1]: where each node's runs start in `run_starts`."""
    run_starts: Array
    """[runs + 1]: where each run starts in `neighbours`."""
    neighbours: Array


def by_group(adjacency: sparse.csr_array, group: Array) -> Neighbourhoods:
    """Group -1 counts as one more group."""
    stride = int(group.max()) + 2
    keys = entry_rows(adjacency).astype(np.int64) * stride + group[adjacency.indices] + 1
    order = np.argsort(keys, kind="stable")
    runs, starts = np.unique(keys[order], return_index=True)
    first_run = np.searchsorted(runs, np.arange(len(group) + 1) * stride)
    return Neighbourhoods(first_run, np.append(starts, len(keys)), adjacency.indices[order].astype(np.int32))


def walk(around: Neighbourhoods, length: int, random: np.random.Generator) -> Array:
    """[walk, step]: one walk from each node that has neighbours. A step picks a group, then a neighbour in it."""
    walks = np.empty((length, int((np.diff(around.first_run) > 0).sum())), np.int32)
    walks[0] = random.permutation(np.flatnonzero(np.diff(around.first_run)))
    _advance(walks, *around, random)
    return np.ascontiguousarray(walks.T)


@compiled()
def _advance(walks: Array, first_run: Array, run_starts: Array, neighbours: Array, random: np.random.Generator) -> None:
    for step in range(1, len(walks)):
        for walker, node in enumerate(walks[step - 1]):
            run = first_run[node] + int(random.random() * (first_run[node + 1] - first_run[node]))
            walks[step, walker] = neighbours[
                run_starts[run] + int(random.random() * (run_starts[run + 1] - run_starts[run]))
            ]


class NoiseDistribution(NamedTuple):
    """The noise distribution. A negative sample is drawn in two steps: a group, then a node from that group's pool."""

    group: Array
    """Each node's."""
    cumulative: Array
    """[the centre's group, the sample's group]: cumulative probabilities."""
    pool_starts: Array
    """[groups + 1]: where each group's nodes start in `pool`."""
    pool: Array


def make_noise(group: Array, between_groups: Array, copies: Array) -> NoiseDistribution:
    """Within a group, a node is drawn in proportion to its `copies`."""
    order = np.argsort(group, kind="stable")
    starts = np.append(0, np.bincount(group, copies, len(between_groups)).cumsum()).astype(np.int64)
    cumulative = between_groups.cumsum(axis=1)
    cumulative /= np.maximum(cumulative[:, -1:], 1e-300)
    return NoiseDistribution(
        group.astype(np.int64), cumulative, starts, np.repeat(order, copies[order]).astype(np.int32)
    )


@compiled(inline="always")
def draw_noise(noise: NoiseDistribution, centre: int, random: np.random.Generator) -> int:
    group = 0
    if len(noise.cumulative) > 1:
        group = int(np.searchsorted(noise.cumulative[noise.group[centre]], random.random(), side="right"))
    size = noise.pool_starts[group + 1] - noise.pool_starts[group]
    return int(noise.pool[noise.pool_starts[group] + int(random.random() * size)])


@compiled(fastmath={"reassoc", "contract"})
def train_skip_gram(
    walks: Array,
    centres: Array,
    contexts: Array,
    window: int,
    shrink_window: bool,
    negatives: int,
    noise: NoiseDistribution,
    rate: float,
    random: np.random.Generator,
) -> float:
    """One pass of stochastic gradient descent over the walks, which end at -1. Returns the mean absolute error."""
    width, total_error, pairs = centres.shape[1], 0.0, 0
    update = np.empty(width, np.float32)
    for path in walks:
        length = (path >= 0).sum()
        for at in range(length):
            centre = path[at]
            reach = 1 + int(random.random() * window) if shrink_window else window
            for other in range(max(at - reach, 0), min(at + reach + 1, length)):
                if other == at:
                    continue
                update[:] = 0
                for draw in range(negatives + 1):
                    target = np.uint32(draw_noise(noise, centre, random) if draw else path[other])
                    dot = np.float32(0)
                    for i in range(width):
                        dot += centres[centre, i] * contexts[target, i]
                    error = (draw == 0) - 1 / (1 + np.exp(-dot))
                    step = np.float32(rate * error)
                    for i in range(width):
                        update[i] += step * contexts[target, i]
                    for i in range(width):
                        contexts[target, i] += step * centres[centre, i]
                    total_error += abs(error)
                    pairs += 1
                for i in range(width):
                    centres[centre, i] += update[i]
    return total_error / max(pairs, 1)
