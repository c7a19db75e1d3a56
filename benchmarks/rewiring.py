"""How near rewiring comes to its goals, and how long it takes once compiled.

python benchmarks/rewiring.py [papers] [others] [scaling]
"""

import time
from collections.abc import Iterator

from timing import run_tables

from evenhop.datasets.catalog import load_dataset
from evenhop.datasets.generated import planted_bias
from evenhop.graph import Array, Graph
from evenhop.shift.goals import goal_histogram
from evenhop.shift.rewiring import MODES, rewire

GOALS = {
    "Beta(3, 10)": goal_histogram((3, 10), None, 5),
    "Beta(10, 3)": goal_histogram((10, 3), None, 5),
    "flat": goal_histogram(None, [1] * 5, None),
    "two humps": goal_histogram(None, [1, 4, 0, 4, 1], None),
}
OTHERS = ("chameleon", "squirrel", "emnlp", "cora", "nba", "german", "bail", "credit")
OTHERS += tuple(f"facebook100:{school}" for school in ("Reed98", "Amherst41", "Johns Hopkins55", "Cornell5"))


def timed(graph: Graph, goal: Array, mode: str, repeats: int) -> tuple[dict, float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        _, account = rewire(graph, goal, mode)
        times.append(time.perf_counter() - start)
    return account, min(times)


def papers() -> Iterator[list[object]]:
    for graph in map(load_dataset, ("tolokers-fair", "penn94-fair")):
        for name in list(GOALS)[:2]:
            for mode in MODES:
                account, seconds = timed(graph, GOALS[name], mode, 2)
                thrift = f"{account['edges_removed'] / account['edges_lower_bound']:.2f}" if mode != "paper" else ""
                yield [
                    *(graph.name, name, mode, f"{account['emd_before']:.3f}", f"{account['emd']:.3f}"),
                    *(f"{account['edges_removed'] / graph.edges:.0%}", thrift),
                    *(f"{account['degrees_changed'] / graph.nodes:.0%}", f"{seconds:.2f}"),
                ]


def others() -> Iterator[list[object]]:
    for graph in map(load_dataset, ("tolokers-fair", "penn94-fair", *OTHERS)):
        cells = []
        for goal in GOALS.values():
            ours, theirs = (rewire(graph, goal, mode)[1] for mode in MODES)
            forbidden = "†" * (ours["reason"] or "").startswith("Degrees forbid")
            cells.append(f"{ours['emd_before']:.2f} → {ours['emd']:.3f}{forbidden} / {theirs['emd']:.3f}")
        yield [graph.name, *cells]


def scaling() -> Iterator[list[object]]:
    graphs = [planted_bias(edges // 10, edges) for edges in (10**6, 10**7)]
    for mode in MODES:
        (_, small), (account, large) = (timed(graph, GOALS["Beta(3, 10)"], mode, 2) for graph in graphs)
        yield [mode, f"{small:.2f}", f"{large:.1f}", f"{large / small:.1f}×", f"{account['emd']:.3f}"]


TABLES = {
    "papers": (
        [
            "Graph",
            "Goal",
            "Mode",
            "EMD before",
            "After",
            "Edges removed",
            "Over the bound",
            "Degrees changed",
            "Seconds",
        ],
        papers,
    ),
    "others": (["Graph", *GOALS], others),
    "scaling": (["Mode", "1M edges, s", "10M edges, s", "Ratio", "EMD at 10M"], scaling),
}

if __name__ == "__main__":
    run_tables(TABLES)
