"""Tables with one fault planted, whose counts a test can take for itself."""

import numpy as np
import pandas as pd

import evenhop


def people(nodes=4000, classes=2):
    """A model that is right for 90% of every group. Degrees run from 1 to 10."""
    random = np.random.default_rng(0)
    table = pd.DataFrame({"id": np.arange(nodes), "label": random.integers(classes, size=nodes), "split": "test"})
    table = table.assign(degree=1 + table.id % 10, homophily=random.random(nodes))
    table = table.assign(region=random.choice(["north", "south"], nodes), draw=random.random(nodes))
    return wrong_where(table.assign(prediction=table.label), random.random(nodes) < 0.1)


def wrong_where(table, mask):
    return table.assign(prediction=table.prediction.mask(mask, (table.label + 1) % (table.label.max() + 1)))


def in_the_south(table, label, share):
    return wrong_where(table, (table.region == "south") & (table.label == label) & (table.draw < share))


def inputs(table):
    positive = {"positive": "1"} if table.label.nunique() == 2 else {}
    nodes, predictions = table.drop(columns=["prediction", "draw"]), table[["id", "prediction"]]
    return {"nodes": nodes, "predictions": predictions, "sensitive": "region", **positive}


def audit_of(table, **options):
    return evenhop.audit(**inputs(table) | options)


def comparison_of(old, new, **options):
    return evenhop.compare(**inputs(new), against=old[["id", "prediction"]], **options)
