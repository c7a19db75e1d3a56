"""The graphs that repairs are measured on, and our GCN's and GraphSAGE's scores on them."""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.graph import Array, Graph
from evenhop.graph.splits import stratified_split

GRAPHS = (
    *("demo", "cora", "chameleon-filtered", "squirrel-filtered", "emnlp", "actor", "minesweeper"),
    *("twitch-de", "facebook-pages", "tolokers-fair", "penn94-fair"),
)
OTHER_GRAPHS = ("bail", "credit", "german", "facebook100:Amherst41", "facebook100:Johns Hopkins55")
"""They had no part in the design of lift."""
MODELS = ("gcn", "sage")
SEEDS = range(5)
CACHE = Path(os.environ.get("BASE_MODELS", "build/base-models"))


def graph_of(name: str, seed: int) -> Graph:
    """With its standard split of that number, its one fixed split, or a stratified one that the seed draws."""
    if name == "demo":
        return planted_bias(seed=seed)
    if name in ("actor", "minesweeper") or name.endswith("-filtered"):
        return evenhop.load(name, split_index=seed)
    graph = evenhop.load(name)
    return graph if graph.split is not None else replace(graph, split=stratified_split(graph.labels.codes, seed))


def scores_of(name: str, graph: Graph, model: str, seed: int) -> Array:
    """Trained once, and kept in CACHE."""
    path = CACHE / f"{name.replace(':', '-')}-{model}-{seed}.npy"
    if not path.exists():
        table = evenhop.train(
            graph, model, settings={"epochs": 200}, seed=seed, progress=False, no_trials=True
        ).predictions
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, np.column_stack([table[f"score_{each}"] for each in graph.classes]))
    return np.load(path)
