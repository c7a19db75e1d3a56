"""Time and memory of audits with typed, timed and two-sided edges, and of rankings.

python benchmarks/view_speed.py [hub] [scaling]
"""

import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from timing import alone, peak_gigabytes, restart_peak, run_tables, seconds

import evenhop

MILLION, ROUNDS = 10**6, 3
Keywords = dict[str, Any]
COLUMNS = {"edge_type_column": "kind", "weight_column": "amount", "time_column": "at"}


def node_table(nodes: int, task: str, random: np.random.Generator) -> pd.DataFrame:
    true = random.normal(size=nodes)
    both = np.array([true, true + random.normal(size=nodes)])
    if task == "labels":
        both = np.array(["a", "a|b", "b|c", "c"])[np.digitize(both, [-1, 0, 1])]
    label, prediction = (both > 0).astype(int) if task == "classes" else both
    scored = random.integers(500, 1000, nodes)
    return pd.DataFrame({"id": np.arange(nodes), "label": label, "prediction": prediction, "scored": scored})


def edge_table(sources: np.ndarray, targets: np.ndarray, random: np.random.Generator) -> pd.DataFrame:
    rows = len(sources)
    more = {
        "kind": random.integers(2, size=rows),
        "amount": random.random(rows),
        "at": random.integers(1000, size=rows),
    }
    return pd.DataFrame({"source": sources, "target": targets, **more})


def skewed(values: int, size: int, random: np.random.Generator) -> np.ndarray:
    return (values * random.random(size) ** 2).astype(np.int64)


def one_edge_each(things: int, task: str, options: Keywords) -> Keywords:
    random = np.random.default_rng(0)
    edges = edge_table(np.arange(MILLION), random.integers(things, size=MILLION), random)
    return {"nodes": node_table(MILLION, task, random), "edges": edges, "task": task, "bipartite": True, **options}


def with_edges(task: str, options: Keywords) -> Callable[[int], Keywords]:
    def tables(rows: int) -> Keywords:
        random, nodes = np.random.default_rng(0), rows // 10
        edges = edge_table(skewed(nodes, rows, random), skewed(nodes, rows, random), random)
        return {"nodes": node_table(nodes, task, random), "edges": edges, "task": task, **options}

    return tables


def with_lists(order: str) -> Callable[[int], Keywords]:
    def tables(rows: int) -> Keywords:
        """Lists of 20. There are half as many training edges as rows, and a tenth as many held-out ones."""
        random, nodes, items = np.random.default_rng(0), rows // 20, rows // 100
        user, place = np.divmod(np.arange(rows), 20)
        lists = pd.DataFrame({"id": user, "item": (skewed(items, nodes, random)[user] + place) % items})
        lists[order] = place + 1 if order == "rank" else random.random(rows)
        edges = {"source": skewed(nodes, rows // 2, random), "target": np.arange(rows // 2) % items}
        truth = lists[["id", "item"]].sample(frac=0.1, random_state=0)
        truth["item"] = (truth["item"] + random.integers(30, size=len(truth))) % items
        tables = {"nodes": {"id": np.arange(nodes)}, "edges": edges, "predictions": lists, "truth": truth}
        return {name: pd.DataFrame(each) for name, each in tables.items()} | {"task": "ranking", "bipartite": True}

    return tables


def as_files(keywords: Keywords, folder: Path) -> Keywords:
    folder.mkdir()
    files = {name: folder / f"{name}.parquet" for name, each in keywords.items() if isinstance(each, pd.DataFrame)}
    for name, path in files.items():
        keywords[name].to_parquet(path, index=False)
    return keywords | files


def cost(keywords: Keywords) -> tuple[float, float]:
    """Seconds, and the gigabytes that the audit adds to a process that has loaded its libraries."""
    import warnings

    from evenhop.reduce.memory.smoothing import neighbour_means

    warnings.simplefilter("ignore")
    evenhop.audit(**with_edges("classes", {})(5000))
    neighbour_means(np.zeros(2, np.int32), np.zeros(0, np.int32), np.zeros((1, 8), np.int32), 0)
    before = restart_peak()
    return seconds(lambda: evenhop.audit(**keywords, no_trials=True)), peak_gigabytes() - before


def compared(name: str, first: Keywords, second: Keywords) -> list[str]:
    """From Parquet, each in a process of its own, taking turns."""
    with tempfile.TemporaryDirectory() as folder:
        both = as_files(first, Path(folder, "first")), as_files(second, Path(folder, "second"))
        rounds = [[alone(cost, each) for each in both] for _ in range(ROUNDS)]
    cells = [name]
    for figure in (0, 1):
        old, new = (statistics.median(each[side][figure] for each in rounds) for side in (0, 1))
        cells += [f"{old:.2f} → {new:.2f}", f"{new / old:.1f}×"]
    return cells


def hub() -> Iterator[list[str]]:
    cases: dict[str, tuple[str, Keywords]] = {
        "Classes": ("classes", {}),
        "Classes, each node at its own time": ("classes", {"time_column": "at", "as_of": "scored"}),
        "A number": ("number", {}),
    }
    for name, case in cases.items():
        yield compared(name, one_edge_each(MILLION // 10, *case), one_edge_each(1, *case))


def scaling() -> Iterator[list[str]]:
    cases = {
        "Classes; types, weights and times": with_edges("classes", COLUMNS | {"as_of": 900}),
        "Classes; things, each node at its own time": with_edges(
            "classes", {"bipartite": True, "time_column": "at", "as_of": "scored"}
        ),
        "A number; things": with_edges("number", {"bipartite": True}),
        "Sets of labels": with_edges("labels", {}),
        "A ranking, by rank": with_lists("rank"),
        "A ranking, by score": with_lists("score"),
    }
    for name, tables in cases.items():
        yield compared(name, tables(MILLION), tables(10 * MILLION))


if __name__ == "__main__":
    figures = ["Seconds", "Ratio", "Added GB", "Ratio"]
    run_tables({"hub": (["100,000 things → one", *figures], hub), "scaling": (["1M → 10M rows", *figures], scaling)})
