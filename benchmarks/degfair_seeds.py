"""DegFairGNN under its paper's protocol: five seeds on each of its three datasets.

python benchmarks/degfair_seeds.py
"""

import numpy as np
import torch
from timing import print_table

from evenhop.datasets.catalog import load_dataset
from evenhop.fairness.audit import audit
from evenhop.fairness.axes import AuditSettings
from evenhop.methods.fitting import Recipe, fit


def row(name: str) -> list[str]:
    graph, figures, fewest_classes = load_dataset(name), [], 100
    for seed in range(5):
        _, predictions = fit(graph, Recipe.resolve("degfair", None, {}, name), seed=seed)
        report = audit(graph, predictions, AuditSettings(min_count=1))
        gaps = report["axes"]["degree"]["gaps"]
        figures.append([report["accuracy"], gaps["parity_mean"]["value"], gaps["opportunity_mean"]["value"]])
        fewest_classes = min(fewest_classes, len(np.unique(predictions.predicted.codes[graph.split == 2])))
    cells = [f"{column.mean():.2f} ± {column.std(ddof=1):.2f}" for column in 100 * np.array(figures).T]
    return [name, *cells, f"{fewest_classes} of {len(graph.classes)}"]


if __name__ == "__main__":
    torch.set_num_threads(1)
    header = ["Dataset", "Accuracy", "Δ_DSP", "Δ_DEO", "Classes predicted"]
    print_table(header, map(row, ("chameleon", "emnlp", "squirrel")))
