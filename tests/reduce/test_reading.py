"""The nodes that DuckDB reads are those that memory reads, with the same notes, warnings and refusals."""

import engine_cases as cases
import numpy as np
import pandas as pd
import pytest
import task_samples
from reading_cases import assert_answers_alike, assert_read_alike

from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.reading import loading
from evenhop.sources import ExtraInputs, Options
from evenhop.support.errors import NeedsMemoryError

FORMS = ("frame", "parquet", "csv")


@pytest.fixture(scope="module")
def database():
    with DuckDB(10**9) as opened:
        yield opened


def in_form(given, form, folder):
    return given if form == "frame" else cases.as_files(given, folder, form)


def six(options=(), /, **columns):
    """Six nodes in a path. A column that is None is left out."""
    nodes = {"id": range(6), "label": list("ababab")} | columns
    nodes = pd.DataFrame({name: each for name, each in nodes.items() if each is not None})
    ids = list(nodes.get("id", range(6)))
    return {"nodes": nodes, "edges": pd.DataFrame({"source": ids[:2], "target": ids[1:3]}), **dict(options)}


NUMBER, SETS = {"task": "number"}, {"task": "labels"}
YES, NO = [True] * 3 + [False] * 3, [False] * 4 + [True] * 2
SAMPLES = {
    "classes": lambda: cases.classifier(nodes=100) | {"sensitive": ["region", "age"]},
    "text ids and masks": lambda: cases.with_masks(cases.classifier(nodes=100, text_ids=True)),
    "no edges": lambda: cases.without_edges(cases.classifier(nodes=100)),
    "unknown ends": lambda: cases.with_unknown_ends(cases.classifier(nodes=100)) | {"sensitive": ["region", "age"]},
    "hostile names": cases.hostile,
    "numbers": lambda: task_samples.numbers(nodes=200),
    "sets": lambda: task_samples.label_sets(nodes=200),
    "ids that rise with gaps": lambda: six(id=[-(2**63), 3, 10, 11, 500, 2**63 - 1]),
    "ids that only start low": lambda: six(id=[1, 2, 3, 5, 4, 6]),
    "text ids that rise": lambda: six(id=["b", "é", "aa", "ab", "u10", "u100"]),
    "digits as text": lambda: six(id=["-5", "3", "10", "-20", "7", "8"]),
    "missing values": lambda: six(
        {"sensitive": ["a", "b"], "missing": ["-1", "none"]}, a=[1, -1, 2] * 2, b=["1.5", "none", "2"] * 2
    ),
    "codes": lambda: six({"sensitive": "zip", "categorical": "zip"}, zip=["01", "1", "2"] * 2),
    "an unlabelled class": lambda: six({"unlabelled": "b"}, label=list("abcabc")),
    "one-hot text": lambda: six(label=["[1, 0]", "[0, 1]", "[0, 0]"] * 2),
    "a word for no number": lambda: six(NUMBER | {"unlabelled": "x"}, label=["1", "x", "2.5", "4", "x", "7"]),
    "a number for no number": lambda: six(NUMBER | {"unlabelled": "-99"}, label=[1, -99, 2, 3, 4, 5]),
    "sets as written rows": lambda: six(SETS, label=["[1, 0, 1]", "[0, 1, 1]", "[0, 0, 0]"] * 2),
    "a table of the split": lambda: six({"split": pd.DataFrame({"id": [4, 1, 2], "split": ["test", "dev", None]})}),
    "a table of masks": lambda: six(
        {"split": pd.DataFrame({"id": range(6)[::-1], "train_mask": YES, "test_mask": NO})}
    ),
    "no features left": lambda: six({"drop": "age"}, age=range(6)),
    "a node called total": lambda: six(id=[*"abcde", "total"]),
}
REMARKS = {
    "has a header and no rows": lambda: six() | {"nodes": six()["nodes"].iloc[:0]},
    "2 ids more than once": lambda: six(id=[0, 1, 2, 2, 3, 3]),
    "1 ids more than once": lambda: six(id=["a", "b", "c", "7", "7.0", "d"]),
    "an empty id": lambda: six(id=["a", "b", "c", None, "e", "f"]),
    "If 'user_id' holds the ids": lambda: six(id=None, user_id=range(10, 16)),
    "same numbers in another order": lambda: six(id=None, same=range(6), twice=[5] * 6, other=[1, 0, 2, 3, 4, 5]),
    "numbers the rows": lambda: six(index=range(6)),
    "ends with a row called 'Total'": lambda: six(id=[*"abcde", "Total"], label=list("ababac")),
    "ends with a row called 'sum'": lambda: six(NUMBER, id=[*"abcde", "sum"], label=range(6)),
    "have the label '-1'": lambda: six(label=[0, 1, -1] * 2),
    "taken as the same class": lambda: six(label=["01", "1", "2"] * 2),
    "taken as the same value": lambda: six({"sensitive": "zip"}, zip=["01", "1", "2"] * 2),
    "was taken as a group": lambda: six({"sensitive": "town"}, town=["x", "n/a", "y"] * 2),
    "has no column 'sex'": lambda: six({"sensitive": "sex"}, age=range(6)),
    "cannot be a feature": lambda: six({"keep": "homophily"}, homophily=[0.5] * 6),
    "a split is train, val, test or empty": lambda: six(split=["train", "tset"] * 3),
    "masks overlap": lambda: six(train_mask=YES, test_mask=YES),
    "a mask is true or false": lambda: six(train_mask=YES, test_mask=[0, 0, 0, 0, 1, 2]),
    "not among the nodes": lambda: six({"split": pd.DataFrame({"id": [4, 9], "split": "test"})}),
    "shares from 0 to 1": lambda: six({"edges": None}, degree=range(6), homophily=range(6)),
    "far below the others": lambda: six(NUMBER, label=[1, -999, 2, 3, 4, 5]),
    "at most two values": lambda: six(NUMBER, label=[1, 2] * 3),
    "below 1e50": lambda: six(NUMBER, label=[1, 2, 3, -np.inf, 4, 5]),
    "has '3 kg' on": lambda: six(NUMBER, label=["1", "2", "3 kg", "4", "5", "6"]),
    "taken as empty sets: 2": lambda: six(SETS, label=["a|b", None, "b"] * 2),
    "not all 0 or 1": lambda: six(SETS, label=["[1, 0.5]", "[0, 1]"] * 3),
    "was ignored": lambda: six({"split_index": 0}),
}
LISTS = {
    "": lambda: six(label=[[1, 0], [0, 1], None] * 2),
    "are lists": lambda: six(label=[["a"], ["a", "b"]] * 3),
    "was ignored": lambda: six(SETS | {"classes": ["x", "y"]}, label=[[1, 0], [2, 1], None] * 2),
    "needs a name for each": lambda: six(SETS | {"classes": ["x", "y", "z"]}, label=[[1, 0], [1, 1], None] * 2),
    "one is needed": lambda: six(NUMBER, label=[[1.5, 2]] * 6),
    "hold 2 splits": lambda: six(train_mask=[[each, False] for each in YES], test_mask=NO),
    "needs true or false": lambda: six(train_mask=[[2, 0]] * 6, test_mask=NO),
}


def said_of_six(options=(), /, **columns):
    """A model's table for five of the nodes, which have sets of labels unless the `options` name a task."""
    predictions = pd.DataFrame({"id": [5, 3, 0, 1, 2], **columns})
    labels = ["a|b", "a", "|"] * 2 if "task" not in options else range(6)
    return six(SETS | {"predictions": predictions, **dict(options)}, label=labels)


SHARES, ROWS = [0.1, 0.5, 0.9, None, 0.6], ["[0.1, 0.9]", "[0.5, 0.2]", None, "[1, 0]", "[0, 0]"]
ANSWERS = {
    "numbers": lambda: cases.with_unknown_ends(task_samples.numbers(nodes=200)),
    "sets": lambda: cases.with_unknown_ends(task_samples.label_sets(nodes=200)),
    "measures": lambda: task_samples.waits(nodes=200),
    "a measure among the nodes": lambda: six({"measure": "Wait"}, wait=[1, None, 2] * 2),
    "scores": lambda: said_of_six(score_a=SHARES, score_b=SHARES),
    "written rows": lambda: said_of_six({"classes": ["b", "a"]}, score=ROWS),
    "scores that agree": lambda: said_of_six(
        {"threshold": 0.5}, score_a=SHARES, score_b=[0, 0, 0, None, 1], prediction=["|", "|", "a", "b", "a|b"]
    ),
}
DOUBTED_ANSWERS = {
    "would change 3 of them": lambda: said_of_six({"threshold": 0.5}, score_a=SHARES, score_b=SHARES, prediction="a"),
    "scores outside 0 to 1": lambda: said_of_six(score_a=range(5), score_b=range(5)),
    "only some of the scores on data row 4": lambda: said_of_six(score_a=SHARES, score_b=0.5),
    "no score for the labels 'b'": lambda: said_of_six(score_a=SHARES),
    "to go by a threshold": lambda: said_of_six({"threshold": 0.5}, prediction="a"),
    "count as wrong: 'c'": lambda: said_of_six(prediction="a|c"),
    "below 1e50": lambda: said_of_six(NUMBER, prediction=[1, 2, 1e60, 3, 4]),
    "has no number": lambda: said_of_six(NUMBER | {"measure": "wait"}, wait=np.nan),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ANSWERS)
def test_the_answers_are_those_of_memory(name, form, database, tmp_path):
    assert not assert_answers_alike(database, in_form(ANSWERS[name](), form, tmp_path)).startswith("Refused")


@pytest.mark.parametrize("form", ["frame", "csv"])
@pytest.mark.parametrize("words", DOUBTED_ANSWERS)
def test_a_doubtful_answer_gets_the_same_message(words, form, database, tmp_path):
    assert words in assert_answers_alike(database, in_form(DOUBTED_ANSWERS[words](), form, tmp_path))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_nodes_are_those_of_memory(name, form, database, tmp_path):
    said = assert_read_alike(database, in_form(SAMPLES[name](), form, tmp_path))
    assert not said.startswith("Refused")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("words", REMARKS)
def test_a_doubt_or_a_fault_gets_the_same_message(words, form, database, tmp_path):
    assert words in assert_read_alike(database, in_form(REMARKS[words](), form, tmp_path))


@pytest.mark.parametrize("words", LISTS)
def test_lists_in_parquet(words, database, tmp_path):
    assert words in assert_read_alike(database, cases.as_files(LISTS[words](), tmp_path))


@pytest.mark.parametrize(
    ("words", "keywords"),
    [
        ("not a node table", {"graph": np.eye(3)}),
        ("without a node table", {"graph": pd.DataFrame(), "nodes": None}),
        ("edges that are not a table", {"edges": [(0, 1)]}),
        ("`labels` as values", {"labels": [0, 1]}),
        (".npz", {"split": "split.npz"}),
        ("a split that is not a table", {"split": {"test": [1]}}),
        ("`sensitive` as values", {"sensitive": np.zeros(2)}),
        ("`control` as values", {"control": {"age": [1, 2]}}),
        ("`measure` as values", {"measure": {"wait": [1, 2]}}),
        ("predictions that are not a table", {"predictions": {0: "a"}}),
    ],
)
def test_the_arguments_show_what_needs_memory(words, keywords):
    def obstacle(given):
        models = [given.get("predictions")]
        return loading.obstacle(given.get("graph"), models, Options.of(given), ExtraInputs.of(given))

    files = {"nodes": "no such file", "predictions": "nor this", "sensitive": ["a", "b"], "split": "split.csv"}
    assert obstacle(files) is None
    assert words in obstacle(files | keywords)


@pytest.mark.parametrize(("sensitive", "words"), [("name", "the column 'name'"), (list("xyxyxy"), "as values")])
def test_what_needs_memory_shows_before_the_edges_are_read(sensitive, words, database, monkeypatch):
    monkeypatch.setattr("evenhop.reduce.sql.reading.tables.MOST_VALUES", 5)
    given = six({"sensitive": sensitive}, name=list("uvwxyz"))
    given["edges"].loc[0, "target"] = 99
    with pytest.raises(NeedsMemoryError, match=words):
        loading.read_graph(database, None, Options.of(given))
