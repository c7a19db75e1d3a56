"""Where a model's outputs are, and which columns hold them, whatever its task."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from evenhop.graph import NO_SPLIT, Array, Categories, Graph
from evenhop.graph.answers import labelled_nodes
from evenhop.graph.arrays import spread
from evenhop.graph.columns import value_key
from evenhop.sources.alignment import NodeOrder
from evenhop.sources.foreign import Values, is_frame, is_path
from evenhop.sources.model_split import SplitRows, models_split
from evenhop.sources.node_roles import NAMED_LIKE_AN_ID, chosen_column, joining_column, names_among
from evenhop.sources.options import NONE, Options
from evenhop.sources.reading import Reading
from evenhop.sources.source import NodeTable, Source
from evenhop.sources.split_names import split_codes
from evenhop.sources.tables.frames import one_column
from evenhop.sources.tables.headers import NodeHeader
from evenhop.sources.tables.opening import open_table, warn_of_doubtful_header
from evenhop.sources.tables.table import BaseTable, Table, is_unnamed_index
from evenhop.support.options import ColumnOptions
from evenhop.support.options.commands import LOAD
from evenhop.support.options.tasks import form_of

_CLASS_SCORE = re.compile(
    r"(score|prob|proba|probability|logit)(?:[_ .-]?\((.+)\)|[_ .-]?\[(.+)\]|[_ .-](.+))", re.IGNORECASE | re.DOTALL
)
"""A prefix, and then a class in one of three forms: `score(yes)`, `score[yes]` or `score_yes`."""
_WHAT = "the predictions"


@dataclass(frozen=True, eq=False)
class ModelTable:
    """A model's own table, the node table, or the values that were given for the nodes, as one column."""

    table: Table
    rows: Array
    """The graph's row for each row here."""
    split: Array | None = None
    """The model's own split, in the order of the graph's nodes."""
    taken: Collection[int | None] = ()
    """The columns that have another role, such as the ids."""
    by_position: bool = False
    """Whether the values had no ids, and were taken in the order of the nodes."""

    @property
    def where(self) -> str:
        return self.table.where

    @classmethod
    def of_table(cls, table: Table, order: NodeOrder, reading: Reading, *, may_choose_split: bool) -> Self:
        ids = id_column(table, reading)
        rows, split = order.index.join(table, ids), None
        if (column := split_column(table, reading, may_choose=may_choose_split)) is not None:
            split = spread(own_split_codes(table.categories(column), table), rows, len(order), NO_SPLIT)
        return cls(table, rows, split, taken=(ids, column, weight_column(table, reading)))

    @classmethod
    def of_nodes(cls, nodes: NodeTable) -> Self:
        return cls(nodes.table, nodes.table.row_numbers(), taken=columns_with_roles(nodes))

    @classmethod
    def of_values(cls, values: Values, order: NodeOrder) -> Self:
        aligned = order.align(values, "predictions")
        table = one_column(aligned.values, "The table of predictions", "prediction")
        return cls(table, aligned.rows, by_position=aligned.by_position)

    def split_beside(self, graph: Graph, reading: Reading) -> Array | None:
        """What the model's own split adds to the graph's."""
        if self.split is None:
            return None
        is_listed = spread(np.ones(len(self.rows), bool), self.rows, graph.nodes, False)
        rows = SplitRows(self.split, is_listed, labelled_nodes(graph), graph.split, np.ones(graph.nodes, np.int8))
        return models_split(rows, self.where, reading)


@dataclass(frozen=True)
class OutputColumns:
    """Columns of a node table that must not become features."""

    certain: tuple[int, ...]
    possible: tuple[int, ...]
    """Named like scores for classes, where no labels say what the classes are. They stay attributes."""


def _id_names(options: Options) -> list[str]:
    return [options.columns.prediction_id_column or "id", *names_among(options.columns.id_column)]


def is_table_of_predictions(given: object, options: Options) -> bool:
    # A mapping without a column of ids goes from id to prediction.
    has_ids = isinstance(given, Mapping) and any(np.ndim(given.get(name, 0)) == 1 for name in _id_names(options))
    return has_ids or is_path(given) or is_frame(given)


def table_opener(given: object, reading: Reading) -> Callable[[], Table] | None:
    """A function that opens the predictions, once. None unless they are a table of their own."""
    if not is_table_of_predictions(given, reading.options):
        return None
    columns, id_names = reading.options.columns, _id_names(reading.options)
    wanted = [*id_names, columns.prediction_column or "prediction", columns.score_column or "score", "split"]
    if form_of(reading.options.values.task or "classes") == "ranking":
        wanted += ["item", "rank"]

    @cache
    def opened() -> Table:
        rule = NodeHeader((name for name in wanted if name != NONE), reading.options.text.no_header)
        table: Table = open_table(given, _WHAT, rule, reading)
        warn_of_doubtful_header(table, _WHAT, reading)
        return table

    return opened


def holds_outputs(table: BaseTable, classes: Sequence[str], others: Collection[str], reading: Reading) -> bool:
    """Whether a table has a model's outputs in any column that is not among `others`."""
    if names_among(reading.options.columns.prediction_column, reading.options.columns.score_column):
        return True
    by_class = (column for family in score_families(table, classes) for column in family.values())
    columns = [*map(table.named, ("prediction", "score")), *by_class]
    return any(column is not None and table.names[column] not in others for column in columns)


def output_columns_among_nodes(source: Source[BaseTable], classes: Sequence[str], reading: Reading) -> OutputColumns:
    table = source.nodes.table
    chosen = []
    for keyword in ("prediction_column", "score_column"):
        # A number counts the columns of the predictions' own table, where there is one.
        if reading.prediction_table is None or names_among(getattr(reading.options.columns, keyword)):
            column = chosen_column(table, keyword, None, reading)
            if column is not None:
                chosen.append(column)
    if source.feature_columns is not None:
        return OutputColumns(certain=(), possible=tuple(chosen))
    usual = [column for column in map(table.named, ("prediction", "score")) if column is not None]
    scores = [column for family in score_families(table, classes) for column in family.values()]
    if classes:
        return OutputColumns(certain=(*chosen, *usual, *scores), possible=())
    return OutputColumns(certain=(*chosen, *usual), possible=tuple(scores))


def id_column(table: BaseTable, reading: Reading) -> int:
    if (name := reading.options.columns.prediction_id_column) is not None:
        reading.mark_used("prediction_id_column")
        return table.require(name, f"Check {ColumnOptions.prediction_id_column}.")
    column = joining_column(table, reading)
    if column is None:
        raise table.lacks("id", f"Predictions are joined to nodes by id, never by row order: {_way_to_ids(table)}.")
    return column


def split_column(table: BaseTable, reading: Reading, *, may_choose: bool) -> int | None:
    """Without `may_choose`, it can only be the column that is called so."""
    column = table.named("split")
    return chosen_column(table, "split_column", column, reading) if may_choose else column


def weight_column(table: BaseTable, reading: Reading) -> int | None:
    return table.named(*names_among(reading.options.columns.sample_weight_column))


def own_split_codes(names: Categories, table: BaseTable) -> Array:
    return split_codes(names, f"The split in {table.where}")


def columns_with_roles(nodes: NodeTable[BaseTable]) -> set[int]:
    return set(range(len(nodes.table.names))) - set(nodes.other_columns)


def _way_to_ids(table: BaseTable) -> str:
    for name in table.names:
        if NAMED_LIKE_AN_ID.fullmatch(name):
            return f"pass {ColumnOptions.prediction_id_column(name)}"
    if table.headerless or not table.names[0] or is_unnamed_index(table.names[0]):
        return f"if the first column holds the ids, pass {ColumnOptions.prediction_id_column(1)}"
    return f"add a column `id`, or pass {ColumnOptions.prediction_id_column('COLUMN')}"


def role_column(table: BaseTable, role: str, reading: Reading) -> int | None:
    """The column for the role "prediction" or "score": the one that its option names, or that is so called."""
    keyword = f"{role}_column"
    name = getattr(reading.options.columns, keyword)
    reading.mark_used(keyword)
    if name is None:
        return table.named(role)
    return None if name == NONE else table.require(name, f"Check {LOAD.options[keyword]}.")


def score_families(table: BaseTable, classes: Sequence[str]) -> list[dict[str, int]]:
    """Sets of columns with one prefix, such as `score_yes` and `score_no`, each as a mapping from class to column.

    A set in which no column scores one of the known `classes` is left out.
    """
    families: dict[str, dict[str, int]] = {}
    known = set(map(value_key, classes))
    for column, name in enumerate(table.names):
        if match := _CLASS_SCORE.fullmatch(name):
            prefix, scored_class = match[1], match[2] or match[3] or match[4]
            with_brackets = name[len(prefix) + 1 :]
            if value_key(with_brackets) in known:  # A class may itself be called `(other)`.
                scored_class = with_brackets
            families.setdefault(prefix.lower(), {})[scored_class] = column
    return [family for family in families.values() if not known or known & set(map(value_key, family))]
