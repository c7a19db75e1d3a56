"""Reading the predictions of one or more models against one graph, by the route that the task calls for."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, Protocol, TypeVar

import numpy as np

from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.graph.columns import value_key, zero_padded_twins
from evenhop.graph.label_sets import LabelSets
from evenhop.graph.predictions import in_own_classes
from evenhop.sources.answers import measured_columns, predicted_numbers, predicted_sets
from evenhop.sources.array_columns import ArrayColumns
from evenhop.sources.build import build
from evenhop.sources.classifier_table import (
    ClassifierTable,
    classifier_among_nodes,
    classifier_in_table,
    classifier_of_values,
)
from evenhop.sources.decision_rule import AS_GIVEN, DecisionRule
from evenhop.sources.foreign import Values
from evenhop.sources.labels import settled_labels
from evenhop.sources.model_columns import AnyGraph, AnyPredictions, ModelColumns, Numbers
from evenhop.sources.model_table import ModelTable, holds_outputs, table_opener
from evenhop.sources.options import NONE
from evenhop.sources.predicted_classes import decide
from evenhop.sources.rankings import read_rankings
from evenhop.sources.readers import open_source
from evenhop.sources.reading import Reading
from evenhop.sources.source import Source
from evenhop.sources.tables.table import BaseTable, Table, is_column_number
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


class _AnyModelTable(Protocol):
    @property
    def table(self) -> BaseTable: ...

    def split_beside(self, graph: AnyGraph, reading: Reading) -> object: ...


OwnGraph = TypeVar("OwnGraph")
OwnTable = TypeVar("OwnTable", bound=_AnyModelTable)
OwnPredictions = TypeVar("OwnPredictions")
OwnAnswers = TypeVar("OwnAnswers")


class BaseModelReader(ABC, Generic[OwnGraph, OwnTable, OwnPredictions, OwnAnswers]):
    """It builds the graph when it is made, and then reads every model's predictions with the same options.

    It chooses the route. A subclass takes the steps, which depend on the form that the columns are held in.
    """

    def __init__(
        self, given: object, models: Sequence[object], reading: Reading, rule_classes: tuple[str, ...] = ()
    ) -> None:
        """`rule_classes` are the classes of a saved rule, if one is to be applied."""
        self._models = [(model, table_opener(model, reading)) for model in models]
        self._reading = reading
        self._rule_classes = rule_classes
        reading.prediction_table = self._models[0][1]
        source: Source[Any] = open_source(given, reading)
        if zero_padded_twins(rule_classes):
            label = reading.options.columns.label_column or "label"
            source = replace(source, categorical=(*source.categorical, label))
        self._source = source
        self._graph = self._build()
        # A number counts the columns of one table, and the node table has the first claim.
        is_number = is_column_number(reading.options.columns.split_column or "")
        self._may_choose_split = not (is_number and reading.was_used("split_column"))
        self._form = form_of(self._graph.task)
        self._tables: dict[int, OwnTable] = {}
        if (name := reading.options.columns.sample_weight_column) not in (None, NONE) and source.nodes.weight is None:
            ((name, weights),) = self._measured(name, [self._table(0)]).items()
            self._graph = replace(self._graph, sample_weights=weights, sample_weight_column=name)

    def decisions(self, deciding: DecisionRule, *, to_repair: bool = False) -> tuple[OwnGraph, list[OwnPredictions]]:
        """The graph with its classes settled, and each classifier's predictions.

        The models are to be compared, unless they are read `to_repair` the first.
        """
        all_outputs = list(map(self._classifier, range(len(self._models))))
        predicted = set(map(value_key, self._reading.options.values.classes))
        for each in all_outputs:
            predicted |= each.class_keys()
        graph = self._with_rule_classes(self._settled(predicted))
        all_outputs = [
            replace(each, split=self._table(model).split_beside(graph, self._reading))
            for model, each in enumerate(all_outputs)
        ]
        if to_repair:
            # A repair starts from the scores, even from those of an earlier repair.
            alone = [[replace(each, repaired=None)] for each in all_outputs]
            decided = [decide(each, graph, deciding, self._reading)[0] for each in alone]
        else:
            decided = decide(all_outputs, graph, deciding, self._reading)
        return graph, [self._finished(each, self._table(model), graph) for model, each in enumerate(decided)]

    def answers(self, deciding: DecisionRule, extras: ExtraInputs) -> tuple[OwnGraph, list[OwnAnswers]]:
        """The graph, and each model's answers with the columns that `extras` measures."""
        graph, node_table = self._graph, self._node_table()
        if self._form == "ranking":
            columns = self._measured(extras.measure, [node_table])
            return graph, [self._answers(each, columns, None) for each in self._rankings(extras)]
        if self._form == "classes" and extras.measure is None:
            return self._classes(deciding, [{} for _ in self._models])

        tables = list(map(self._table, range(len(self._models))))
        measured = [self._measured(extras.measure, [table, node_table]) for table in tables]
        if extras.measure is not None and deciding == AS_GIVEN and not self._hold_outputs(tables, measured[0]):
            graph, predicted = self._settled(()), [None] * len(tables)
            if extras.control is not None:
                raise InputError(
                    f"{AuditOptions.control} explains a classifier's gaps, and only {TaskOptions.measure} is audited "
                    "here."
                )
        elif self._form == "classes":
            return self._classes(deciding, measured)
        else:
            predicted = [self._numbers_or_sets(table, deciding) for table in tables]
        return graph, [
            self._answers(own_predicted, own_measured, table.split_beside(graph, self._reading))
            for own_predicted, own_measured, table in zip(predicted, measured, tables, strict=True)
        ]

    def _classes(
        self, deciding: DecisionRule, measured: Sequence[Mapping[str, Numbers]]
    ) -> tuple[OwnGraph, list[OwnAnswers]]:
        graph, decided = self.decisions(deciding)
        pairs: Iterable[tuple[AnyPredictions, Mapping[str, Numbers]]] = zip(decided, measured, strict=True)
        return graph, [self._answers(each, own, each.split) for each, own in pairs]

    def _rankings(self, extras: ExtraInputs) -> Sequence[object]:
        tables = [opened() for _, opened in self._models if opened is not None]
        if len(tables) < len(self._models):
            raise InputError(
                f"{NodeOptions.task('ranking')} needs {ModelOptions.predictions}: a table with the columns id, item, "
                "and rank or score."
            )
        return self._read_rankings(tables, extras.truth, extras.k or _PLACES)

    def _classifier(self, model: int) -> ClassifierTable:
        (given, opened), columns = self._models[model], self._columns(self._table(model))
        if given is None:
            return classifier_among_nodes(columns, self._source, self._graph, self._reading)
        if opened is None:
            return classifier_of_values(columns, self._graph)
        return classifier_in_table(columns, self._graph, self._reading)

    def _table(self, model: int) -> OwnTable:
        if model not in self._tables:
            given, opened = self._models[model]
            self._tables[model] = self._node_table() if given is None else self._own_table(given, opened)
        return self._tables[model]

    def _hold_outputs(self, tables: list[OwnTable], measured: Collection[str]) -> bool:
        """Whether there are predictions beside the measured columns."""
        return any(holds_outputs(each.table, self._graph.classes, measured, self._reading) for each in tables)

    def _with_rule_classes(self, graph: AnyGraph) -> AnyGraph:
        """Where the labels have only some of a saved rule's classes, the graph is given all of them."""
        key = partial(value_key, keep_zeros=bool(zero_padded_twins(self._rule_classes)))
        if self._rule_classes and set(map(key, graph.classes)) < set(map(key, self._rule_classes)):
            return replace(graph, labels=graph.labels.recoded(self._rule_classes))
        return graph

    def _settled(self, predicted: Collection[str]) -> AnyGraph:
        """The graph, once it is known which labels mean that there is none."""
        settle = partial(settled_labels, source=self._source, reading=self._reading, predicted=predicted, check=True)
        labels = self._graph.labels.changed(settle)
        return self._graph if labels is self._graph.labels else replace(self._graph, labels=labels)

    @abstractmethod
    def _build(self) -> AnyGraph: ...

    @abstractmethod
    def _node_table(self) -> OwnTable: ...

    @abstractmethod
    def _own_table(self, given: Values, opened: Callable[[], Any] | None) -> OwnTable: ...

    @abstractmethod
    def _columns(self, table: OwnTable) -> ModelColumns[Any]: ...

    @abstractmethod
    def _finished(self, predictions: OwnPredictions, table: OwnTable, graph: OwnGraph) -> OwnPredictions: ...

    @abstractmethod
    def _measured(self, given: Values, tables: list[OwnTable]) -> Mapping[str, Numbers]: ...

    @abstractmethod
    def _numbers_or_sets(self, table: OwnTable, deciding: DecisionRule) -> Any: ...

    @abstractmethod
    def _read_rankings(self, tables: list[Any], truth: object, k: int) -> Sequence[object]: ...

    @abstractmethod
    def _answers(self, predicted: Any, measured: Mapping[str, Numbers], split: Any) -> OwnAnswers: ...


class ModelReader(BaseModelReader[Graph, ModelTable, Predictions, Answers]):
    def _build(self) -> Graph:
        graph, self._order = build(self._source, self._reading)
        return graph

    def _node_table(self) -> ModelTable:
        return ModelTable.of_nodes(self._source.nodes)

    def _own_table(self, given: Values, opened: Callable[[], Table] | None) -> ModelTable:
        if opened is not None:
            return ModelTable.of_table(opened(), self._order, self._reading, may_choose_split=self._may_choose_split)
        is_list = self._form != "classes" and isinstance(given, list) and given
        if is_list and all(getattr(each, "shape", ()) == (len(self._order), 2) for each in given):
            # As scikit-learn gives the probabilities of several outputs.
            given = np.column_stack([to_array(each)[:, 1] for each in given])
        return ModelTable.of_values(given, self._order)

    def _columns(self, table: ModelTable) -> ArrayColumns:
        return ArrayColumns(table, len(self._order))

    def _finished(self, predictions: Predictions, table: ModelTable, graph: Graph) -> Predictions:
        if table.by_position:
            labels = in_own_classes(predictions, graph.labels)
            self._order.refuse_rows_meant_by_id(labels.codes, predictions.predicted.codes)
        return predictions

    def _measured(self, given: Values, tables: list[ModelTable]) -> dict[str, Array]:
        return measured_columns(given, tables, self._order)

    def _numbers_or_sets(self, table: ModelTable, deciding: DecisionRule) -> Array | LabelSets:
        if self._form == "number":
            return predicted_numbers(table, self._graph, self._reading)
        return predicted_sets(table, self._graph, deciding, self._reading)

    def _read_rankings(self, tables: list[Table], truth: object, k: int) -> Sequence[object]:
        return read_rankings(tables, truth, k, self._graph, self._order.index, self._reading)

    def _answers(self, predicted: Any, measured: Mapping[str, Array], split: Array | None) -> Answers:
        return Answers(predicted, measured, split)
