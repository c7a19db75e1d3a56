"""Reading the predictions of one or more models against one graph, by the route that the task calls for."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.graph.columns import value_key, zero_padded_twins
from evenhop.graph.label_sets import LabelSets
from evenhop.sources.answers import measured_columns, predicted_numbers, predicted_sets
from evenhop.sources.build import build
from evenhop.sources.classifier_table import (
    ClassifierTable,
    classifier_among_nodes,
    classifier_in_table,
    classifier_of_values,
)
from evenhop.sources.decision_rule import AS_GIVEN, DecisionRule
from evenhop.sources.foreign import Values
from evenhop.sources.labels import settle_labels
from evenhop.sources.model_table import ModelTable, holds_outputs, table_opener
from evenhop.sources.predicted_classes import decide
from evenhop.sources.rankings import read_rankings
from evenhop.sources.readers import open_source
from evenhop.sources.reading import Reading
from evenhop.sources.splits import models_split
from evenhop.sources.tables.table import Table, is_column_number
from evenhop.sources.values import to_array
from evenhop.support.errors import InputError
from evenhop.support.options import AuditOptions, ModelOptions, NodeOptions, TaskOptions
from evenhop.support.options.option import Option
from evenhop.support.options.tasks import form_of

_PLACES = 10
"""How many places of a ranking count, by default."""


class ExtraInputs(TaskOptions):
    """What an audit reads beside the graph and the predictions."""

    control: Option[Values] = AuditOptions.control


class ModelReader:
    """It builds the graph when it is made, and then reads every model's predictions with the same options."""

    def __init__(
        self, given: object, models: Sequence[object], reading: Reading, rule_classes: tuple[str, ...] = ()
    ) -> None:
        """`rule_classes` are the classes of a saved rule, if one is to be applied."""
        self._models = [(model, table_opener(model, reading)) for model in models]
        self._reading = reading
        self._rule_classes = rule_classes
        reading.prediction_table = self._models[0][1]
        source = open_source(given, reading)
        if zero_padded_twins(rule_classes):
            label = reading.options.columns.label_column or "label"
            source = replace(source, categorical=(*source.categorical, label))
        self._source = source
        self._graph, self._order = build(source, reading)
        # A number counts the columns of one table, and the node table has the first claim.
        is_number = is_column_number(reading.options.columns.split_column or "")
        self._may_choose_split = not (is_number and reading.was_used("split_column"))
        self._form = form_of(self._graph.task)

    def decisions(self, deciding: DecisionRule, *, to_repair: bool = False) -> tuple[Graph, list[Predictions]]:
        """The graph with its classes settled, and each classifier's predictions.

        The models are to be compared, unless they are read `to_repair` the first.
        """
        all_outputs = [self._classifier(*model) for model in self._models]
        predicted = set(map(value_key, self._reading.options.values.classes))
        for each in all_outputs:
            predicted |= each.class_keys()
        graph = self._with_rule_classes(settle_labels(self._graph, self._source, self._reading, predicted))
        all_outputs = [replace(each, split=self._own_split(each, graph)) for each in all_outputs]
        if to_repair:
            # A repair starts from the scores, even from those of an earlier repair.
            alone = [[replace(each, repaired=None)] for each in all_outputs]
            decided = [decide(each, graph, deciding, self._reading)[0] for each in alone]
        else:
            decided = decide(all_outputs, graph, deciding, self._reading)
        for each, predictions in zip(all_outputs, decided, strict=True):
            if each.by_position:
                labels = predictions.in_own_classes(graph.labels)
                self._order.refuse_rows_meant_by_id(labels.codes, predictions.predicted.codes)
        return graph, decided

    def answers(self, deciding: DecisionRule, extras: ExtraInputs) -> tuple[Graph, list[Answers]]:
        """The graph, and each model's answers with the columns that `asked` measures."""
        node_table = ModelTable.of_nodes(self._source.nodes)
        if self._form == "ranking":
            return self._graph, self._rankings(extras, measured_columns(extras.measure, [node_table], self._order))
        if self._form == "classes" and extras.measure is None:
            graph, decided = self.decisions(deciding)
            return graph, [Answers(each, split=each.split) for each in decided]

        tables = [self._table_of(*model) or node_table for model in self._models]
        measured = [measured_columns(extras.measure, [table, node_table], self._order) for table in tables]
        graph, predicted = self._predicted(tables, measured[0], deciding, extras)
        return graph, [
            Answers(own_predicted, own_measured, self._own_split(table, graph))
            for own_predicted, own_measured, table in zip(predicted, measured, tables, strict=True)
        ]

    def _predicted(
        self, tables: list[ModelTable], measured: Collection[str], deciding: DecisionRule, extras: ExtraInputs
    ) -> tuple[Graph, Sequence[Predictions | Array | LabelSets | None]]:
        """The graph, and what each model predicts: None, where only the `measured` columns are audited."""
        graph = self._graph
        if extras.measure is not None and deciding == AS_GIVEN and not self._hold_outputs(tables, measured):
            graph = settle_labels(graph, self._source, self._reading)
            if extras.control is not None:
                raise InputError(
                    f"{AuditOptions.control} explains a classifier's gaps, and only {TaskOptions.measure} is audited "
                    "here."
                )
            return graph, [None] * len(tables)
        if self._form == "classes":
            return self.decisions(deciding)
        if self._form == "number":
            return graph, [predicted_numbers(table, graph, self._reading) for table in tables]
        return graph, [predicted_sets(table, graph, deciding, self._reading) for table in tables]

    def _rankings(self, extras: ExtraInputs, measured: dict[str, Array]) -> list[Answers]:
        tables = [opened() for _, opened in self._models if opened is not None]
        if len(tables) < len(self._models):
            raise InputError(
                f"{NodeOptions.task('ranking')} needs {ModelOptions.predictions}: a table with the columns id, item, "
                "and rank or score."
            )
        k = extras.k or _PLACES
        rankings = read_rankings(tables, extras.truth, k, self._graph, self._order.index, self._reading)
        return [Answers(each, measured) for each in rankings]

    def _classifier(self, given: object, opened: Callable[[], Table] | None) -> ClassifierTable:
        graph, reading = self._graph, self._reading
        if (model := self._table_of(given, opened)) is None:
            return classifier_among_nodes(ModelTable.of_nodes(self._source.nodes), self._source, graph, reading)
        return (classifier_of_values if opened is None else classifier_in_table)(model, graph, reading)

    def _table_of(self, given: Values, opened: Callable[[], Table] | None) -> ModelTable | None:
        """None for a model whose outputs are columns of the node table."""
        if opened is not None:
            return ModelTable.of_table(opened(), self._order, self._reading, may_choose_split=self._may_choose_split)
        is_list = self._form != "classes" and isinstance(given, list) and given
        if is_list and all(getattr(each, "shape", ()) == (len(self._order), 2) for each in given):
            # As scikit-learn gives the probabilities of several outputs.
            given = np.column_stack([to_array(each)[:, 1] for each in given])
        return None if given is None else ModelTable.of_values(given, self._order)

    def _hold_outputs(self, tables: list[ModelTable], measured: Collection[str]) -> bool:
        """Whether there are predictions beside the measured columns."""
        return any(holds_outputs(each.table, self._graph.classes, measured, self._reading) for each in tables)

    def _with_rule_classes(self, graph: Graph) -> Graph:
        """Where the labels have only some of a saved rule's classes, the graph is given all of them."""
        key = partial(value_key, keep_zeros=bool(zero_padded_twins(self._rule_classes)))
        if self._rule_classes and set(map(key, graph.classes)) < set(map(key, self._rule_classes)):
            return replace(graph, labels=graph.labels.recoded(self._rule_classes))
        return graph

    def _own_split(self, model: ModelTable, graph: Graph) -> Array | None:
        return None if model.split is None else models_split(model.split, model.rows, model.where, graph, self._reading)
