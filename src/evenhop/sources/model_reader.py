"""Reading the predictions of one or more models against one graph, by the route that the task calls for."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from evenhop.graph import Array, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.graph.columns import value_key, zero_padded_twins
from evenhop.graph.label_sets import LabelSets
from evenhop.sources import outputs
from evenhop.sources.answers import ModelTable, measured_columns, predicted_numbers, predicted_sets
from evenhop.sources.build import build
from evenhop.sources.deciding import AS_GIVEN, DecisionRule
from evenhop.sources.decisions import decide
from evenhop.sources.foreign import Values
from evenhop.sources.labels import labels_are_settled, settle_labels
from evenhop.sources.rankings import read_rankings
from evenhop.sources.readers import open_source
from evenhop.sources.reading import Reading
from evenhop.sources.splits import models_split
from evenhop.sources.tables.table import Table
from evenhop.support.errors import InputError
from evenhop.support.options import AuditOptions, ModelOptions, NodeOptions, TaskOptions
from evenhop.support.options.option import Option
from evenhop.support.options.tasks import form_of

_PLACES = 10
"""How many places of a ranking count, by default."""


class ExtraInputs(TaskOptions):
    """What an audit reads beside the graph and the predictions."""

    control: Option[Values] = AuditOptions.control


@dataclass(frozen=True, eq=False)
class _Model:
    given: object
    """Its predictions as the user gave them. None says that they are columns of the node table."""
    table: Callable[[], Table] | None
    """It opens them, once, where they are a table of their own."""

    @classmethod
    def of(cls, given: object, reading: Reading) -> "_Model":
        if not outputs.is_prediction_table(given, reading):
            return cls(given, None)
        return cls(given, cache(partial(outputs.open_prediction_table, given, reading)))


class ModelReader:
    """It builds the graph when it is made, and then reads every model's predictions with the same options."""

    def __init__(
        self, given: object, models: Sequence[object], reading: Reading, rule_classes: tuple[str, ...] = ()
    ) -> None:
        """`rule_classes` are the classes of a saved rule, if one is to be applied."""
        self._models = [_Model.of(model, reading) for model in models]
        self._reading = reading
        self._rule_classes = rule_classes
        reading.prediction_table = self._models[0].table
        source = open_source(given, reading)
        if zero_padded_twins(rule_classes):
            label = reading.options.columns.label_column or "label"
            source = replace(source, categorical=(*source.categorical, label))
        built = build(source, reading)
        self._source = source
        self._graph = built.graph
        self._order = built.order
        self._form = form_of(built.graph.task)

    def decisions(self, deciding: DecisionRule, *, to_repair: bool = False) -> tuple[Graph, list[Predictions]]:
        """The graph with its classes settled, and each classifier's predictions.

        The models are to be compared, unless they are read `to_repair` the first.
        """
        all_outputs = [self._outputs_of(model) for model in self._models]
        predicted = set(map(value_key, self._reading.options.values.classes))
        for each in all_outputs:
            predicted |= each.class_keys()
        graph = self._with_rule_classes(self._with_settled_labels(predicted))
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
        node_table = ModelTable(self._source.nodes.table, self._source.nodes.table.row_numbers())
        if self._form == "ranking":
            return self._graph, self._rankings(extras, measured_columns(extras.measure, [node_table], self._order))
        if self._form == "classes" and extras.measure is None:
            graph, decided = self.decisions(deciding)
            return graph, [Answers(each, split=each.split) for each in decided]

        tables = [self._table_of(model) or node_table for model in self._models]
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
            graph = self._with_settled_labels(predicted=())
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
        tables = [model.table() for model in self._models if model.table is not None]
        if len(tables) < len(self._models):
            raise InputError(
                f"{NodeOptions.task('ranking')} needs {ModelOptions.predictions}: a table with the columns id, item, "
                "and rank or score."
            )
        k = extras.k or _PLACES
        rankings = read_rankings(tables, extras.truth, k, self._graph, self._order.index, self._reading)
        return [Answers(each, measured) for each in rankings]

    def _outputs_of(self, model: _Model) -> outputs.Outputs:
        if model.table is not None:
            return outputs.outputs_of_table(model.table(), self._graph, self._order, self._reading)
        if model.given is not None:
            return outputs.outputs_of_values(model.given, self._graph, self._order)
        return outputs.outputs_among_nodes(self._source, self._graph, self._reading)

    def _table_of(self, model: _Model) -> ModelTable | None:
        if model.table is not None:
            return ModelTable.of_file(model.table(), self._order, self._reading)
        return None if model.given is None else ModelTable.of_values(model.given, self._order)

    def _hold_outputs(self, tables: list[ModelTable], measured: Collection[str]) -> bool:
        """Whether there are predictions beside the measured columns."""
        return any(outputs.holds_outputs(each.table, self._graph.classes, measured, self._reading) for each in tables)

    def _with_settled_labels(self, predicted: Collection[str]) -> Graph:
        are_settled = labels_are_settled(self._source, self._reading.options)
        return settle_labels(self._graph, predicted, are_settled, self._reading)

    def _with_rule_classes(self, graph: Graph) -> Graph:
        """Where the labels have only some of a saved rule's classes, the graph is given all of them."""
        key = partial(value_key, keep_zeros=bool(zero_padded_twins(self._rule_classes)))
        if self._rule_classes and set(map(key, graph.classes)) < set(map(key, self._rule_classes)):
            return replace(graph, labels=graph.labels.recoded(self._rule_classes))
        return graph

    def _own_split(self, model: ModelTable | outputs.Outputs, graph: Graph) -> Array | None:
        return None if model.split is None else models_split(model.split, model.rows, model.where, graph, self._reading)
