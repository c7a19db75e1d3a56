"""The sources of a lift: small models of the labels, each on one kind of evidence, and one on all of it.

There are two experts. Each learns from the training labels and one half of the validation labels, and scores the
other half. So the blend is fitted on scores like new nodes', and yet new nodes profit from every label.

They count each label once, whatever its weight. A source is only evidence, as is a neighbour's having a label at all.
What that evidence is worth is for the blend to find, on weighted labels.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from evenhop.fixes.lift.evidence import Columns, Evidence, LabelView, as_matrix, class_names, named
from evenhop.fixes.lift.features import learn_scaling, scaled
from evenhop.fixes.lift.leaks import copies_of_the_label
from evenhop.fixes.lift.linear import as_linear, logits_of, out_of_fold, tuned_linear
from evenhop.fixes.lift.records import Expert, Learnt, LinearExpert, Source
from evenhop.fixes.lift.trees import fit_trees, logits_of_trees
from evenhop.fixes.logistic import centred, rounded, sample, stratified_folds
from evenhop.graph import VAL, Array, Graph
from evenhop.graph.encoding import Encoding, Matrix
from evenhop.records.encoding import EncodingRecord
from evenhop.support.errors import InputError

Sources = dict[Source, Array]
"""Centred logits, as [class, node]."""

_LABEL_FOLDS, _FOLDS_WHEN_SCORING = 8, 3
_VALUES_AT_ONCE = 1 << 23
_TREES_START = 0.5
"""The share of the logistic model's logits that the trees start from. Room is left for them to differ from it."""


def evidence_of(graph: Graph, learnt: Learnt) -> Evidence:
    features = learnt.encoding.to_encoding().apply(graph, may_be_dense=True)[0]
    return Evidence(graph, scaled(features, learnt.scaling), learnt.scaling)


def halves(labels: Array, split: Array | None) -> Array:
    """0 or 1 for each labelled validation node, which is the expert that has not seen it; -1 for the others."""
    half = np.full(len(labels), -1, np.int8)
    rows = np.flatnonzero((labels >= 0) & (split == VAL))
    half[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(rows)) % 2
    return half


def learn_once(
    graph: Graph, labels: Array, classes: int, most: int, random: np.random.Generator, cache: dict[str, Any] | None
) -> tuple[Learnt, Evidence, list[str]]:
    """What was learnt, the evidence, and the columns that were left out as copies of the label.

    None of it owes anything to the model, so the last is kept in the `cache` for other models on the same graph.
    """
    half, cache = halves(labels, graph.split), {} if cache is None else cache
    digest = hashlib.sha256(labels.tobytes() + half.tobytes()).digest()
    if "lift" not in cache or cache["lift"][0] != digest:
        known = sample(np.flatnonzero(labels >= 0), most, np.random.default_rng(0))
        copies = copies_of_the_label(graph, labels, known)
        trusted = tuple(name for name in graph.feature_columns if name not in copies)
        learnt, evidence = _learn(replace(graph, feature_columns=trusted), labels, half, classes, most, random)
        cache["lift"] = digest, random.bit_generator.state, learnt, evidence, copies
    # The state is as learning left it, so that later draws are the same with the cache and without.
    _, random.bit_generator.state, learnt, evidence, copies = cache["lift"]
    return learnt, evidence, copies


def _learn(
    graph: Graph, labels: Array, half: Array, classes: int, most: int, random: np.random.Generator
) -> tuple[Learnt, Evidence]:
    """Fit both experts. `labels` are all that may be used. Sensitive columns are left out of the features."""
    some = sample(np.flatnonzero(labels >= 0), most, random)
    unprotected = tuple(name for name in graph.feature_columns if name not in graph.sensitive)
    encoding = Encoding.learn(replace(graph, feature_columns=unprotected), some)
    features = encoding.apply(graph, may_be_dense=True)[0]
    scaling = learn_scaling(features[some], labels[some], classes)
    evidence = Evidence(graph, scaled(features, scaling), scaling)
    del features

    counts = np.bincount(labels[labels >= 0], minlength=classes) + 1
    shares = rounded(counts / counts.sum())
    experts = []
    for own in (0, 1):
        visible = np.where(half == own, -1, labels)
        training = sample(np.flatnonzero(visible >= 0), most, random)
        rows = np.concatenate([training, sample(np.flatnonzero(half == own), most // 2, random)])
        is_held = np.arange(len(rows)) >= len(training)
        of_labels = _label_columns(evidence, visible, shares, rows, random)
        expert, inputs = _fit_expert(evidence, rows, labels[rows], is_held, of_labels, classes, random)
        experts.append(expert)
    record = msgspec.convert(encoding, EncodingRecord, from_attributes=True)
    return Learnt(record, scaling, shares, list(of_labels), inputs, experts), evidence


def sources_of(
    learnt: Learnt, evidence: Evidence, labels: Array, half: Array, rows: Array
) -> Iterator[tuple[Array, Sources]]:
    """Blocks of `rows`, with their sources. No node's own label is in its evidence."""
    # Labels are hidden in turns: 0 and 1 are the validation halves, the next few are folds of the training nodes, and
    # -1 is for the nodes that have no label to hide.
    training_fold = 2 + np.arange(len(labels)) % _FOLDS_WHEN_SCORING
    turn = np.where(labels < 0, -1, np.where(half >= 0, half, training_fold))
    at_once = _VALUES_AT_ONCE // len(learnt.inputs)
    of_features = [_feature_logits(expert, evidence.features) for expert in learnt.experts]
    for own in np.unique(turn[rows]):
        due = rows[turn[rows] == own]
        view = LabelView.of(evidence, np.where(turn == own, -1, labels), learnt.class_shares, due)
        # A validation node is scored by the expert that has not seen it, and any other by the mean of both.
        asked = [own] if own in (0, 1) else [0, 1]
        for block in np.array_split(due, len(due) // at_once + 1):
            columns = view.columns(block) | evidence.feature_columns(block)
            summing = evidence.summing(block)
            answers = []
            for place in asked:
                expert = learnt.experts[place]
                own_logits, passed_on = of_features[place]
                near = centred((summing @ passed_on).T + np.array(expert.neighbours_features.bias, np.float32)[:, None])
                answers.append(_answer(learnt, expert, columns, own_logits[:, block], near))
            yield block, {source: np.mean([each[source] for each in answers], axis=0) for source in answers[0]}


def _feature_logits(expert: Expert, features: Matrix) -> tuple[Array, Array]:
    """The logits of each node's own features, [class, node], and what they add to its neighbours', [node, class]."""
    unbiased = LinearExpert(expert.neighbours_features.weights, [0.0] * len(expert.own_features.bias))
    return logits_of(expert.own_features, features), logits_of(unbiased, features).T.copy()


def _answer(learnt: Learnt, expert: Expert, columns: Columns, own: Array, near: Array) -> Sources:
    """One expert's sources. `own` and `near` are the logits of the nodes' own features and of their neighbours'."""
    columns = columns | _logit_columns(own, near)
    if set(columns) != set(learnt.inputs) or not set(learnt.label_inputs) <= set(columns):
        raise InputError("The rule is damaged: its `inputs` are not those of a lift.")
    together = logits_of(expert.together, as_matrix(columns, learnt.inputs))
    return {
        "own_features": own,
        "neighbours_labels": logits_of(expert.neighbours_labels, as_matrix(columns, learnt.label_inputs)),
        "together": centred(logits_of_trees(expert.trees, columns, _TREES_START * together)),
    }


def _logit_columns(own: Array, near: Array) -> Columns:
    names = class_names(len(own))
    return dict([*named("by own features,", names, own), *named("by neighbours' features,", names, near)])


def _label_columns(
    evidence: Evidence, visible: Array, shares: Sequence[float], rows: Array, random: np.random.Generator
) -> Columns:
    """The columns that the labels around `rows` give, each with the node's whole fold hidden.

    Were only its own label left out, trees would read it from what is missing.
    """
    fold, known = np.full(len(visible), -1, np.int8), np.flatnonzero(visible >= 0)
    fold[known] = stratified_folds(visible[known], _LABEL_FOLDS, random)
    columns: Columns = {}
    for own in np.unique(fold[rows]):
        places = fold[rows] == own
        view = LabelView.of(evidence, np.where(fold == own, -1, visible), shares, rows[places])
        for name, values in view.columns(rows[places]).items():
            columns.setdefault(name, np.zeros(len(rows), np.float32))[places] = values
    return columns


def _fit_expert(
    evidence: Evidence,
    rows: Array,
    labels: Array,
    is_held: Array,
    of_labels: Columns,
    classes: int,
    random: np.random.Generator,
) -> tuple[Expert, list[str]]:
    """The expert and the names of its inputs. The rows that `is_held` marks only tune it."""
    training = np.flatnonzero(~is_held)

    def of_features(inputs: Matrix) -> tuple[LinearExpert, Array]:
        parameters, ridge = tuned_linear(inputs, labels, is_held, classes)
        model = as_linear(parameters)
        logits = logits_of(model, inputs)
        logits[:, training] = out_of_fold(inputs[training], labels[training], classes, ridge, random)
        return model, logits

    def of_columns(columns: Columns) -> tuple[LinearExpert, Array]:
        """Fitted on standardised columns, and stored for the plain ones."""
        inputs = as_matrix(columns, list(columns))
        mean = inputs[training].mean(axis=0, dtype=float)
        scale = np.maximum(inputs[training].std(axis=0), 1e-3) * 3
        parameters, _ = tuned_linear(((inputs - mean) / scale).astype(np.float32), labels, is_held, classes)
        weights = parameters[:, :-1] / scale
        model = as_linear(np.column_stack([weights, parameters[:, -1] - weights @ mean]))
        return model, logits_of(model, inputs)

    own, own_logits = of_features(evidence.features[rows])
    near, near_logits = of_features(evidence.summing(rows) @ evidence.features)
    columns = of_labels | evidence.feature_columns(rows) | _logit_columns(own_logits, near_logits)
    together, logits = of_columns(columns)
    trees = fit_trees(columns, _TREES_START * logits, labels, is_held, random)
    neighbours_labels, _ = of_columns(of_labels)
    return Expert(own, near, neighbours_labels, together, trees), list(columns)
