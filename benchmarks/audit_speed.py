"""The audit and the repair: beside NetworkX with Fairlearn, as the graph grows, and from the shell.

python benchmarks/audit_speed.py [peer] [scaling] [wide] [shell] [weights] [trials] [repair]
"""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from simulated import blind_predictions
from timing import interleaved_medians, run_tables, seconds

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.fixes.fitting import fit_even_out
from evenhop.graph import SPLIT_NAMES
from evenhop.measures.settings import AuditSettings
from evenhop.sources import DecisionRule, Options, read_graph_and_models

RESAMPLES, TIMED_RESAMPLES = 1000, 5


def arrays(edges: int) -> dict[str, Any]:
    graph = planted_bias(edges // 10, edges)
    return {
        "graph": np.column_stack(graph.edge_list()),
        "predictions": (graph.features[:, 0] + 0.02 * graph.degree() > 1.5).astype(int),
        "labels": graph.labels.codes,
        "sensitive": graph.attributes["region"].codes,
    }


def with_networkx_and_fairlearn(given: dict[str, Any]) -> tuple[float, float]:
    """Seconds for the structure and the plain rates, and for each resample. It has no tests or intersections."""
    import networkx as nx
    import pandas as pd
    from fairlearn import metrics
    from sklearn.metrics import accuracy_score

    labels, axes = given["labels"], []

    def structure() -> None:
        graph, label = nx.empty_graph(len(labels)), labels.tolist()
        graph.add_edges_from(given["graph"].tolist())
        degree = np.array([d for _, d in graph.degree])
        same = np.array([sum(label[u] == label[v] for u in graph[v]) for v in graph])
        tails = np.searchsorted(np.quantile(degree, [0.2, 0.8]), degree)
        axes.extend(
            [tails, pd.qcut(degree, 5, labels=False), np.minimum(5 * same // degree.clip(1), 4), given["sensitive"]]
        )

    def frames(**resampling: Any) -> None:
        rates = {"accuracy": accuracy_score, "selection": metrics.selection_rate}
        rates |= {"recall": metrics.true_positive_rate, "false positives": metrics.false_positive_rate}
        for axis in axes:
            metrics.MetricFrame(
                metrics=rates, y_true=labels, y_pred=given["predictions"], sensitive_features=axis, **resampling
            )

    for_structure, plain = seconds(structure), seconds(frames)
    resampled = seconds(lambda: frames(n_boot=TIMED_RESAMPLES, ci_quantiles=[0.025, 0.975], random_state=0))
    return for_structure + plain, (resampled - plain) / TIMED_RESAMPLES


def peer() -> Iterator[list[object]]:
    given = arrays(10**6)
    ours = statistics.median(seconds(lambda: evenhop.audit(**given)) for _ in range(5))
    fixed, each = with_networkx_and_fairlearn(given)
    theirs = fixed + RESAMPLES * each
    yield [f"{ours:.2f}", f"{fixed:.1f} + {RESAMPLES:,} × {each:.2f} = {theirs:,.0f}", f"{theirs / ours:,.0f}×"]


def scaling() -> Iterator[list[object]]:
    small, large = arrays(10**6), arrays(10**7)
    times = interleaved_medians({"small": lambda: evenhop.audit(**small), "large": lambda: evenhop.audit(**large)}, 3)
    yield [f"{times['small']:.2f}", f"{times['large']:.2f}", f"{times['large'] / times['small']:.1f}×"]


def wide() -> Iterator[list[object]]:
    """40 classes by 50 groups on 20,000 nodes, beside 2 by 2. The model ignores the groups, or is far worse in half."""
    graph, random = planted_bias(20_000, 100_000), np.random.default_rng(0)
    edges = np.column_stack(graph.edge_list())

    def timed(classes: int, groups: int, gap: float) -> float:
        labels, group = random.integers(classes, size=graph.nodes), random.integers(groups, size=graph.nodes)
        predicted = blind_predictions(labels, classes, 0.7 - gap * (group % 2), random)
        sensitive = {"group": np.char.add("g", group.astype(str))}
        return seconds(lambda: evenhop.audit(edges, predicted, labels=labels, sensitive=sensitive))

    timed(2, 2, 0)
    for gap in (0, 0.4):
        small, large = timed(2, 2, gap), timed(40, 50, gap)
        yield [gap, f"{small:.2f}", f"{large:.1f}", f"{large / small:.0f}×"]


def weights() -> Iterator[list[object]]:
    """On a million edges, without the trials. Each time is over that of the plain audit of all the labels."""
    given, random = arrays(10**6), np.random.default_rng(0)
    score = 1 / (1 + np.exp(4 - 3 * given["predictions"] - random.normal(size=len(given["labels"]))))
    given |= {"predictions": np.column_stack([1 - score, score]), "no_trials": True}
    chances = np.where(score >= 0.5, 1, 0.1)
    some = {"labels": np.where(random.random(len(score)) < chances, given["labels"], np.nan)}
    options = {
        "No weights": {},
        "A weight for every node": {"sample_weight": random.lognormal(0, 0.5, len(score))},
        "The flagged and a tenth of the rest, with weights": some | {"sample_weight": 1 / chances},
        "The same, reweighted": some,
    }
    times = interleaved_medians({name: partial(evenhop.audit, **given | each) for name, each in options.items()}, 9)
    yield from ([name, f"{time:.2f}", f"{time / times['No weights']:.2f}×"] for name, time in times.items())


def command(*arguments: object) -> float:
    line = [sys.executable, "-m", "evenhop", *map(str, arguments)]
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True))


def shell() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        graph = planted_bias(2000, 10_000)
        evenhop.export(
            replace(graph, attributes={**graph.attributes, "score": graph.features[:, 0].astype(float)}), out=folder
        )
        audit = ("audit", folder, "--threshold", 1.25, "--no-trials")
        lines = {
            "--help": ("--help",),
            "audit": audit,
            "audit --out": (*audit, "--out", Path(folder, "out"), "--force"),
        }
        for name, line in lines.items():
            yield [name, f"{statistics.median(command(*line) for _ in range(7)):.2f}"]


def trials() -> Iterator[list[object]]:
    """Whole commands on Parquet files with 16 features. The model is failing by degree, and a lift helps."""
    import pandas as pd

    for edges, has_split in ((10**6, True), (10**6, False), (10**7, True), (10**7, False)):
        graph = planted_bias(edges // 10, edges)
        nodes = pd.DataFrame(graph.features).add_prefix("x").rename_axis("id").reset_index()
        nodes["score"] = 1 / (1 + np.exp(3 - 2.5 * nodes.x0 - nodes.x1))
        nodes["label"], nodes["region"] = graph.labels.codes, graph.attributes["region"].codes
        if has_split:
            nodes["split"] = np.take(SPLIT_NAMES, graph.split)
        with tempfile.TemporaryDirectory() as folder:
            nodes.to_parquet(Path(folder, "nodes.parquet"))
            pairs = pd.DataFrame(np.column_stack(graph.edge_list()), columns=["source", "target"])
            pairs.to_parquet(Path(folder, "edges.parquet"))
            audit = ("audit", folder, "--threshold", 0.5, "--sensitive", "region")
            rounds = [(command(*audit, "--no-trials"), command(*audit)) for _ in range(3)]
        without, tried = np.median(rounds, axis=0)
        yield [f"{edges:,}", "yes" if has_split else "no", f"{without:.1f}", f"{tried:.1f}", f"{tried / without:.2f}×"]


def repair() -> Iterator[list[object]]:
    graph = planted_bias(10**7, 2 * 10**7)
    score = 1 / (1 + np.exp(3 - 2.5 * graph.features[:, 0].astype(float) - graph.features[:, 1]))
    graph = replace(graph, features=None)
    for gap in ("parity", "opportunity"):

        def rule_alone(gap: str = gap) -> None:
            loaded, (before,) = read_graph_and_models(graph, [score], Options(), DecisionRule(threshold=0.5))
            fit_even_out(loaded, before, "degree_quantiles", AuditSettings(), gap=gap)

        whole = seconds(lambda gap=gap: evenhop.repair(graph, score, threshold=0.5, axis="degree_quantiles", gap=gap))
        yield [gap, f"{seconds(rule_alone):.0f}", f"{whole:.0f}"]


if __name__ == "__main__":
    run_tables(
        {
            "peer": (["evenhop, s", "NetworkX and Fairlearn, s", "Ratio"], peer),
            "scaling": (["1M edges, s", "10M edges, s", "Ratio"], scaling),
            "wide": (["Gap", "2 by 2, s", "40 by 50, s", "Ratio"], wide),
            "shell": (["Command", "Seconds"], shell),
            "weights": (["Labels", "Seconds", "Ratio"], weights),
            "trials": (["Edges", "Split", "--no-trials, s", "With trials, s", "Ratio"], trials),
            "repair": (["10M nodes", "Fit and apply, s", "With both audits and the frontier, s"], repair),
        }
    )
