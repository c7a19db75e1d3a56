"""Real graphs, with real models' scores for all their nodes. No node is scored by a model that was trained on it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from base_models import CACHE
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier

import evenhop
from evenhop.graph import TEST, TRAIN, VAL, Array, Categories, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.graph.label_sets import LabelSets

ATTRIBUTES = {
    "twitch-de": ("partner", "days"),
    "credit": ("Age", "EducationLevel"),
    "tolokers-fair": ("english_tested",),
    "bail": ("WHITE", "MARRIED"),
    "emnlp": (),
    "facebook-pages": (),
    "penn94-fair": ("gender",),
}
"""The graphs, and what each is audited by. The last two have more than two classes."""
_MOST_COLUMNS = 64


def graph_of(name: str) -> Graph:
    # Bail's column TIME gives away the label.
    graph = evenhop.load(name, drop="TIME" if name == "bail" else ())
    return replace(graph, split=None, sensitive=ATTRIBUTES[name])


def _gcn(graph: Graph, is_known: Array, seed: int) -> Array:
    known_part = np.where(np.random.default_rng(seed).random(graph.nodes) < 0.8, TRAIN, VAL)
    graph = replace(graph, split=np.where(is_known, known_part, TEST).astype(np.int8))
    table = evenhop.train(graph, "gcn", settings={"epochs": 200}, seed=seed, progress=False, no_trials=True).predictions
    return np.column_stack([table[f"score_{each}"] for each in graph.classes])


def _trees(graph: Graph, is_known: Array, seed: int) -> Array:
    """Boosted trees on each node's features, its neighbours' means and its degree."""
    own = evenhop.to_pyg(graph).x.to_dense().numpy()
    if own.shape[1] > _MOST_COLUMNS:
        own = TruncatedSVD(_MOST_COLUMNS, random_state=0).fit_transform(sparse.csr_array(own))
    degree = graph.degree()[:, None]
    features = np.hstack([own, graph.adjacency @ own / np.maximum(degree, 1), degree])
    model = HistGradientBoostingClassifier(early_stopping=True, random_state=seed)
    return model.fit(features[is_known], graph.labels.codes[is_known]).predict_proba(features)


MODELS: dict[str, Callable[[Graph, Array, int], Array]] = {"gcn": _gcn, "trees": _trees}


def scores_of(name: str, graph: Graph, model: str, seed: int = 0) -> Array:
    """Each half of the nodes is scored by a model of the other half. Another seed retrains both, on other halves."""
    path = CACHE / f"{name}-{model}-{seed}-crossed.npy"
    if not path.exists():
        is_first = np.random.default_rng([seed, 1]).random(graph.nodes) < 0.5
        of_first, of_second = (MODELS[model](graph, is_known, seed) for is_known in (~is_first, is_first))
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, np.where(is_first[:, None], of_first, of_second))
    return np.load(path)


def decided(graph: Graph, scores: Array) -> Predictions:
    """Of two classes, the rarer is the positive one, and the model flags as many nodes as there are positives."""
    if len(graph.classes) > 2:
        return Predictions(Categories(scores.argmax(axis=1).astype(np.int32), graph.classes), scores)
    sizes = graph.labels.sizes()
    positive = int(sizes.argmin())
    is_flagged = scores[:, positive] >= np.sort(scores[:, positive])[-sizes[positive]]
    codes = np.where(is_flagged, positive, 1 - positive).astype(np.int32)
    return Predictions(Categories(codes, graph.classes), scores, positive=graph.classes[positive])


def neighbours_answers(graph: Graph) -> Answers:
    """For a number, the mean of a node's neighbours. For sets, the labels that three in ten of them have."""
    known = graph.target.members if isinstance(graph.target, LabelSets) else graph.target[:, None]
    means = graph.adjacency @ known.astype(float) / np.maximum(graph.degree(), 1)[:, None]
    return Answers(replace(graph.target, members=means >= 0.3) if isinstance(graph.target, LabelSets) else means[:, 0])
