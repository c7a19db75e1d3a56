"""The predictions that DuckDB reads are those that memory reads, with the same notes, warnings and refusals."""

import engine_cases as cases
import numpy as np
import pandas as pd
import pytest
from reading_cases import assert_same_column, fetched, outcome

from evenhop import sources
from evenhop.graph.classes import are_probabilities, log_softmax
from evenhop.reduce.sql import scores as sql
from evenhop.reduce.sql.databases.on_duckdb import DuckDB
from evenhop.reduce.sql.reading import loading
from evenhop.reduce.sql.rows import Rows
from evenhop.support.errors import NeedsMemoryError

FORMS = ("frame", "parquet", "csv")
NODES = 200
RISING = (np.arange(NODES) + 0.5) / NODES
IS_HIGH, THIRD = RISING > 0.5, np.arange(NODES) % 3
YES_NO, THREE = np.where(IS_HIGH, "yes", "no"), np.array(list("abc"))[THIRD]
SHARES = {f"score_{name}": np.where(THREE == name, 0.4 + RISING / 2, 0.3 - RISING / 4) for name in "abc"}
PARTS = np.array(["train", "val", "test", "test", None] * (NODES // 5))


@pytest.fixture(scope="module")
def database():
    with DuckDB(10**9) as opened:
        yield opened


def assert_same_predictions(nodes, found, expected):
    assert_same_column(nodes, found.predicted, expected.predicted, "predicted")
    assert_same_column(nodes, found.split, expected.split, "split")
    for name in ("threshold", "top_k", "positive", "against_the_rest", "score_columns"):
        assert getattr(found, name) == getattr(expected, name), name
    assert (found.scores is None) == (expected.scores is None)
    if expected.scores is not None:
        scores = np.column_stack(nodes.first("TRUE", *found.scores, rows=10**4)[1:])
        np.testing.assert_allclose(scores, expected.scores, rtol=1e-12)
        assert found.are_probabilities == are_probabilities(expected.scores)


def assert_decided_alike(database, keywords):
    """Give the refusal, or the notes and warnings, as one text. With `rule_classes`, they are read for a repair."""
    models = [keywords.get("predictions"), *([keywords["against"]] if "against" in keywords else [])]
    options, deciding = sources.Options.of(keywords), sources.DecisionRule.of(keywords)

    def read(module, *database):
        if (classes := keywords.get("rule_classes")) is not None:
            return module.read_graph_and_models(*database, None, models, options, deciding, classes=classes)
        extras = sources.ExtraInputs.of(keywords)
        graph, answers = module.read_graph_and_answers(*database, None, models, options, deciding, extras)
        return graph, [each.predicted for each in answers]

    expected, found = outcome(lambda: read(sources)), outcome(lambda: read(loading, database))
    if isinstance(expected, str) or isinstance(found, str):
        assert found == expected
        return f"Refused: {found}"
    (graph, decided), (in_memory, decided_in_memory) = found, expected
    assert_same_column(graph.nodes, graph.labels, in_memory.labels, "labels")
    for own, other in zip(decided, decided_in_memory, strict=True):
        assert_same_predictions(graph.nodes, own, other)
    assert graph.warnings == in_memory.warnings
    assert graph.notes == tuple(note for note in in_memory.notes if "loop" not in note and "repeat" not in note)
    return " ".join((*graph.notes, *graph.warnings))


def model(options=(), /, nodes=(), rows=slice(None, 3, -1), **columns):
    """A model's table with these columns. It lacks four nodes and is in the reverse order. A fifth of labels differ."""
    label = np.where(np.arange(NODES) % 5 == 0, YES_NO[::-1], YES_NO)
    people = pd.DataFrame({"id": 3 * np.arange(NODES), "label": label} | dict(nodes))
    edges = pd.DataFrame({"source": people.id[:2].to_numpy(), "target": people.id[1:3].to_numpy()})
    table = {"predictions": pd.DataFrame({"id": people.id} | columns)[rows]} if columns else {}
    return {"nodes": people, "edges": edges, **table, **dict(options)}


def three(options=(), /, **columns):
    return model(options, nodes={"label": np.roll(THREE, 1)}, **columns)


def but(values, rows, value):
    changed = np.array(values, object if isinstance(value, str | None) else float)
    changed[rows] = value
    return changed


def repaired(options, decision_score):
    scores = {"score_no": 1 - RISING, "score_yes": RISING}
    return model(options, prediction=np.where(RISING > 0.7, "yes", "no"), decision_score=decision_score, **scores)


HALF, QUEUE, B = {"threshold": 0.5}, {"top_k": 45}, {"positive": "b"}
LOGITS = {name: 9 * np.log(shares) for name, shares in SHARES.items()}
CONTRACT = [
    "scores",
    "three classes, text ids",
    "one against the rest",
    "a threshold",
    "a queue that ends in a tie",
    "no edges",
    "unknown ends",
    "a model's own split, and gates",
    "two classifiers",
]
CLEAN = {
    "words": lambda: model(prediction=but(YES_NO, [9, 50], "NA")),
    "numbers as classes": lambda: model(nodes={"label": THIRD}, prediction=but(THIRD[::-1], 9, np.nan)),
    "fractions as classes": lambda: model(nodes={"label": IS_HIGH / 2}, prediction=~IS_HIGH / 2),
    "padded classes": lambda: model(
        {"categorical": "label"}, nodes={"label": np.where(IS_HIGH, "01", "1")}, prediction=np.where(THIRD, "01", "1")
    ),
    "scores called prediction": lambda: model(HALF, prediction=RISING),
    "many whole scores": lambda: model({"threshold": 70}, prediction=np.arange(NODES)),
    "classes with their score": lambda: model(HALF, prediction=but(YES_NO, 9, None), score=but(RISING, 9, np.nan)),
    "a score on the threshold": lambda: model({"threshold": RISING[99]}, prediction=YES_NO, score=RISING),
    "a score that shows its class": lambda: model(
        nodes={"label": THREE[THIRD % 2]}, prediction=THREE[1 * ~IS_HIGH], score=RISING
    ),
    "a logit": lambda: model({"threshold": 0}, score=9 * RISING - 4),
    "a lone class": lambda: model(HALF, score_no=RISING),
    "columns called as the classes": lambda: model(no=1 - RISING, yes=RISING),
    "rounded shares": lambda: three(**{name: shares.round(1) for name, shares in SHARES.items()}),
    "a class without shares": lambda: three(score_a=RISING, score_b=1 - RISING),
    "a class without logits": lambda: three(score_a=LOGITS["score_a"], score_b=LOGITS["score_b"]),
    "one score against the rest": lambda: three(B | QUEUE, score=RISING),
    "shares against the rest": lambda: three(B, **SHARES),
    "vectors as text": lambda: model(score=[f"[{1 - each}, {each}]" for each in RISING]),
    "among the nodes": lambda: model(HALF, nodes={"score": RISING, "coin": THIRD % 2, "age": RISING}),
    "the truth beside the scores": lambda: model({"threshold": 0.3}, nodes={"label": YES_NO}, score=RISING, y=YES_NO),
    "a split that speaks for all": lambda: model(prediction=YES_NO, split=PARTS),
    "the split that was named": lambda: model(
        {"split": model(split=PARTS)["predictions"]}, prediction=YES_NO, split=PARTS
    ),
    "a queue of two models": lambda: model(
        QUEUE | {"against": model(score=RISING[::-1], split=PARTS, rows=slice(150))["predictions"]}, score=RISING
    ),
    "a saved rule's classes": lambda: model({"rule_classes": ("a", "b", "c")}, nodes={"label": "b"}, **SHARES),
    "a repair to repair": lambda: repaired(HALF | {"rule_classes": (), "prediction_column": "none"}, RISING - 0.7),
}
REMARKS = {
    "The queue ends among": lambda: model(QUEUE, nodes={"split": PARTS}, score=RISING.round(1)),
    "with the lowest ids": lambda: model(QUEUE, nodes={"id": [f"u{n}" for n in range(NODES)]}, score=0.5),
    "only 196 audited nodes": lambda: model({"top_k": 197}, score=RISING),
    "No test node has": lambda: model(QUEUE, score=RISING, split="val"),
    "would change 40 of them": lambda: model({"threshold": 0.3}, prediction=YES_NO, score=RISING),
    "would change 55 of them": lambda: model(QUEUE, prediction=YES_NO, score=RISING),
    "holds scores, not classes": lambda: model(prediction=RISING),
    "needs scores": lambda: model(HALF, prediction=YES_NO),
    "taken for logits": lambda: three(B | {"threshold": 0.9}, **LOGITS),
    "rows do not add up to 1": lambda: model(HALF, score_no=RISING / 3, score_yes=RISING / 2),
    "Rows like that: 2": lambda: model(score_no=1 - RISING, score_yes=but(RISING, [20, 30], 0.9)),
    "infinite score, first on": lambda: model(score_no=1 - RISING, score_yes=but(RISING, [20, 30], np.nan)),
    "a missing or infinite": lambda: model(nodes={"label": THIRD}, prediction=but(THIRD, 9, np.inf)),
    "but for 1, such as -1": lambda: model(HALF, score=but(RISING, 20, -1)),
    "confidence in each predicted class": lambda: model(prediction=YES_NO, score=0.5 + abs(RISING - 0.5)),
    "the other class's score": lambda: model(HALF, pred=YES_NO, score=1 - RISING),
    "and was left out": lambda: model(prediction=YES_NO, score=THIRD / 2),
    "never a label": lambda: model(prediction=but(YES_NO, 9, "maybe")),
    "Write both with the same names": lambda: model(prediction=1 * IS_HIGH),
    "have the label '-1'": lambda: model({"threshold": 70}, nodes={"label": THIRD - 1}, prediction=np.arange(NODES)),
    "'pred' of": lambda: model(HALF, score=RISING, pred=np.where(RISING > 0.6, "yes", "no")),
    "Write them as the labels are": lambda: model(HALF, score=RISING, action=np.where(RISING > 0.6, "block", "pass")),
    "'guess' of": lambda: model(
        nodes={"label": THIRD[::-1]}, score=[str(each) for each in np.eye(3)[THIRD]], guess=but(THIRD, 9, 1)
    ),
    "'cut' of": lambda: model(HALF, nodes={"score": RISING, "cut": RISING > 0.8}),
    "keeps its decisions": lambda: repaired(HALF, RISING - 0.7),
    "goes by its `decision_score`": lambda: repaired(QUEUE, 0.7 - RISING),
    "missing or infinite score": lambda: repaired(QUEUE, but(RISING - 0.7, 20, np.nan)),
    "differ on whether": lambda: model(nodes={"split": np.where(THIRD, "test", None)}, prediction=YES_NO, split=PARTS),
    "differs from the one you named": lambda: model(
        {"split": model(split="test")["predictions"]}, prediction=YES_NO, split=PARTS
    ),
    "not among the nodes": lambda: model(id=np.arange(NODES), score="high", split="tset"),
    "more than once": lambda: model(id=but(3 * np.arange(NODES), 9, 30), prediction=YES_NO),
}


def in_form(given, form, folder):
    return given if form == "frame" else cases.as_files(given, folder, form)


@pytest.mark.parametrize("name", CONTRACT)
def test_the_contract(name, database, tmp_path):
    assert not assert_decided_alike(database, cases.as_files(cases.CASES[name][1](), tmp_path)).startswith("Refused")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", CLEAN)
def test_the_predictions_are_those_of_memory(name, form, database, tmp_path):
    assert not assert_decided_alike(database, in_form(CLEAN[name](), form, tmp_path)).startswith("Refused")


@pytest.mark.parametrize(("words", "form"), [(words, FORMS[n % 3]) for n, words in enumerate(REMARKS)])
def test_a_doubt_or_a_fault_gets_the_same_message(words, form, database, tmp_path):
    assert words in assert_decided_alike(database, in_form(REMARKS[words](), form, tmp_path))


def test_lists_of_scores_in_parquet(database, tmp_path):
    given = cases.as_files(three(score=np.column_stack(list(SHARES.values())).tolist()), tmp_path)
    assert not assert_decided_alike(database, given)


def test_pairs_need_memory(database):
    with pytest.raises(NeedsMemoryError, match="pairs"):
        assert_decided_alike(database, model(score="[('no', 0.25), ('yes', 0.75)]"))


def test_log_softmax_keeps_confident_scores_apart(database):
    logits = np.array([[0, 900.0], [-3, 2], [np.nan, np.nan]])
    rows = Rows(
        database, database.upload({"pos": np.arange(3), "a": logits[:, 0], "b": logits[:, 1]}), is_numbered=True
    )
    found = np.column_stack([fetched(rows, each) for each in sql.log_softmax(rows, ["a", "b"])])
    np.testing.assert_allclose(found, log_softmax(logits))
