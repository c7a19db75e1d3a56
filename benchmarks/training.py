"""Each method's time and memory, on one thread and each in a process of its own.

python benchmarks/training.py [defaults] [growth] [large] [batches] [parity]
"""

import statistics
from collections.abc import Iterator

import numpy as np
import torch
from timing import alone, peak_gigabytes, restart_peak, run_tables, seconds

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.methods.ensemble import Ensemble
from evenhop.methods.fitting import Recipe, fit, set_up
from evenhop.methods.loop import train_epoch
from evenhop.methods.memory import bytes_needed, reusing_memory
from evenhop.methods.registry import BUILT_IN

METHODS = [name for name in BUILT_IN if name not in ("constant", "gnn")]
DATASETS = ("penn94-fair", "squirrel", "tolokers-fair")
SHORT_EPOCHS: dict[str, dict[str, object]] = {
    "fairadj": {"encoder_steps": 1, "edge_steps": 1},
    "fairsin": {"estimator_epochs": 1},
    "graphpatcher": {"epochs": 1},
    "fairwalk": {"walk_length": 4},
    "residual2vec": {"walk_length": 6},
}
torch.set_num_threads(1)


def at_defaults(method: str, dataset: str) -> str:
    graph = evenhop.load(dataset)
    took = seconds(lambda: fit(graph, Recipe.resolve(method, None, {}, dataset)))
    return f"{took:.0f} s, {peak_gigabytes():.1f} GB"


def epochs(method: str, nodes: int, edges: int, settings: dict[str, object]) -> tuple[float, float, float, float]:
    """Seconds for an epoch; then gigabytes: added by training, estimated for it, and at the whole process's peak."""
    recipe, cpu = Recipe.resolve(method, None, settings, None), torch.device("cpu")
    fit(planted_bias(7000, 7000), Recipe.resolve(method, None, settings | {"epochs": 1}, None))
    graph = planted_bias(nodes, edges)
    before = restart_peak()
    trained, data = set_up(graph, recipe, None, 0, cpu)
    members = trained.network.members() if isinstance(trained.network, Ensemble) else [trained.network]
    for member in members:
        member.prepare(data)
    optimizers = {member: member.optimizers() for member in members}
    times: list[float] = []
    with reusing_memory():
        while len(times) < 2 or (sum(times) < 1 + nodes / 100_000 and len(times) < 12):
            times.append(seconds(lambda: [train_epoch(member, data, own) for member, own in optimizers.items()]))
    trained.unrepaired(graph, data)
    estimate = bytes_needed(graph, recipe.method, recipe.settings, trained.encoding.width) / 1e9
    return statistics.median(times[1:]), peak_gigabytes() - before, estimate, peak_gigabytes()


def defaults() -> Iterator[list[object]]:
    for method in METHODS:
        yield [method, *(alone(at_defaults, method, dataset) for dataset in DATASETS)]


def growth() -> Iterator[list[object]]:
    for method in METHODS:
        settings = SHORT_EPOCHS.get(method, {})
        small, large = (alone(epochs, method, nodes, 5 * nodes, settings) for nodes in (20_000, 200_000))
        yield [method, f"{1000 * small[0]:.0f} → {1000 * large[0]:,.0f}", f"{large[0] / small[0]:.1f}×"] + [
            f"{1000 * small[1]:.0f} → {1000 * large[1]:,.0f}",
            f"{1000 * large[2]:,.0f}",
        ]


def large() -> Iterator[list[object]]:
    for method in ("gcn", "sage", "degfair", "even"):
        small, big = (alone(epochs, method, nodes, 10 * nodes, {}) for nodes in (10**5, 10**6))
        yield [
            method,
            f"{small[0]:.3f}",
            f"{big[0]:.2f}",
            f"{big[0] / small[0]:.1f}×",
            *(f"{size:.1f}" for size in big[:0:-1]),
        ]


def figures(dataset: str, method: str, seeds: int, **settings: object) -> np.ndarray:
    """Means over seeds of accuracy, the attribute's parity gap and the share of the rarer prediction, in percent."""
    graph, rows = evenhop.load(dataset), []
    for seed in range(seeds):
        model = evenhop.train(graph, method, settings=settings, seed=seed, progress=False, no_trials=True)
        share = (model.predictions["prediction"] == graph.classes[0]).mean()
        rows.append(
            [model.audit.accuracy, model.audit.gap(f"{graph.sensitive[0]}.parity_max")["value"], min(share, 1 - share)]
        )
    return 100 * np.mean(rows, axis=0)


def batches() -> Iterator[list[object]]:
    for method in ("gcn", "sage", "degfair", "even"):
        same = {"reads": "features"} if method == "even" else {}
        whole, sampled = (
            figures("tolokers-fair", method, 2, **same, **more)[0] for more in ({}, {"batch_size": 1024, "epochs": 60})
        )
        yield [method, f"{whole:.1f}", f"{sampled:.1f}"]


def parity() -> Iterator[list[object]]:
    rows: dict[str, tuple[str, dict[str, object]]] = {
        name: (name, {}) for name in ("gcn", "fairgnn", "nifty", "fairvgnn")
    }
    rows["its one-layer encoder alone"] = ("fairvgnn", {"masking": False, "generator_steps": 0})
    for label, (method, settings) in rows.items():
        results = (figures(name, method, seeds, **settings) for name, seeds in (("nba", 10), ("credit", 2)))
        yield [label, *(" / ".join(f"{x:.1f}" for x in result) for result in results)]


if __name__ == "__main__":
    run_tables(
        {
            "defaults": (["Method", *DATASETS], defaults),
            "growth": (["Method", "Epoch, ms", "Ratio", "Memory added, MB", "Estimated, MB"], growth),
            "large": (["Method", "100k nodes, s", "1M nodes, s", "Ratio", "Peak GB", "Estimated", "Added"], large),
            "batches": (["Method", "Whole graph", "Batches of 1,024"], batches),
            "parity": (["Accuracy / parity / rarer prediction", "NBA", "Credit"], parity),
        }
    )
