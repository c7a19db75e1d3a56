"""A graph whose nodes are scored at their own times, with typed and weighted edges, and labels that come late."""

import numpy as np
import pandas as pd

AXES = ("degree_quantiles", "homophily", "degree:pays", "homophily:pays", "strength", "tenure")
COLUMNS = {"edge_type_column": "kind", "weight_column": "amount", "time_column": "time"}
VAL_FROM, TEST_FROM, END = 30, 65, 100


def timed(seed=0, nodes=900, *, bipartite=False):
    """The keywords of `repair`. Times are whole, so that many are tied. The scores are too low for young nodes."""
    random = np.random.default_rng(seed)
    label, at = (random.random(nodes) < 0.4).astype(int), random.integers(5, END, nodes)
    ends = random.integers([nodes, nodes // 6 if bipartite else nodes], size=(5 * nodes, 2))
    edges = pd.DataFrame(ends, columns=["source", "target"]).assign(
        kind=random.choice(["pays", "calls"], len(ends)),
        amount=random.gamma(2, 10, len(ends)).round(2),
        time=random.integers(END, size=len(ends)),
    )
    first = edges.groupby("source").time.min().reindex(range(nodes)).to_numpy()
    logit = 2 * label - 1 + random.normal(size=nodes) - 1.5 * ~(at - first > 25)
    table = pd.DataFrame({"id": range(nodes), "label": label, "at": at, "score": 1 / (1 + np.exp(-logit))})
    table["known"] = at + random.integers(-2, 12, nodes)
    table["split"] = np.select([at < VAL_FROM, at < TEST_FROM], ["train", "val"], "test")
    return {"nodes": table, "edges": edges, "as_of": "at", "bipartite": bipartite, "threshold": 0.5, **COLUMNS}
