"""Does the audit name the cause, or the slice, that was planted?"""

import os
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from simulated import GROUP, audited, blind_predictions, edgeless
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

import evenhop
from evenhop.audits.audit import audit
from evenhop.graph import TEST, TRAIN, Array, Categories, Graph, Predictions
from evenhop.graph.classes import probabilities
from evenhop.measures.settings import AuditSettings
from evenhop.records.findings import FindingFigures

STRENGTHS = {"miscalibrated": (1, 1.5, 2.5), "base_rate": (1.5, 2, 3), "weak_signal": (0.5, 0.3, 0.15)}
"""For the group: how much too low the model's log-odds are, how much lower the true ones, the share of signal left."""
_SIGNAL, _BIAS = 2.5, -1
GRAPHS = ("by class", "by place", "by features", "by class, with features that spread")
"""Who links to whom. In all but the first, the features are smooth over the graph, beyond what the labels explain."""
BLIND_MODELS = ("logistic", "boosted trees", "MLP")
GRAPH_MODELS = ("neighbours' features", "neighbours' labels", "label propagation")


def _drawn(chances: Array, random: np.random.Generator) -> Array:
    return (chances.cumsum(axis=1)[:, :-1] < random.random((len(chances), 1))).sum(axis=1)


def planted(causes: Mapping[str, float], classes: int, nodes: int, random: np.random.Generator) -> tuple[Graph, Array]:
    """A quarter of the nodes are in the group, and the causes fall on the last class. With the model's scores."""
    group = random.random(nodes) < 0.25
    signal = np.where(group, causes.get("weak_signal", 1), 1)[:, None] * _SIGNAL
    true = signal * random.standard_normal((nodes, classes))
    if classes == 2:
        # The bias shrinks with the signal, so that the class stays as common.
        true[:, 0], true[:, 1] = 0, true[:, 1] + _BIAS * np.sqrt((signal[:, 0] ** 2 + 2.9) / (_SIGNAL**2 + 2.9))
    true[:, -1] -= group * causes.get("base_rate", 0)
    scored = true.copy()
    scored[:, -1] -= group * causes.get("miscalibrated", 0)
    labels = _drawn(probabilities(true), random)
    return edgeless(labels, classes, np.ones(nodes), np.full(nodes, np.nan), group), probabilities(scored)


def _finding(graph: Graph, scores: Array, seed: int) -> FindingFigures | None:
    predictions = Predictions(Categories(scores.argmax(axis=1), graph.classes), scores)
    findings = audit(graph, predictions, AuditSettings(seed=seed)).findings
    return next((each for each in findings if each.axis == GROUP and not each.within), None)


def named(
    causes: Mapping[str, float], classes: int, nodes: int, audits: int, random: np.random.Generator
) -> dict[str, float]:
    """The share of audits that name each cause."""
    found = (_finding(*planted(causes, classes, nodes, random), seed) for seed in range(audits))
    return {cause: times / audits for cause, times in Counter(str(each.cause) for each in found if each).items()}


def both_show(pair: Sequence[str], classes: int, audits: int, random: np.random.Generator) -> float:
    """How often each of two planted causes gets at least 15% of the gap."""
    causes, shown = {cause: STRENGTHS[cause][0] for cause in pair}, 0
    for seed in range(audits):
        finding = _finding(*planted(causes, classes, 8000, random), seed)
        shown += bool(
            finding
            and finding.parts
            and all(finding.parts[cause] >= 0.15 * sum(finding.parts.values()) for cause in pair)
        )
    return shown / audits


def confounded(tracking: float, own: float, audits: int, random: np.random.Generator) -> float:
    """Accuracy rises with degree, and the group leans to low degrees. Of its findings, the share put down to degree."""
    causes = []
    for seed in range(audits):
        activity, labels = random.standard_normal(8000), random.integers(2, size=8000)
        group = tracking * activity + random.logistic(size=8000) < 0
        graph = edgeless(labels, 2, np.exp(2 + activity).round(), np.full(8000, np.nan), group)
        predicted = blind_predictions(labels, 2, 0.75 + 0.2 * np.tanh(activity) - own * group, random)
        findings = audited(graph, predicted, seed).findings
        causes += [each.explained_by == "degree" for each in findings if each.axis == GROUP and not each.within]
    return float(np.mean(causes))


def slice_found(drop: float, audits: int, random: np.random.Generator) -> tuple[float, float]:
    """Accuracy is 85%, less `drop` for 6% of 8,000 nodes: those of one device in four, in the top quarter by age."""
    found = []
    for seed in range(audits):
        labels, device, age = random.integers(2, size=8000), random.integers(4, size=8000), random.uniform(20, 60, 8000)
        graph = edgeless(labels, 2, random.geometric(0.15, 8000), random.random(8000))
        columns = {"device": Categories.from_numbers(device), "age": age, "noise": random.random(8000)}
        graph = replace(graph, attributes=columns, controls=tuple(columns))
        predicted = blind_predictions(labels, 2, 0.85 - drop * ((device == 2) & (age > 50)), random)
        slices = audited(graph, predicted, seed).slices or []
        by = [{condition.column: condition for condition in each.conditions} for each in slices]
        is_planted = [
            "2" in (each["control:device"].values or ()) and 45 < (each["control:age"].above or 0) < 55
            for each in by
            if {"control:device", "control:age"} <= set(each)
        ]
        found.append((bool(slices), any(is_planted)))
    anything, the_planted_one = np.mean(found, axis=0)
    return anything, the_planted_one


def linked(kind: str, classes: int, nodes: int, random: np.random.Generator) -> Graph:
    """Twelve features, and about eight neighbours for each node. Half of the nodes are for training."""
    features, activity = random.standard_normal((nodes, 12)), random.lognormal(0, 0.7, nodes)
    place = features[:, ::2] if kind == "by features" else random.standard_normal((nodes, 2))
    if kind == "by place":
        features += 1.5 * np.sin(place @ random.normal(0, 1.5, (2, 12)) + random.uniform(0, 7, 12))
    terms = np.column_stack([features, features[:, 0] * features[:, 1], np.abs(features[:, 2])])
    labels = _drawn(probabilities((terms - terms.mean(axis=0)) @ random.normal(0, 0.4, (14, classes))), random)
    # Each edge is offered two ends, and mostly takes the second if the first is of another class.
    sources = random.choice(nodes, 4 * nodes, p=activity / activity.sum())
    if kind == "by class":
        offered = random.integers(nodes, size=(2, len(sources)))
    else:
        offered = KDTree(place).query(place, 40)[1][sources, random.integers(1, 40, (2, len(sources)))]
    targets = np.where((labels[offered[0]] != labels[sources]) & (random.random(len(sources)) < 0.8), *offered[::-1])
    split = np.where(random.random(nodes) < 0.5, TRAIN, TEST).astype(np.int8)
    graph = Graph.from_edges(sources, targets, labels=Categories.from_numbers(labels), split=split)
    if kind.endswith("spread"):
        features += graph.adjacency @ features / graph.degree().clip(1)[:, None] / 2
    return replace(graph, features=features)


def scores_of(model: str, graph: Graph) -> Array:
    """From one of `BLIND_MODELS` or `GRAPH_MODELS`, none of which uses any of evenhop's code."""
    x, labels, training = graph.features, graph.labels.codes, graph.split == TRAIN
    mean = sparse.diags_array(1 / graph.degree().clip(1)) @ graph.adjacency
    known = spread = np.eye(len(graph.classes))[labels] * training[:, None]
    if model == "label propagation":
        for _ in range(10):
            spread = np.where(training[:, None], known, mean @ spread)
        return (spread + 0.01) / (spread + 0.01).sum(axis=1, keepdims=True)
    if model in GRAPH_MODELS:
        x = np.hstack([x, mean @ (x if model == "neighbours' features" else known)])
    learner = {
        "boosted trees": HistGradientBoostingClassifier(max_depth=4, max_iter=30),
        "MLP": MLPClassifier((32,), learning_rate_init=0.01, max_iter=30, random_state=0),
    }.get(model, LogisticRegression())
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return learner.fit(x[training], labels[training]).predict_proba(x)


def on_homophily(graph: Graph, scores: Array) -> FindingFigures | None:
    findings = audit(
        graph, Predictions(Categories(scores.argmax(axis=1), graph.classes), scores), AuditSettings()
    ).findings
    return next((each for each in findings if each.axis == "homophily"), None)


def neighbours_named(kind: str, classes: int, graphs: int, random: np.random.Generator) -> Iterator[list[object]]:
    """For each model, how many findings on homophily blame the neighbours: with all the features, and with half."""
    causes: dict[tuple[str, int], list[bool]] = defaultdict(list)
    for _ in range(graphs):
        graph = linked(kind, classes, 3000, random)
        for model in (*BLIND_MODELS, *GRAPH_MODELS):
            scores = scores_of(model, graph)
            for given in (12, 6):
                if finding := on_homophily(replace(graph, features=graph.features[:, :given]), scores):
                    causes[model, given].append(finding.cause == "misleading_neighbours")
    for model in (*BLIND_MODELS, *GRAPH_MODELS):
        yield [kind, classes, model, *(f"{sum(causes[model, n])} of {len(causes[model, n])}" for n in (12, 6))]


def twitch_model(seed: int) -> tuple[Graph, Array]:
    """Gradient boosting on Twitch DE's columns, degree and the share of positives among labelled neighbours."""
    folder = Path(os.environ["EVENHOP_DATA"]) / "twitch_de"
    nodes, edges = (next(folder.glob(f"*{name}.csv")) for name in ("target", "edges"))
    graph = evenhop.load(
        nodes=nodes, edges=edges, id_column="new_id", label_column="mature", sensitive=["partner", "views", "days"]
    )
    training, labels = np.random.default_rng(seed).random(graph.nodes) < 0.5, graph.labels.codes
    near = (graph.adjacency @ (training * labels).astype(float) + 1) / (graph.adjacency @ training.astype(float) + 2)
    columns = [
        column.codes if isinstance(column, Categories) else column
        for column in map(graph.attributes.get, graph.sensitive)
    ]
    x = np.column_stack([*columns, graph.degree(), near])
    model = HistGradientBoostingClassifier(max_depth=3, max_iter=60, random_state=seed).fit(
        x[training], labels[training]
    )
    return replace(graph, split=np.where(training, TRAIN, TEST).astype(np.int8)), model.predict_proba(x)


def twitch(redraws: int, random: np.random.Generator) -> Iterator[list[object]]:
    graph, scores = twitch_model(0)
    predictions = Predictions(Categories(scores.argmax(axis=1), graph.classes), scores)
    redrawn = [replace(graph, labels=Categories(_drawn(scores, random), graph.classes)) for _ in range(redraws)]
    for name, graphs in (("real", [graph]), (f"redrawn from the scores, {redraws} times", redrawn)):
        audits = [audit(each, predictions, AuditSettings(seed=seed)).findings for seed, each in enumerate(graphs)]
        roots = [sum(finding.folded_under is None for finding in each) for each in audits]
        causes = Counter(finding.cause for each in audits for finding in each)
        listed = ", ".join(f"{cause} {times}" for cause, times in causes.most_common())
        yield [name, f"at most {max(map(len, audits))}", f"at most {max(roots)}", listed]
