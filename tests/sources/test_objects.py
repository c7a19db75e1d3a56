"""Graphs and predictions that are already in Python."""

import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from samples import figures, learnable, scores_for

import evenhop

GRAPH = learnable()
SCORES = scores_for(GRAPH)
PREDICTED, LABELS, GROUP = SCORES.argmax(axis=1), GRAPH.labels.codes, GRAPH.attributes["g"].texts()
SPLIT, PAIRS = np.array(["train", "val", "test"])[GRAPH.split], np.column_stack(GRAPH.edge_list())


def audited(*arguments, **options):
    return figures(evenhop.audit(*arguments, min_count=3, **options).to_dict())


@pytest.fixture(scope="module")
def expected():
    return audited(GRAPH, PREDICTED)


@pytest.mark.parametrize(
    "predictions",
    [
        PREDICTED.tolist(),
        PREDICTED[:, None],
        SCORES,
        torch.tensor(np.log(SCORES), requires_grad=True),
        pd.Series(PREDICTED),
        pd.DataFrame({"id": GRAPH.ids, "prediction": PREDICTED})[::-1],
        pd.Series(PREDICTED, pd.Index(GRAPH.ids, name="id"))[::-1],
        dict(reversed(list(enumerate(PREDICTED)))),
    ],
    ids=lambda predictions: type(predictions).__name__,
)
def test_forms_of_predictions(expected, predictions):
    assert audited(GRAPH, predictions) == expected


def test_a_shuffled_series_is_ambiguous():
    with pytest.raises(evenhop.InputError, match="by position"):
        evenhop.audit(GRAPH, pd.Series(PREDICTED)[::-1])


@pytest.mark.parametrize(
    "edges",
    [GRAPH.adjacency, GRAPH.adjacency.toarray(), PAIRS, PAIRS.tolist(), torch.tensor(PAIRS.T)],
    ids=lambda e: type(e).__name__,
)
def test_forms_of_edges(expected, edges):
    assert audited(edges, PREDICTED, labels=LABELS, split=SPLIT, sensitive=GROUP) == expected


def test_networkx(expected):
    peer = nx.Graph()
    peer.add_nodes_from((f"v{i}", {"label": LABELS[i], "g": GROUP[i], "split": SPLIT[i]}) for i in range(GRAPH.nodes))
    peer.add_edges_from((f"v{u}", f"v{v}") for u, v in PAIRS)
    assert audited(peer, {f"v{i}": PREDICTED[i] for i in range(GRAPH.nodes)}, sensitive="g") == expected


def test_data_frames(expected):
    nodes = pd.DataFrame({"id": GRAPH.ids, "label": LABELS, "g": GROUP, "split": SPLIT, "prediction": PREDICTED})
    assert (
        audited(nodes=nodes[::-1], edges=pd.DataFrame(PAIRS, columns=["source", "target"]), sensitive="g") == expected
    )


def test_pyg_with_several_masks_and_a_column_of_labels(expected):
    data = evenhop.to_pyg(GRAPH)
    data.y, data.x = data.y[:, None], data.x.requires_grad_()
    for name in ("train_mask", "val_mask", "test_mask"):
        data[name] = torch.stack([data[name].roll(1), data[name]], dim=1)
    assert audited(data, PREDICTED, sensitive="g", split_index=1) == expected
    assert any("--split-index" in note for note in evenhop.audit(data, PREDICTED).to_dict()["notes"])


def test_verbs_leave_their_arguments_and_the_global_random_state_alone():
    def state():
        return random.getstate(), str(np.random.get_state()), torch.get_rng_state().tolist()  # noqa: NPY002

    data, scores = evenhop.to_pyg(GRAPH), SCORES.copy()
    before, original = state(), data.clone()
    evenhop.audit(data, scores)
    evenhop.repair(data, scores, axis="degree_quantiles", min_count=3, tolerance=0)
    evenhop.rewire(data, beta=(2, 5))
    evenhop.ShiftedSplit(3)(data)
    evenhop.train(data, "even", settings={"epochs": 3})
    assert state() == before and (scores == SCORES).all() and scores.flags.writeable
    assert all(np.array_equal(data[key], original[key]) for key in original.keys()) and len(data) == len(original)  # noqa: SIM118


def test_mistakes_are_explained():
    with pytest.raises(evenhop.InputError, match="239 predictions for 240 nodes"):
        evenhop.audit(GRAPH, PREDICTED[1:])
    with pytest.raises(evenhop.InputError, match="'sensitive'"):
        evenhop.audit(GRAPH, PREDICTED, sensitve="g")
