"""Lift beside Correct & Smooth and even-out, on test nodes; and lift's cost on a large graph.

python benchmarks/fixes.py [gains] [other] [large]
"""

import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import torch
from base_models import CACHE, GRAPHS, MODELS, OTHER_GRAPHS, SEEDS, graph_of, scores_of
from timing import alone, peak_gigabytes, run_tables, seconds
from torch_geometric.nn import CorrectAndSmooth
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor
from training import epochs

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.graph import TEST, TRAIN, VAL, Array, Graph
from evenhop.graph.groups import tails
from evenhop.graph.structure import bin_names

GROUPS = ("all nodes", "low tail", "high tail", *(f"homophily {name}" for name in bin_names(5)))
FEWEST_NODES, LAYERS = 10, 50
ALPHAS = (0.1, 0.3, 0.5, 0.7, 0.9)


def repaired(graph: Graph, scores: Array, seed: int, **options: str) -> Array:
    result = evenhop.repair(graph, scores, seed=seed, **options)
    return np.array([graph.classes.index(name) for name in result.predictions["prediction"]])


def evened_out(graph: Graph, scores: Array, seed: int) -> Array:
    # On a grid nearly every node has one degree, so there are no groups to even out.
    if np.ptp(np.quantile(graph.degree(), (0.1, 0.9))) == 0:
        return scores.argmax(axis=1)
    return repaired(graph, scores, seed, axis="degree_quantiles")


def correct_and_smooth(graph: Graph, scores: Array, _seed: int) -> Array:
    """Tuned on validation nodes with the training labels. It then gets the validation labels too, as lift does."""
    edges = torch.from_numpy(np.array(graph.adjacency.nonzero(), np.int64))
    edges, weights = gcn_norm(edges, num_nodes=graph.nodes, add_self_loops=False)
    adjacency = to_torch_csr_tensor(edges, weights, graph.nodes)
    labels, soft = torch.from_numpy(graph.labels.codes.astype(np.int64)), torch.from_numpy(scores).float()
    train, val = (torch.from_numpy((graph.split == part) & (graph.labels.codes >= 0)) for part in (TRAIN, VAL))

    def corrected(alpha: float, autoscale: bool, known: torch.Tensor) -> torch.Tensor:
        model = CorrectAndSmooth(LAYERS, alpha, LAYERS, 0, autoscale)
        return model.correct(soft, labels[known], known, adjacency, weights) if alpha else soft

    def smoothed(starts: list[torch.Tensor], alpha: float, known: torch.Tensor) -> torch.Tensor:
        """[node, start]. Smoothing treats each column alone, so all the starts go through it at once."""
        found, truth = torch.hstack(starts), torch.eye(soft.shape[1])[labels[known]].repeat(1, len(starts))
        if alpha:
            found = CorrectAndSmooth(LAYERS, 0, LAYERS, alpha).smooth(found, truth, known, adjacency, weights)
        return found.reshape(graph.nodes, len(starts), -1).argmax(dim=2)

    corrections, smoothings = [(0, False), *itertools.product(ALPHAS, (True, False))], (0, *ALPHAS)
    starts = [corrected(*correction, train) for correction in corrections]
    right = np.array([(smoothed(starts, alpha, train) == labels[:, None])[val].sum(dim=0) for alpha in smoothings]).T
    correction, smoothing = np.unravel_index(right.argmax(), right.shape)
    start = corrected(*corrections[correction], train | val)
    return smoothed([start], smoothings[smoothing], train | val)[:, 0].numpy()


FIXES: dict[str, Callable[[Graph, Array, int], Array]] = {
    "before": lambda _graph, scores, _seed: scores.argmax(axis=1),
    "lift": partial(repaired, fix="lift"),
    "correct-and-smooth": correct_and_smooth,
    "even-out": evened_out,
}


def accuracies(graph: Graph, decided: Array) -> Array:
    """In percent, in each of GROUPS among the test nodes."""
    rows = np.flatnonzero((graph.split == TEST) & (graph.labels.codes >= 0))
    degree, is_right = graph.degree()[rows], decided[rows] == graph.labels.codes[rows]
    tail, bins = tails(degree, 0.2).assign(degree).codes, graph.homophily_bins()[rows]
    groups = [np.ones(len(rows), bool), tail == 0, tail == 1, *(bins == code for code in range(5))]
    return np.array([100 * is_right[each].mean() if each.sum() >= FEWEST_NODES else np.nan for each in groups])


def measured(name: str, fix: str) -> Array:
    """[model, seed, group]. It is kept beside the base models, so that a run can be resumed."""
    path = CACHE / f"{name.replace(':', '-')}-{fix}.npy"
    if not path.exists():
        found = np.empty((len(MODELS), len(SEEDS), len(GROUPS)))
        for seed in SEEDS:
            graph = graph_of(name, seed)
            for place, model in enumerate(MODELS):
                scores = scores_of(name, graph, model, seed)
                found[place, seed] = accuracies(graph, FIXES[fix](graph, scores, seed))
        np.save(path, found)
    return np.load(path)


def headline(found: Array) -> Array:
    """Overall, the low tail, and whichever homophily bin is then the worst."""
    return np.stack([found[..., 0], found[..., 1], np.nanmin(found[..., 3:], axis=-1)], axis=-1).mean(axis=(0, 1))


def losses(before: Array, after: Array) -> str:
    """The groups that lose by more than twice the standard error over the seeds, under either model."""
    changes = after - before
    mean, error = np.nanmean(changes, axis=1), np.nanstd(changes, axis=1, ddof=1) / np.sqrt(np.isfinite(changes).sum(1))
    lost = np.argwhere(mean < -2 * error)
    return "; ".join(f"{MODELS[m]}, {GROUPS[g]}: {mean[m, g]:.1f} ± {error[m, g]:.1f}" for m, g in lost) or "none"


def gains(names: Sequence[str]) -> Iterator[list[object]]:
    def cells(figures: Array) -> list[str]:
        return [" / ".join(f"{each:{'+' if place else ''}z.1f}" for each in row) for place, row in enumerate(figures)]

    table = {}
    for name in names:
        before, *after = (measured(name, fix) for fix in FIXES)
        table[name] = np.array([headline(before), *(headline(each) - headline(before) for each in after)])
        yield [name, *cells(table[name]), losses(before, after[0])]
    yield ["Mean", *cells(np.mean(list(table.values()), axis=0)), ""]
    if table.pop("demo", None) is not None:
        yield ["Mean without the demo's", *cells(np.mean(list(table.values()), axis=0)), ""]


def lift_a_million() -> tuple[float, float]:
    """Seconds for the whole verb, with both audits and their comparison, and the peak gigabytes."""
    small, graph = planted_bias(2000, 10_000), planted_bias(10**6, 10**7)

    def scores(of: Graph) -> Array:
        chance = 1 / (1 + np.exp(2.5 - 2 * (of.adjacency @ of.features[:, 0]) / of.degree().clip(min=1)))
        return np.column_stack([1 - chance, chance])

    evenhop.repair(small, scores(small), fix="lift")
    return seconds(partial(evenhop.repair, graph, scores(graph), fix="lift")), peak_gigabytes()


def large() -> Iterator[list[object]]:
    (took, peak), epoch = alone(lift_a_million), alone(epochs, "gcn", 10**6, 10**7, {})[0]
    yield [f"{took:.0f}", f"{epoch:.2f}", f"{took / epoch:.0f}", f"{peak:.1f}"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header = ["Graph", "Before", "Lift", "Correct & Smooth", "Even-out", "Lift's losses"]
    run_tables(
        {
            "gains": (header, partial(gains, GRAPHS)),
            "other": (header, partial(gains, OTHER_GRAPHS)),
            "large": (["Lift, s", "GCN epoch, s", "Epochs", "Peak GB"], large),
        }
    )
