"""Serving a rule: one node at a time, with no audit, page or file."""

import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from evenhop.api.fitted_rule import deciding_as_fitted, reading_as_fitted
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.scorer_input import NodeReader
from evenhop.datasets.catalog import look_up
from evenhop.fixes.rule import Rule
from evenhop.fixes.serving.known import New
from evenhop.fixes.serving.steps import Decision as Decision
from evenhop.fixes.serving.steps import Steps
from evenhop.graph import Graph, Predictions
from evenhop.graph.columns import position_of
from evenhop.sources import DecisionRule, Options, read_graph_and_models
from evenhop.sources.ids import id_key
from evenhop.stored.rules import open_rule
from evenhop.support.errors import InputError, listing
from evenhop.support.files import PathLike
from evenhop.support.options.commands import SCORER

_OF_A_NODE = ("id", "scores", "features", "attributes", "neighbours", "time", "reference")


def load_rule(rule: PathLike | Mapping[str, Any]) -> "SavedRule":
    """Open a rule that `repair` fitted, to decide nodes with it one at a time.

    Args:
        rule: The path of a rule.json, or `Repair.rule`.

    Returns:
        The rule, whose `scorer` takes the graph.

    Raises:
        InputError: The file is no rule, is damaged, or is from a later evenhop.

    Examples:
        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(1000, 2, seed=0)
        >>> labels = np.arange(1000) % 2
        >>> scores = np.where(labels[:, None] == [0, 1], 1, -1) + np.random.default_rng(0).normal(size=(1000, 2))
        >>> repaired = evenhop.repair(graph, scores, labels=labels, fix="calibrate", axis="degree_quantiles")
        >>> scorer = evenhop.load_rule(repaired.rule).scorer(graph, scores)
        >>> decision = scorer.decide(scores=[-1.0, 2.0], neighbours=[0, 7])
        >>> decision.prediction, list(decision.parts)
        ('1', ['model', 'calibrate'])
    """
    return SavedRule(open_rule(rule))


class SavedRule:
    """A fitted rule, as `load_rule` gives it."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule

    def scorer(self, graph: GraphLike = None, predictions: NodeValues = None, **options: Any) -> "Scorer":
        """Read the graph as it is now, to decide its nodes and new ones.

        Args:
            graph: The whole graph, with its labels. A lift reads several steps from each node.
            predictions: The model's scores for its nodes. A lift reads those of a node's neighbours.
            **options: How to read them, as in `repair`: the keywords of `load`, `score_column` and the like, and
                `reference` for a lift that was fitted with a second model.

        Returns:
            A scorer, which holds its own copy of what the rule needs.

        Raises:
            InputError: The input cannot be read, or lacks what the rule was fitted on.
        """
        loaded, given, reference = read_for(self._rule, graph, predictions, SCORER.by_name(options))
        return Scorer(Steps(self._rule, loaded, given, reference), loaded)


def read_for(
    rule: Rule,
    graph: GraphLike,
    predictions: NodeValues,
    options: Mapping[str, Any],
    asked: DecisionRule | None = None,
) -> tuple[Graph, Predictions, Predictions | None]:
    """The graph, the model and any second model, read as the rule's own were."""
    deciding = deciding_as_fitted(rule, asked or DecisionRule())
    reading = reading_as_fitted(rule, Options.of(options), graph)
    models = [predictions] if options.get("reference") is None else [predictions, options["reference"]]
    loaded, (given, *second) = read_graph_and_models(
        look_up(graph), models, reading, deciding, classes=rule.classes, audited_by=rule.attributes
    )
    return loaded, given, second[0] if second else None


class Scorer:
    """It decides as `repair(rule=…)` would on the graph that it holds, and takes what is added to that graph.

    A decision depends only on the rule, the scorer and that node. A call that raises an error leaves the scorer as it
    was. Threads may share a scorer, and take turns. If it was made with a time for each node (`as_of`), all that is
    added needs a `time`, and a decision reads only what is older than the node.
    """

    def __init__(self, steps: Steps, graph: Graph) -> None:
        self._steps, self._known, self._reader = steps, steps.known, NodeReader(steps, graph)
        self._lock = threading.Lock()
        steps.warm_up()

    def decide(
        self, id: object = None, *, scores: Any = None, features: Any = None, attributes: Any = None,
        neighbours: Iterable[Any] | None = None, time: Any = None, reference: Any = None,
    ) -> Decision:  # fmt: skip
        """Decide a known node, or a new one as if it had been added. The scorer does not keep it.

        Args:
            id: A known node's id. With it, any `scores`, `features`, `attributes` and `time` stand in for its own.
            scores: The model's scores: by class, or in the order of the classes, or the scored class's alone.
            features: What a lift reads: by the columns' names, or one row of the feature matrix. None is a missing
                value.
            attributes: By name, the columns that the rule's groups go by.
            neighbours: A new node's edges. Each is an id, or a mapping with an `id` and any of `time`, `type`,
                `weight` and `direction` (`"out"` by default, or `"in"`). A node without edges has `[]`.
            time: When it is decided: a number in the unit of the edges' times, a datetime, or a date as text.
            reference: The second model's scores, if the lift was fitted with one.

        Returns:
            The prediction, the scores and the parts of the logit, with a note for every fallback.

        Raises:
            InputError: The node or a neighbour is unknown, a score is bad, or something that the rule reads is lacking.
        """
        node = {"scores": scores, "features": features, "attributes": attributes, "reference": reference}
        known, reader, notes = self._known, self._reader, list[str]()
        with self._lock:
            row = None if id is None else reader.row_of(id)
            if scores is None and (row is None or known.columns["predicted"][row] < 0):
                whose = "A new node" if id is None else f"The scorer has no score for {str(id)!r}. It"
                raise InputError(f"{whose} needs the model's `scores`.")
            if row is not None and neighbours is not None:
                raise InputError(f"{str(id)!r} is known, with its edges. Give it more with `add_edge`.")
            if row is None and neighbours is None and known.links:
                raise InputError("A new node needs its `neighbours`. If it has none, give [].")
            now = self._when(row, time, has_scores=scores is not None)
            values = reader.values(node, row, notes)
            if row is not None and not values:
                return self._steps.decide(row, now, notes)
            new: New = [("", False)] if row is None else []
            row = len(known.ids) if row is None else row
            edges = reader.edges(row, neighbours, now if known.is_timed else -np.inf, new)
            if new[1:]:
                notes.append(f"Things that no other node is linked to: {listing([name for name, _ in new[1:]])}.")
            with known.supposing(new, row, values, edges):
                return self._steps.decide(row, now, notes)

    def _when(self, row: int | None, time: object, *, has_scores: bool) -> float:
        own = np.nan if row is None else self._known.time_of(row)
        if time is None and (not self._known.is_timed or (row is not None and not has_scores)):
            return own if self._known.is_timed else np.inf
        if not self._known.is_timed:
            raise InputError("This scorer reads all that it has. For a `time`, make it with `as_of` naming a column.")
        if (now := self._reader.time(time, "A node with new scores")) < own and not has_scores:
            raise InputError("`time` is before the node's own, and so before its scores. Give the `scores` of then.")
        return now

    def decide_many(self, nodes: Iterable[Any]) -> list[Decision]:
        """Decide each node as `decide` would. None of them sees another.

        Args:
            nodes: For each, an id, or a mapping with the arguments of `decide`.

        Returns:
            A decision for each, in their order.

        Raises:
            InputError: As `decide` does, with the node's place in the batch.
        """
        if isinstance(nodes, str | Mapping) or hasattr(nodes, "columns"):
            raise InputError("Give a list, with an id or a mapping for each node. For a table, give its records.")
        decisions = []
        for place, node in enumerate(nodes):
            try:
                if isinstance(node, Mapping) and (unknown := [key for key in node if key not in _OF_A_NODE]):
                    raise InputError(f"It has {listing(unknown)}, and `decide` takes {listing(_OF_A_NODE)}.")
                decisions.append(self.decide(**node) if isinstance(node, Mapping) else self.decide(node))
            except InputError as error:
                raise InputError(f"Node {place} of the batch: {error.message}") from None
        return decisions

    def add_node(
        self, id: object, *, scores: Any = None, features: Any = None, attributes: Any = None,
        neighbours: Iterable[Any] | None = None, time: Any = None, reference: Any = None,
    ) -> None:  # fmt: skip
        """Keep a new node, or give a known one its scores. The arguments are those of `decide`.

        With only an `id`, it is a node that edges can name, and that is scored later. Where nodes have times, a node
        is scored once, since a second score would change what earlier decisions read.

        Raises:
            InputError: As `decide` does, or the node has its time already.
        """
        node = {"scores": scores, "features": features, "attributes": attributes, "reference": reference}
        known, reader = self._known, self._reader
        if id is None:
            raise InputError("A node that is kept needs an `id`.")
        with self._lock:
            row, now = reader.row_of(id), np.nan if known.is_timed else -np.inf
            values = reader.values(node, row, [])
            values |= {} if scores is None else self._steps.for_neighbours(values["scores"])
            if known.is_timed and (time is not None or any(each is not None for each in node.values())):
                if row is not None and not np.isnan(known.time_of(row)):
                    raise InputError(
                        f"{str(id)!r} has its time already. To decide it afresh, give `decide` the scores."
                    )
                now = values["times"] = reader.time(time, "A node with scores or features")
            new: New = [(id_key(str(id)), False)] if row is None else []
            row = len(known.ids) if row is None else row
            known.add(new, row, values, reader.edges(row, neighbours, now, new))

    def add_edge(
        self, source: object, target: object, *, time: Any = None, type: Any = None, weight: Any = None
    ) -> None:
        """Keep an edge between two known nodes, or from one to a thing, which may be new.

        It needs a `time`, a `type` and a `weight` only where the rule reads them. A type that the rule was not fitted
        on is passed over.

        Raises:
            InputError: An end is unknown, or something that the rule reads is lacking.
        """
        reader, new = self._reader, New()
        with self._lock:
            row = reader.known_row(source)
            if (edge := reader.edge(row, target, reader.time(time, "An edge"), type, weight, new)) is not None:
                self._known.add(new, row, {}, [edge])

    def add_label(self, id: object, label: object, *, time: Any = None) -> None:
        """Keep a node's true class, which counts as a training label. `time` is when it became known.

        Raises:
            InputError: The node or the class is unknown. Or nodes have times, and this one has a label already.
        """
        known, classes = self._known, self._steps.rule.classes
        if (code := position_of(str(label), classes)) is None:
            raise InputError(f"The label is {label!r}, and the classes are {listing(classes)}.")
        with self._lock:
            row, since = self._reader.known_row(id), self._reader.time(time, "A label")
            if known.is_timed and known.columns["labels"][row] >= 0 and not np.isnan(known.columns["label_times"][row]):
                raise InputError(
                    f"{str(id)!r} has a label, which earlier decisions read. To change it, make a new scorer."
                )
            values = {
                "labels": code,
                "label_times": since if known.is_timed else -np.inf,
                "is_trained": known.has_split,
            }
            known.add([], row, values, [])
