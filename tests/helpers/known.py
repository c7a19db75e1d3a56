"""One small graph as data frames, and the check that another form of it reads back the same."""

import numpy as np
import pandas as pd
from samples import learnable, scores_for

import evenhop

GRAPH = learnable(60, classes=2)
PAIRS = np.column_stack(GRAPH.edge_list())
SCORES = scores_for(GRAPH).round(4)
NODES = pd.DataFrame(
    {
        "id": GRAPH.ids,
        "label": np.array(["no", "yes"])[GRAPH.labels.codes],
        "split": np.array(["train", "val", "test"])[GRAPH.split],
        "region": GRAPH.attributes["g"].texts(),
    }
)
SHUFFLED = NODES.sample(frac=1, random_state=0)
EDGES = pd.DataFrame(PAIRS, columns=["source", "target"])
PREDICTIONS = pd.DataFrame({"id": GRAPH.ids, "score_no": SCORES[:, 0], "score_yes": SCORES[:, 1]})
ACCURACY = np.mean((SCORES.argmax(axis=1) == GRAPH.labels.codes)[NODES.split == "test"])


def saved(frame, name="table.csv", **options):
    frame.to_csv(name, **{"index": False, **options})
    return name


def loads_rightly(graph=None, **options):
    tables = {"nodes": NODES, "edges": EDGES} if graph is None else {}
    loaded = evenhop.load(graph, **tables | options)
    ids = loaded.ids.astype(int)
    edges = {frozenset(pair) for pair in ids[np.column_stack(loaded.edge_list())].tolist()}
    assert edges == set(map(frozenset, PAIRS.tolist()))
    assert dict(zip(ids, loaded.labels.texts(), strict=True)) == NODES.label.to_dict()
    return loaded
