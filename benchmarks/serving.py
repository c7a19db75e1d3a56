"""Whether a lift keeps its gain in service, and how fast a scorer decides.

python benchmarks/serving.py bitcoin     a monthly replay of Bitcoin OTC
python benchmarks/serving.py generated   replays of generated graphs, against the gain that validation promised
python benchmarks/serving.py speed       one decision on 1M nodes and 10M edges, beside scikit-learn's trees
"""

import argparse
import gc
import os
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import evenhop

END, MONTH = 360, 30
TIMED = {"time_column": "time", "as_of": "at", "label_time_column": "known"}


def growing(seed, nodes, *, bipartite=False, links=6):
    """Nodes that come one after another and link to their like, and a model that ignores the links and `y`.

    A label is known 10 days after its node is scored. A quarter of the edges come after both their ends' times.
    """
    random = np.random.default_rng(seed)
    label, at = (random.random(nodes) < 0.4).astype(int), np.sort(random.integers(1, END, nodes))
    x, y = label * [[1.2], [0.5]] + random.normal(size=(2, nodes))
    table = pd.DataFrame(
        {"id": np.char.add("u", np.arange(nodes).astype(str)), "label": label, "at": at, "x": x, "y": y}
    )
    table["known"], table["score"] = at + 10, 1 / (1 + np.exp(1.13 - 1.2 * x))
    table["region"] = random.choice(["north", "south", "west"], nodes)
    table["split"] = np.select([at < 0.4 * END, at < 0.7 * END], ["train", "val"], "test")

    source = np.repeat(np.arange(nodes), random.geometric(1 / links, nodes) - 1)
    tried = random.integers(nodes // 8 if bipartite else source[:, None] + 1, size=(len(source), 3))
    is_like = (tried % 2 if bipartite else label[tried]) == label[source, None]
    target = tried[np.arange(len(source)), is_like.argmax(axis=1) * (random.random(len(source)) < 0.6)]
    edges = pd.DataFrame(
        {"source": table.id.to_numpy()[source], "target": np.char.add("t" if bipartite else "u", target.astype(str))}
    )
    is_early, days = random.random(len(source)) < 0.75, random.integers(1, 40, len(source))
    edges["time"] = at[source] + np.where(is_early, -days, days)
    edges["kind"], edges["amount"] = random.choice(["pays", "calls"], len(source)), random.integers(1, 99, len(source))
    return table, edges


def replay(rule, nodes, edges, start, step, features, **options):
    """Each node from `start` on, decided by a scorer that has been told only of what came before it.

    The scorer is made afresh at each `step`, from the tables as they were then. Within a step, events are added.
    """
    saved, found = evenhop.load_rule(rule), {}
    is_node = ["source"] if options.get("bipartite") else ["source", "target"]
    events = [(node.at, 0, node) for node in nodes.itertuples() if not pd.isna(node.score)]
    events += [(edge.time, 1, edge) for edge in edges.itertuples()]
    events += [(node.known, 2, node) for node in nodes.itertuples() if not pd.isna(node.label)]
    events.sort(key=lambda each: each[:2])
    for first in np.arange(start, nodes["at"].max() + 1, step):
        old_edges = edges[edges.time < first]
        old = nodes[nodes["at"] < first].assign(label=lambda old: old.label.where(old.known < first))  # noqa: B023
        ids = pd.unique(np.concatenate([old.id, *(old_edges[end] for end in is_node)]))
        old = old.set_index("id").reindex(ids).rename_axis("id").reset_index()
        scorer = saved.scorer(
            nodes=old.drop(columns="score"), edges=old_edges, predictions=old[["id", "score"]].dropna(), **options
        )

        for moment, kind, event in (each for each in events if first <= each[0] < first + step):
            if kind == 0:
                given = {"scores": event.score, "features": {name: getattr(event, name) for name in features}}
                scorer.add_node(event.id)
                found[event.id] = scorer.decide(event.id, time=moment, **given)
                scorer.add_node(event.id, time=moment, **given)
            elif kind == 1:
                for end in is_node:
                    scorer.add_node(getattr(event, end))
                scorer.add_edge(event.source, event.target, time=moment, type=event.kind, weight=event.amount)
            else:
                scorer.add_label(event.id, event.label, time=moment)
    return found


def replayed(nodes, edges, step, features, **options):
    """The lift, and the test nodes with their offline and replayed scores."""
    options |= TIMED
    scores = nodes[["id", "score"]].dropna()
    fitted = evenhop.repair(
        nodes=nodes.drop(columns="score"), edges=edges, predictions=scores, fix="lift", threshold=0.5, **options
    )
    test = nodes[nodes.split == "test"].set_index("id")
    found = replay(fitted.rule, nodes, edges, test["at"].min(), step, features, **options)
    offline = pd.DataFrame(fitted.predictions.to_dict()).set_index("id").loc[test.index]
    test["offline"], test["replayed"] = offline.score_1, [found[name].scores["1"] for name in test.index]
    test["decision"] = [int(found[name].prediction) for name in test.index]
    furthest = np.abs(test.offline - test.replayed).max()
    differ = int((offline.prediction.astype(int) != test.decision).sum())
    print(f"{len(test):,} test nodes: {differ} decisions differ, and scores by at most {furthest:.1e}")
    return fitted.rule["steps"][0], test


def bitcoin(_):
    """As in docs/edges.md: an account is scored just before its last deal, and its label is how that was rated."""
    path = Path(os.environ.get("EVENHOP_DATA", "."), "bitcoin_otc/soc-sign-bitcoinotc.csv")
    deals = pd.read_csv(path, names=["source", "target", "amount", "time"]).assign(kind="deal")
    last = deals.sort_values("time", kind="stable").groupby("target").last()
    nodes = pd.DataFrame({"at": last.time, "known": last.time, "label": (last.amount < 0).astype(int)})
    earlier = deals[deals.time < deals.target.map(nodes["at"])]
    history = earlier.groupby("target").amount.agg(["mean", "min", "last"]).reindex(nodes.index, fill_value=0)
    for shares in ([0.4, 0.7], [0.5, 0.75], [0.6, 0.8]):
        nodes["split"] = np.array(["train", "val", "test"])[
            nodes["at"].quantile(shares).searchsorted(nodes["at"], "right")
        ]
        model = LogisticRegression().fit(history[nodes.split == "train"], nodes.label[nodes.split == "train"])
        table = nodes.join(history).assign(score=model.predict_proba(history)[:, 1])
        table = table.reindex(sorted({*deals.source, *deals.target})).rename_axis("id").reset_index()
        lift, test = replayed(table, deals, MONTH * 86_400, list(history))
        before, after = (roc_auc_score(test.label, test[name]) for name in ("score", "replayed"))
        print(f"  split at {shares}: is lifted {bool(lift['blend'])}, AUC {before:.3f} to {after:.3f}")


def generated(arguments):
    for bipartite in (False, True):
        gains = []
        for seed in range(100, 100 + arguments.seeds):
            nodes, edges = growing(seed, 10_000, bipartite=bipartite)
            lift, test = replayed(nodes, edges, MONTH, ["x", "y", "region"], bipartite=bipartite)
            kept = (test.decision == test.label).mean() - ((test.score >= 0.5) == test.label).mean()
            gains.append((lift["fitted"]["gain"], kept))
            print(f"  {bipartite=}, {seed=}: promised {gains[-1][0]:+.3f} of accuracy, replayed {kept:+.3f}")
        print(f"{bipartite=}: the replays keep {np.divide(*np.mean(gains, axis=0)[::-1]):.0%} of the promised gain")


def _skewed(nodes, hub=0, *, timed=False):
    """Ten edges for each node, whose degrees are log-normal. Node 0 gets `hub` more neighbours.

    If `timed`, most edges are older than most nodes, so that a decision reads as much.
    """
    random = np.random.default_rng(0)
    labels, activity = (random.random(nodes) < 0.4).astype(np.int8), random.lognormal(0, 0.9, nodes)
    ends = np.repeat(
        np.arange(nodes, dtype=np.int32), random.multinomial(20 * nodes - 2 * hub, activity / activity.sum())
    )
    random.shuffle(ends)
    ends = ends[np.argsort(np.where(random.random(len(ends), np.float32) < 0.25, labels[ends], -1), kind="stable")]
    of_hub = np.column_stack([np.zeros(hub, np.int32), random.choice(nodes - 1, hub, replace=False) + 1])
    features = random.standard_normal((nodes, 16), np.float32)
    features[:, :2] += labels[:, None] * np.float32([1.2, 0.5])
    features[:, 2] += (2 * labels - 1) * features[:, 3]  # Something for trees to find.
    score = 1 / (1 + np.exp(1.13 - 1.2 * features[:, 0].astype(float)))
    split = random.choice(["train", "val", "test"], nodes, p=[0.4, 0.3, 0.3])
    edges = np.vstack([ends.reshape(-1, 2), of_hub])
    if not timed:
        graph = evenhop.load(edges, labels=labels, features=features, split=split)
    else:
        at = random.integers(END, 2 * END, nodes)
        split = np.select([at < 1.4 * END, at < 1.7 * END], ["train", "val"], "test")
        edges = {"source": edges[:, 0], "target": edges[:, 1], "time": random.integers(END + MONTH, size=len(edges))}
        table = {"id": np.arange(nodes), "label": labels, "split": split, "at": at}
        graph = evenhop.load(nodes=table, edges=edges, features=features, time_column="time", as_of="at")
    return graph, np.column_stack([1 - score, score])


def speed(arguments):
    small, scores = _skewed(10_000, timed=arguments.timed)
    rule = evenhop.repair(small, scores, fix="lift").rule
    trees = HistGradientBoostingClassifier(early_stopping=False).fit(small.features, small.labels.codes)
    evenhop.load_rule(rule).scorer(small, scores)  # So that the memory of compiling is not counted.
    grown = sum(len(each["trees"]) for each in rule["steps"][0]["learnt"]["experts"])
    graph, scores = _skewed(arguments.nodes, hub=arguments.nodes // 10, timed=arguments.timed)
    print(f"{graph.nodes:,} nodes, {graph.edges:,} edges; the lift has {grown} trees")
    tracemalloc.start()
    scorer = evenhop.load_rule(rule).scorer(graph, scores)
    gc.collect()
    print(
        "The scorer holds {:.0f} MB, and took {:.0f} MB at most while it was made".format(
            *np.divide(tracemalloc.get_traced_memory(), 1e6)
        )
    )
    tracemalloc.stop()

    def like(row):
        near = graph.links.indices[graph.links.indptr[row] : graph.links.indptr[row + 1]].tolist()
        now = 2 * END if arguments.timed else None
        return {"scores": scores[row], "features": graph.features[row], "neighbours": near, "time": now}

    rows = np.random.default_rng(1).choice(graph.nodes - 1, (2, 2000), replace=False) + 1
    calls = {
        "a known node": (lambda row: scorer.decide(row), rows[0].tolist()),
        "a new node": (lambda node: scorer.decide(**node), [like(row) for row in rows[1]]),
        "scikit-learn's trees": (trees.predict_proba, graph.features[rows[0], None]),
        f"the hub, of degree {graph.degree()[0]:,}": (scorer.decide, [0] * 10),
    }
    taken = {name: [] for name in calls}
    for part in range(10):  # In turns, so that a busy moment falls on all alike.
        for name, (call, cases) in calls.items():
            for case in cases[part::10]:
                start = time.process_time(), time.perf_counter()
                call(case)
                taken[name].append((time.process_time() - start[0], time.perf_counter() - start[1]))
    print(f"{'ms':32}{'CPU median':>12}{'CPU 99%':>12}{'wall median':>12}{'wall 99%':>12}")
    for name, times in taken.items():
        print(f"{name:32}", *(f"{each:11.3f}" for each in 1000 * np.quantile(times, [0.5, 0.99], axis=0).T.ravel()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["bitcoin", "generated", "speed"])
    parser.add_argument("--timed", action="store_true", help="For speed: with a time for each node.")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--nodes", type=int, default=1_000_000)
    warnings.simplefilter("ignore", UserWarning)
    globals()[(given := parser.parse_args()).part](given)
