"""What a reader must know before drawing a conclusion from the gaps."""

from collections.abc import Mapping

import numpy as np

from evenhop.fairness.audited import Audited
from evenhop.fairness.axes import Axis
from evenhop.fairness.document import Document, share
from evenhop.fairness.findings import percent, points
from evenhop.graph import TRAIN, Array, Graph
from evenhop.graph.adjacency import row_blocks, row_sums
from evenhop.graph.structure import emd
from evenhop.support.errors import listing

_NEAR_CONSTANT = 0.05
_BARELY_COVERED = 0.25
"""A bin's share of the training nodes, over its share of the audited ones."""
_NOTABLE_PARITY = 0.05


def graph_summary(graph: Graph) -> Document:
    has_edges = graph.ready is None
    return {
        "name": graph.name,
        "nodes": graph.nodes,
        "edges": graph.edges if has_edges else None,
        "isolated": int((graph.degree() == 0).sum()),
        "homophily": graph.homophily(),
        "labelled": int((graph.labels.codes >= 0).sum()),
        "labelled_neighbours": labelled_neighbours(graph) if has_edges else None,
    }


def labelled_neighbours(graph: Graph) -> float | None:
    """Of the labelled nodes' neighbours, the share that is labelled."""
    return share(graph.neighbour_labels.known.sum(), graph.degree()[graph.labels.codes >= 0].sum())


def homophily_notes(summary: Document) -> list[str]:
    notes = ["Local homophily comes from true labels: it explains errors, and is not known when a decision is made."]
    if summary["edges"] == 0:
        notes.append("The graph has no edges, so there is no structure to judge.")
    if (labelled := summary["labelled_neighbours"]) is not None and labelled < 0.5:
        notes.append(
            f"Only {percent(labelled)} of the labelled nodes' neighbours are labelled, so local homophily rests on "
            "few neighbours and may just echo the label. --min-known sets how many it needs."
        )
    return notes


def overall(audited: Audited) -> tuple[Document, list[str]]:
    table = audited.overall_counts()
    sizes, correct = table[:-1].sum(axis=1), np.diag(table[:-1])
    present = sizes > 0
    figures = {
        "labelled": int(sizes.sum()),
        "accuracy": share(correct.sum(), sizes.sum()),
        "constant_accuracy": share(sizes.max(), sizes.sum()),
        "balanced_accuracy": float((correct[present] / sizes[present]).mean()) if present.any() else None,
    }
    notes = []
    if figures["accuracy"] is None or figures["balanced_accuracy"] is None:
        notes.append("No audited node has a label, so only parity is judged, and class mix cannot be told from bias.")
    else:
        notes.append(
            f"Always predicting the largest class would score {100 * sizes.max() / sizes.sum():.2f}%, against this "
            f"model's {100 * figures['accuracy']:.2f}%, with no parity or opportunity gap."
        )
        if present.sum() == 1:
            notes.append("The audited nodes' labels are all of one class.")
        elif figures["balanced_accuracy"] < 1 / present.sum() + _NEAR_CONSTANT:
            notes.append(
                f"Balanced accuracy is {percent(figures['balanced_accuracy'])}, close to or under a constant "
                f"predictor's {percent(1 / present.sum())}. Small gaps say little about a model that weak."
            )
        if table[-1].any():
            notes.append(
                f"Audited nodes without a label: {table[-1].sum():,}. They count in parity, where their class mix "
                "cannot be told from bias, and not in the tests behind the findings."
            )
    if never := [name for name, total in zip(audited.classes, table.sum(axis=0), strict=True) if not total]:
        notes.append(f"Never predicted for an audited node: class {listing(never)}.")
    return figures, notes


def axis_notes(name: str, axis: Document, min_count: int) -> list[str]:
    gaps, groups = axis["gaps"], axis["groups"]
    if gaps["parity_mean"] is None:
        return [f"{name}: fewer than two groups have {min_count} audited nodes or more, so its gaps are undefined."]
    notes = []
    if small := [group["name"] for group in groups if 0 < group["nodes"] < min_count]:
        notes.append(f"{name}: too small to judge, with under {min_count} nodes: {listing(small)}.")
    if (outside := axis["undefined"]) > 0:
        notes.append(f"{name}: unknown for {outside:,} audited nodes, which are listed outside the gaps.")
    if any(group["labelled"] for group in groups):
        by_class = zip(*(group["classes"] for group in groups if group["in_gaps"]), strict=True)
        if thin := [cells[0]["class"] for cells in by_class if sum(c["labelled"] >= min_count for c in cells) < 2]:
            notes.append(
                f"{name}: class {listing(thin)} has {min_count} nodes in fewer than two groups, and is left out of "
                "the opportunity gaps."
            )
    parity = gaps["parity_mean"]
    if axis["label_parity"] is not None and min(parity["value"], axis["label_parity"]) >= _NOTABLE_PARITY:
        notes.append(
            f"{name}: outcomes differ by {points(parity['value'])}, and the labels themselves by "
            f"{points(axis['label_parity'])}. Class mix and noise alone would give {points(parity['chance'])}: that "
            "much is no finding about the model, but it is still unequal outcomes."
        )
    return notes


def shift(axes: Mapping[str, Axis], audited: Audited) -> tuple[Document | None, list[str]]:
    """Training against audited nodes, by homophily and by degree."""
    if audited.split is None or not (training := np.flatnonzero(audited.split == TRAIN)).size:
        return None, []
    sizes = {
        name: (axes[name].groups[training].sizes(), axes[name].groups[audited.rows].sizes())
        for name in ("homophily", "degree_quantiles")
    }
    document: Document = {
        name: {"groups": list(axes[name].groups.names), "train": train.tolist(), "test": test.tolist()}
        for name, (train, test) in sizes.items()
    }
    train, test = sizes["homophily"]
    document["emd"] = distance = emd(train, test)
    if distance is None:
        return document | {"barely_covered": None}, []
    document["barely_covered"] = barely = int(test[train / train.sum() < _BARELY_COVERED * test / test.sum()].sum())
    return document, [
        f"Training and test homophily are {distance:.3f} apart (EMD); {barely:,} test nodes are in bins that "
        "training barely covers."
    ]


def leakage(graph: Graph, audited: Audited) -> tuple[int | None, list[str]]:
    """Audited nodes with the same neighbours and label as a training node."""
    if audited.split is None or graph.ready is not None or not (audited.split == TRAIN).any():
        return None, []
    signature = _signatures(graph)
    comparable = (graph.degree() > 0) & (graph.labels.codes >= 0)
    of_training = np.sort(signature[comparable & (audited.split == TRAIN)])
    of_audited = np.sort(signature[audited.rows][comparable[audited.rows]])
    twins = int((of_training.searchsorted(of_audited, "right") > of_training.searchsorted(of_audited)).sum())
    note = f"Test nodes with the same neighbours and label as a training node, so easy to get right: {twins:,}."
    return twins, [note] * bool(twins)


def _signatures(graph: Graph) -> Array:
    """A 64-bit hash of each node's neighbours and label."""
    random = np.random.default_rng(0)
    tokens, label_tokens = (
        random.integers(2**64, size=n, dtype=np.uint64) for n in (graph.nodes, len(graph.classes) + 1)
    )
    signature, indptr = label_tokens[graph.labels.codes], graph.adjacency.indptr
    for rows, entries in row_blocks(indptr):
        offsets = indptr[rows.start : rows.stop + 1]
        signature[rows] += row_sums(offsets, tokens[graph.adjacency.indices[entries]], np.uint64)
    return signature
