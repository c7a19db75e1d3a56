"""Fitting a lift, and deciding by cross-validation whether it may change anything."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs

from evenhop.fixes.base import Request
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.label_weights import FEWEST_LABELS
from evenhop.fixes.lift.blend import BlendInputs, blend_out_of_fold, fit_blend
from evenhop.fixes.lift.doubts import features_may_leak
from evenhop.fixes.lift.experts import earlier_and_later, learn_once, require_later_nodes
from evenhop.fixes.lift.fix import Lift
from evenhop.fixes.lift.guard import GuardNodes, apply_guard, fit_frugal_guard, fit_guard
from evenhop.fixes.lift.records import Guard, LiftFit
from evenhop.fixes.lift.shift import agreement, edges_around, labelled_neighbours, neighbours_mislead
from evenhop.fixes.lift.sources import LiftSources, scores_of_models
from evenhop.fixes.logistic import cross_entropies, most_nodes, sample, stratified_folds
from evenhop.fixes.stage import Stage, margins
from evenhop.graph import TEST, TRAIN, Array, Graph, Predictions
from evenhop.graph.groups import attribute_groups
from evenhop.graph.structure import lacks_edges
from evenhop.support.errors import InputError

_FOLDS = 5
_ERRORS_FOR_BETTER_SCORES, _ERRORS_FOR_BETTER_DECISIONS = 2, 1
"""How many standard errors a gain must be."""


@dataclass(frozen=True, eq=False)
class _Validation:
    """Scores the validation nodes' logits, at the user's operating point."""

    labels: Array
    weights: Array
    before: Array
    """The model's own decisions."""
    stage: Stage
    is_queue: bool

    def gains(self, logits: Array) -> Array:
        """Each node's part in the gain of accuracy, weighed by the costs if there are any."""
        positive = self.stage.positive
        costs = np.ones(len(logits)) if self.stage.costs is None else self.stage.costs
        if self.is_queue and positive is not None:
            order = np.argsort(-margins(logits.T, positive), kind="stable")
            place = (np.cumsum(self.weights[order]) - self.weights[order] / 2)[np.argsort(order)]
            decided = np.where(place < self.weights @ (self.before == positive), positive, 1 - positive)
        else:
            decided = (logits + np.log(costs)[:, None]).argmax(axis=0)
        worth = costs[self.labels] * self.weights / (costs[self.labels] * self.weights).sum()
        return np.asarray(worth * (decided == self.labels) - worth * (self.before == self.labels))

    def approves(self, model: Array, blend: Array, gains: Array) -> bool:
        """Whether the blend's logits are surely better than the model's, and so are its decisions."""
        smaller_loss = cross_entropies(model, self.labels) - cross_entropies(blend, self.labels)
        if not self._is_sure(self.weights * smaller_loss, _ERRORS_FOR_BETTER_SCORES):
            return False
        if self.is_queue:
            # Few decisions in a queue are positive, so it is enough that they are no worse.
            return bool(gains.sum() > -1e-12)
        return self._is_sure(gains, _ERRORS_FOR_BETTER_DECISIONS)

    def _is_sure(self, gains: Array, standard_errors: float) -> bool:
        """The `gains` are already weighted."""
        residuals = gains - self.weights * gains.sum() / self.weights.sum()
        return bool(gains.sum() > standard_errors * np.linalg.norm(residuals))


def fit_lift(before: Predictions, stage: Stage, request: Request, due: Array) -> tuple[Lift, Array | None]:
    """The lift, without its threshold, and its logits for the rows `due`, if it changes anything."""
    graph, classes, settings = stage.graph, len(before.classes), request.settings
    random = np.random.default_rng(settings.seed)
    if not graph.has_edges:
        raise lacks_edges("A lift")
    most = most_nodes(classes, request.most_nodes)
    rows = stage.validation_rows(before)
    if graph.node_times is not None:
        rows = rows[earlier_and_later(graph, stage.labels)[1][rows]]
        require_later_nodes(FEWEST_LABELS, len(rows))
    validation_nodes, rows = len(rows), sample(rows, most, random)
    is_scored = before.predicted.codes >= 0
    calibrations = {
        name: Calibration.fit(scores[is_scored], scores[rows], stage.labels[rows], stage.weights(rows), with_bias=False)
        for name, scores in scores_of_models(before, stage).items()
    }
    learnt, evidence, copies = learn_once(graph, stage.labels, classes, most, random, request.cache)
    sources = LiftSources(learnt, calibrations, before, stage, evidence)
    rows, inputs, bin_chances = _gathered(sources, rows)
    chances = sources.model_probabilities()
    typical, test = stage.stood_for(rows, before), np.flatnonzero(graph.split == TEST)
    if stage.weighed.of_labels is not None and not is_scored[test].any():
        test = np.flatnonzero(is_scored)  # The nodes without a label are not all that will be decided.
    agreeing = agreement(graph.adjacency, stage.input_labels, chances, typical)
    is_shifted = not learnt.is_local and neighbours_mislead(
        agreeing, graph.adjacency, stage.input_labels, chances, typical, test
    )
    if is_shifted:
        inputs = inputs.without_the_graph()

    fit_on = inputs, stage.labels[rows], stage.weights(rows)
    folds = stage.folds(rows, stratified_folds(stage.labels[rows], _FOLDS, random))
    if not folds:
        raise InputError(
            "A lift is checked on each period's validation nodes, by the labels that were known at its start, and too "
            "few were. Mark the nodes of a longer time `val`."
        )
    checked = np.any([held for _, held in folds], axis=0)

    def out_of_fold(inputs: BlendInputs) -> Array:
        return blend_out_of_fold(inputs, *fit_on[1:], folds)[:, checked]

    rows, labels, weights = rows[checked], fit_on[1][checked], fit_on[2][checked]
    validation = _Validation(labels, weights, before.predicted.codes[rows], stage, before.has_queue)
    unguarded = out_of_fold(inputs)
    guard, logits = (
        (None, unguarded) if is_shifted else _guard(unguarded, bin_chances[..., checked], sources, rows, request)
    )
    gains, is_twin = validation.gains(logits), _twins(graph, stage.labels, rows)
    fitted = LiftFit(
        training_nodes=int(((graph.split == TRAIN) & (stage.labels >= 0)).sum()),
        validation_nodes=validation_nodes,
        accuracy_before=float(np.average(validation.before == labels, weights=weights)),
        gain=float(gains.sum()),
        gain_by_source={
            name: float(validation.gains(out_of_fold(inputs.only("model", name))).sum()) for name in inputs.sources
        },
        twins=int(is_twin.sum()),
        gain_among_twins=float(gains[is_twin].sum()),
        features=[column.name for column in learnt.encoding.columns],
        labelled_neighbours=labelled_neighbours(graph, stage.labels, typical),
        homophily_is_shifted=is_shifted,
        agreement=min(round(float(agreeing.mean()), 4), 1.0) if len(agreeing) else None,
        copies_of_the_label=copies,
        edges=edges_around(graph, rows),
        has_label_times=graph.label_times is not graph.node_times,
    )
    unchanged = Lift(fitted=fitted, threshold=None, calibrations=calibrations, blend=None, guard=None, learnt=None)
    helps = not features_may_leak(fitted) and validation.approves(inputs.sources["model"][:, checked], unguarded, gains)
    if not helps and not request.must_change:
        return unchanged, None
    blend = fit_blend(*fit_on)
    return structs.replace(unchanged, blend=blend, guard=guard, learnt=learnt), sources.logits(blend, guard, due)


def _gathered(sources: LiftSources, rows: Array) -> tuple[Array, BlendInputs, Array]:
    """The rows in the order in which they were scored, and the inputs of the blend and the guard for all of them."""
    blocks, parts, chances = zip(*sources.inputs(rows), strict=True)
    logits = {name: np.hstack([part.sources[name] for part in parts]) for name in parts[0].sources}
    return np.concatenate(blocks), BlendInputs(logits, np.hstack([part.gates for part in parts])), np.dstack(chances)


def _guard(
    logits: Array, bin_chances: Array, sources: LiftSources, rows: Array, request: Request
) -> tuple[Guard, Array]:
    """A guard of the groups that an audit would have, and the logits with it."""
    stage, graph, settings = sources.stage, sources.stage.graph, request.settings
    degree = graph.degree(settings.hops, settings.degree)[rows]
    columns = [(name, graph.attributes[name][rows]) for name in graph.sensitive]
    by_degree = settings.degree_groups(degree).assign(degree)
    axes = [by_degree, *(attribute_groups(name, column).assign(column) for name, column in columns)]
    low_tail, *others = (axis.codes == code for axis in axes for code in range(len(axis.names)))
    nodes = GuardNodes(
        labels=stage.labels[rows],
        before=sources.before.predicted.codes[rows],
        # Bins that nobody is in are neither guarded nor tilted towards.
        bin_chances=bin_chances * (request.options.get("guard") != "known"),
        low_tail=low_tail,
        other_groups=others,
        rare_class=stage.rare_class,
        costs=np.ones(len(logits)) if stage.costs is None else stage.costs,
        queued_class=stage.positive if sources.before.has_queue else None,
        weights=stage.weights(rows),
    )
    guard = (fit_guard if request.protects_decisions else fit_frugal_guard)(logits, nodes)
    return guard, apply_guard(guard, logits, nodes.bin_chances, nodes.before)


def _twins(graph: Graph, labels: Array, rows: Array) -> Array:
    """Whether another labelled node has the very same neighbours. One shared neighbour is too common to count."""
    links, first = np.diff(graph.adjacency.indptr), np.full(graph.nodes, -1)
    # A twin has the same first neighbour, which few nodes have.
    first[links > 0] = graph.adjacency.indices[graph.adjacency.indptr[:-1][links > 0]]
    known = np.flatnonzero((labels >= 0) & np.isin(first, first[rows], kind="table"))
    # Equal sums of random numbers are, all but surely, sums over the same neighbours.
    marks = np.random.default_rng(0).integers(2**40, size=graph.nodes)
    sums = np.zeros(graph.nodes, np.int64)
    sums[known] = graph.adjacency[known].astype(np.int64) @ marks
    values, times = np.unique(sums[known], return_counts=True)
    return np.asarray(np.isin(sums[rows], values[times > 1]) & (links[rows] > 1))
