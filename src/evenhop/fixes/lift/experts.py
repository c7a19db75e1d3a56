"""The sources of a lift: small models of the labels, each on one kind of evidence, and one on all of it.

There are two experts. Each learns from the training labels and one half of the validation labels, and scores the
other half. So the blend is fitted on scores like new nodes', and yet new nodes profit from every label. Where nodes
have times of their own there is one, which learns from the labels that were known before the validation nodes came.
Where validation labels may not be inputs, both are one expert, which learns from the training labels alone.

They count each label once, whatever its weight. A source is only evidence, as is a neighbour's having a label at all.
What that evidence is worth is for the blend to find, on weighted labels.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from evenhop.fixes.label_weights import FEWEST_LABELS
from evenhop.fixes.lift.evidence import Columns, Evidence, LabelView, as_matrix, class_names, named
from evenhop.fixes.lift.features import learn_scaling, scaled
from evenhop.fixes.lift.leaks import copies_of_the_label
from evenhop.fixes.lift.linear import as_linear, logits_of, out_of_fold, tuned_linear
from evenhop.fixes.lift.records import Expert, Learnt, LinearExpert, Source
from evenhop.fixes.lift.surroundings import LocalEvidence
from evenhop.fixes.lift.trees import fit_trees, logits_of_trees
from evenhop.fixes.logistic import centred, rounded, sample, stratified_folds
from evenhop.fixes.stage import labels_as_inputs
from evenhop.graph import VAL, Array, Graph
from evenhop.graph.encoding import Encoding, Matrix
from evenhop.records.encoding import EncodingRecord
from evenhop.support.errors import InputError

Sources = dict[Source, Array]
"""Centred logits, as [class, node]."""

_LABEL_FOLDS, _FOLDS_WHEN_SCORING = 8, 3
_LATEST_TO_TUNE = 0.25
VALUES_AT_ONCE = 1 << 23
TREES_START = 0.5
"""The share of the logistic model's logits that the trees start from. Room is left for them to differ from it."""


def features_of(graph: Graph, learnt: Learnt) -> Matrix:
    return scaled(learnt.encoding.to_encoding().apply(graph, may_be_dense=True)[0], learnt.scaling)


def halves(labels: Array, split: Array | None) -> Array:
    """0 or 1 for each labelled validation node, which is the expert that has not seen it; -1 for the others."""
    half = np.full(len(labels), -1, np.int8)
    rows = np.flatnonzero((labels >= 0) & (split == VAL))
    half[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(rows)) % 2
    return half


def earlier_and_later(graph: Graph, labels: Array) -> tuple[Array, Array]:
    """Two masks: the labels for the one expert of a timed graph, and the validation nodes that came after them all.

    The expert gets half of the labels, unless that would take over half of the validation nodes.
    """
    times, known_at = np.asarray(graph.node_times), np.asarray(graph.label_times)
    is_known, is_later = (labels >= 0) & ~np.isnan(times + known_at), (labels >= 0) & (graph.split == VAL)
    if (is_later & is_known).any():
        is_later &= times >= min(np.median(known_at[is_known]), np.median(times[is_later & is_known]))
    is_earlier = is_known & ~is_later & (known_at < np.fmin.reduce(times[is_later], initial=np.inf))
    require_later_nodes(int(is_earlier.sum()), int(is_later.sum()))
    return is_earlier, is_later


def require_later_nodes(earlier: int, later: int) -> None:
    if min(earlier, later) < FEWEST_LABELS:
        lacking = f"{later} such nodes have a label and a score" if later < earlier else f"{earlier} were known by then"
        raise InputError(
            f"With a time for each node, a lift learns from {FEWEST_LABELS} labels or more, and is checked on as many "
            f"validation nodes that came after them. Only {lacking}. Mark old nodes `train`, and later ones `val`."
        )


def learn_once(
    graph: Graph, labels: Array, classes: int, most: int, random: np.random.Generator, cache: dict[str, Any] | None
) -> tuple[Learnt, Evidence | LocalEvidence, list[str]]:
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
) -> tuple[Learnt, Evidence | LocalEvidence]:
    """Fit the experts. `labels` are all that may be used. Sensitive columns are left out of the features."""
    times = graph.node_times
    if times is None:
        learning = labels_as_inputs(graph, labels)
    else:
        learning = np.where(earlier_and_later(graph, labels)[0], labels, -1)
    if not graph.validation_as_input:
        half = np.minimum(half, 0)
    some = sample(np.flatnonzero(learning >= 0), most, random)
    unprotected = tuple(name for name in graph.feature_columns if name not in graph.sensitive)
    encoding = Encoding.learn(replace(graph, feature_columns=unprotected), some)
    features = encoding.apply(graph, may_be_dense=True)[0]
    scaling = learn_scaling(features[some], labels[some], classes)
    counts = np.bincount(learning[learning >= 0], minlength=classes) + 1
    shares, features = rounded(counts / counts.sum()), scaled(features, scaling)
    is_local = graph.view is not None and not graph.view.is_one_graph
    evidence = LocalEvidence(graph, features, scaling, shares) if is_local else Evidence(graph, features, scaling)

    experts = []
    for own in (0, 1) if times is None and graph.validation_as_input else (0,):
        if times is None:
            visible = np.where(half == own, -1, labels)
            training = sample(np.flatnonzero(visible >= 0), most, random)
            rows = np.concatenate([training, sample(np.flatnonzero(half == own), most // 2, random)])
            is_held = np.arange(len(rows)) >= len(training)
        else:
            visible, rows = labels, some[np.argsort(times[some], kind="stable")]
            is_held = np.arange(len(rows)) >= len(rows) * (1 - _LATEST_TO_TUNE)
        # Were only its own label left out, trees would read it from what is missing. The order of time prevents that.
        fold, known = np.full(len(visible), -1, np.int8), np.flatnonzero(visible >= 0)
        if times is None:
            fold[known] = stratified_folds(visible[known], _LABEL_FOLDS, random)
        if isinstance(evidence, LocalEvidence):
            of_labels, of_features = evidence.columns(visible, fold, rows)
        else:
            of_labels = _label_columns(evidence, visible, shares, rows, fold)
            of_features = evidence.feature_columns(rows)
        expert, inputs = _fit_expert(evidence, rows, labels[rows], is_held, of_labels, of_features, classes, random)
        experts.append(expert)
    if times is None and not graph.validation_as_input:
        experts *= 2
    record = msgspec.convert(encoding, EncodingRecord, from_attributes=True)
    return Learnt(record, scaling, shares, list(of_labels), inputs, experts, is_local), evidence


def turns_of(labels: Array, split: Array | None) -> Array:
    """Labels are hidden in turns: 0 and 1 are the validation halves, and the next few are folds of the other nodes."""
    half = halves(labels, split)
    return np.where(half >= 0, half, training_turn(np.arange(len(labels))))


def training_turn(rows: Array | int) -> Array | int:
    return 2 + rows % _FOLDS_WHEN_SCORING


def sources_of(
    learnt: Learnt, evidence: Evidence, labels: Array, split: Array | None, rows: Array
) -> Iterator[tuple[Array, Sources]]:
    """Blocks of `rows`, with their sources. No node's own label is in its evidence."""
    turn = np.where(labels < 0, -1, turns_of(labels, split))
    at_once = VALUES_AT_ONCE // len(learnt.inputs)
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
    columns = columns | logit_columns(own, near)
    require_inputs(learnt, columns)
    together = logits_of(expert.together, as_matrix(columns, learnt.inputs))
    return {
        "own_features": own,
        "neighbours_labels": logits_of(expert.neighbours_labels, as_matrix(columns, learnt.label_inputs)),
        "together": centred(logits_of_trees(expert.trees, columns, TREES_START * together)),
    }


def require_inputs(learnt: Learnt, names: Collection[str]) -> None:
    if set(names) != set(learnt.inputs) or not set(learnt.label_inputs) <= set(names):
        raise InputError("The rule is damaged: its `inputs` are not those of a lift.")


def logit_columns(own: Array, near: Array) -> Columns:
    return named({"by own features,": own, "by neighbours' features,": near}, class_names(len(own)))


def _label_columns(evidence: Evidence, visible: Array, shares: Sequence[float], rows: Array, fold: Array) -> Columns:
    """The columns that the labels around `rows` give, each with the node's whole fold hidden."""
    columns: Columns = {}
    for own in np.unique(fold[rows]):
        places = fold[rows] == own
        view = LabelView.of(evidence, np.where(fold == own, -1, visible), shares, rows[places])
        for name, values in view.columns(rows[places]).items():
            columns.setdefault(name, np.zeros(len(rows), np.float32))[places] = values
    return columns


def _fit_expert(
    evidence: Evidence | LocalEvidence,
    rows: Array,
    labels: Array,
    is_held: Array,
    of_labels: Columns,
    for_trees: Columns,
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
    columns = of_labels | for_trees | logit_columns(own_logits, near_logits)
    together, logits = of_columns(columns)
    trees = fit_trees(columns, TREES_START * logits, labels, is_held, random)
    neighbours_labels, _ = of_columns(of_labels)
    return Expert(own, near, neighbours_labels, together, trees), list(columns)
