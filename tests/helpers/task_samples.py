"""Small tables of numbers, label sets and rankings, from models that do worse at low degrees."""

import numpy as np
import pandas as pd

LABELS = np.array(["art", "news", "sport", "tech"])


def linked(nodes, random):
    """A node table, an edge list, and which nodes have few neighbours."""
    activity = random.lognormal(0, 0.8, nodes)
    pairs = random.choice(nodes, (5 * nodes, 2), p=activity / activity.sum())
    people = pd.DataFrame({"id": np.arange(nodes), "region": random.choice(["north", "south"], nodes)})
    is_low = np.bincount(pairs.ravel(), minlength=nodes) <= 5
    return people, pd.DataFrame(pairs, columns=["source", "target"]), is_low


def numbers(nodes=600, worse=1.5, seed=0):
    """The keywords of an audit. The graph and the truth are the same for every `worse`."""
    people, edges, is_low = linked(nodes, random := np.random.default_rng(seed))
    people["label"] = (50 + 10 * random.normal(size=nodes)).round(2)
    predicted = (people.label + 4 * random.normal(size=nodes) * (1 + worse * is_low)).round(2)
    predictions = pd.DataFrame({"id": people.id, "prediction": predicted})
    return {"nodes": people, "edges": edges, "predictions": predictions, "task": "number"}


def label_matrices(nodes=600, worse=0.6, seed=0):
    people, edges, is_low = linked(nodes, random := np.random.default_rng(seed))
    true = random.random((nodes, len(LABELS))) < 0.4
    predicted = random.random(true.shape) < np.where(true, 0.85 * (1 - worse * is_low[:, None]), 0.1)
    return people, edges, true, predicted


def spelt(matrix):
    return ["|".join(LABELS[row]) or "|" for row in matrix]


def label_sets(**options):
    people, edges, true, predicted = label_matrices(**options)
    predictions = pd.DataFrame({"id": people.id, "prediction": spelt(predicted)})
    return {"nodes": people.assign(label=spelt(true)), "edges": edges, "predictions": predictions, "task": "labels"}


def rankings(nodes=300, worse=0.8, seed=0, items=60):
    """Every node scores every item that it lacks. Items' ids overlap with the nodes'."""
    random = np.random.default_rng(seed)
    draw = random.random((nodes, items))
    has = draw < random.uniform(0.03, 0.4, (nodes, 1))
    wants = draw > random.uniform(0.8, 0.99, (nodes, 1))
    scores = random.random(draw.shape) + 0.5 * wants * (1 - worse * (has.sum(axis=1, keepdims=True) <= 8))
    edges, truth, lists = (pd.DataFrame(np.argwhere(each), columns=["source", "target"]) for each in (has, wants, ~has))
    return {
        "nodes": pd.DataFrame({"id": np.arange(nodes), "region": random.choice(["north", "south"], nodes)}),
        "edges": edges,
        "predictions": lists.set_axis(["id", "item"], axis=1).assign(score=scores[~has]),
        "truth": truth,
        "task": "ranking",
        "bipartite": True,
    }


def waits(worse=1.5, **options):
    given = numbers(worse=worse, **options)
    wait = (given["predictions"].prediction - given["nodes"].label).abs().round(2)
    predictions = pd.DataFrame({"id": given["nodes"].id, "wait": wait})
    return {
        "nodes": given["nodes"][["id", "region"]],
        "edges": given["edges"],
        "predictions": predictions,
        "measure": "wait",
    }


TASKS = {"mae": numbers, "f1": label_sets, "recall_at_k": rankings, "wait": waits}
"""By the measure that each leads with."""


def as_flags(given):
    """Writes the tables to the working folder."""
    flags = []
    for name, value in given.items():
        if isinstance(value, pd.DataFrame):
            value.to_csv(f"{name}.csv", index=False)
            value = f"{name}.csv"
        flags.append(f"--{name.replace('_', '-')} {'' if value is True else value}")
    return " ".join(flags)
