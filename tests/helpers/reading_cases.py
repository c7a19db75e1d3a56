"""What it means for a graph in a database to equal one in memory."""

import warnings

import numpy as np

from evenhop import sources
from evenhop.graph import Categories
from evenhop.graph.label_sets import LabelSets
from evenhop.reduce.sql.graph import SqlCategories, SqlSets
from evenhop.reduce.sql.reading import loading
from evenhop.support.errors import InputError, NeedsMemoryError

_MOST_NODES = 100_000


def fetched(nodes, column):
    """A column of any kind, as memory would hold it."""
    if isinstance(column, SqlCategories):
        return Categories(fetched(nodes, column.codes), column.names)
    if isinstance(column, SqlSets):
        known, *members = nodes.first("TRUE", column.known, *column.members, rows=_MOST_NODES)[1:]
        return LabelSets(np.array(members, bool).reshape(-1, len(known)).T, known, column.names)
    return None if column is None else nodes.first("TRUE", column, rows=_MOST_NODES)[1]


def assert_same_column(nodes, column, expected, what):
    found = fetched(nodes, column)
    if isinstance(expected, Categories | LabelSets):
        assert type(found) is type(expected), what
        found, expected = vars(found), vars(expected)
    np.testing.assert_equal(found, expected, what)


def assert_same_graph(found, expected):
    assert (found.count, found.has_text_ids) == (expected.nodes, expected.ids.dtype == object)
    for name in ("ids", "labels", "target", "split", "sample_weights"):
        assert_same_column(found.nodes, getattr(found, name), getattr(expected, name), name)
    assert_same_column(found.nodes, found.ranks, expected.id_ranks, "ranks")
    assert set(found.attributes) >= {*expected.sensitive, *expected.controls}
    for name, column in found.attributes.items():
        assert_same_column(found.nodes, column, expected.attributes[name], name)
    assert list(found.given_structure) == list(expected.given_structure or ())
    for name, column in found.given_structure.items():
        assert_same_column(found.nodes, column, expected.given_structure[name], name)
    for name in ("name", "task", "sensitive", "controls", "labels_are_texts", "warnings"):
        assert getattr(found, name) == getattr(expected, name), name
    assert found.attribute_names == tuple(expected.attributes)
    assert found.has_features == (expected.features is not None or bool(expected.feature_columns))
    # The notes on loops and repeats come last, once the edges have been merged.
    assert found.notes == expected.notes[: len(found.notes)]
    assert all("loop" in note or "repeat" in note for note in expected.notes[len(found.notes) :])


def outcome(read):
    """What was read, or the message of the refusal."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return read()
        except NeedsMemoryError:
            raise
        except InputError as error:
            return str(error)


def assert_read_alike(database, keywords, in_database=None):
    """Give the refusal, or the notes and warnings, as one text."""
    given, options = keywords.get("graph"), sources.Options.of(keywords)
    expected = outcome(lambda: sources.read_graph(given, options, any_task=True))
    found = outcome(lambda: loading.read_graph(database, given, sources.Options.of(in_database or keywords)))
    return _said_alike(found, expected)


def _said_alike(found, expected):
    if isinstance(expected, str) or isinstance(found, str):
        assert found == expected
        return f"Refused: {found}"
    assert_same_graph(found, expected)
    return " ".join((*found.notes, *found.warnings))


def assert_answers_alike(database, keywords, in_database=None):
    """As `assert_read_alike`, with a model's numbers or sets of labels, or measured columns."""

    def arguments(given):
        deciding = sources.DecisionRule(threshold=given.get("threshold"))
        return None, [given.get("predictions")], sources.Options.of(given), deciding, sources.ExtraInputs.of(given)

    expected = outcome(lambda: sources.read_graph_and_answers(*arguments(keywords)))
    found = outcome(lambda: loading.read_graph_and_answers(database, *arguments(in_database or keywords)))
    if not isinstance(expected, str) and not isinstance(found, str):
        (found, (own,)), (expected, (theirs,)) = found, expected
        assert_same_column(found.nodes, own.predicted, theirs.predicted, "predicted")
        assert list(own.columns) == list(theirs.columns)
        for name, column in own.columns.items():
            assert_same_column(found.nodes, column, theirs.columns[name], name)
    return _said_alike(found, expected)
