"""The inputs of the engines' contract, and what it means for two results to agree."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import task_samples
from samples import without_provenance

import evenhop
from evenhop.measures.axes import is_homophily


def town(nodes=500, seed=0, classes=("no", "yes"), text_ids=False):
    """Nodes, edges, and the scores of a very biased model and of a slightly biased one.

    Communities share their errors. There are loops, repeats, isolated and unlabelled nodes, and rows are in no order.
    """
    random = np.random.default_rng(seed)
    community, activity = np.arange(nodes) % 25, random.lognormal(0, 0.9, nodes) * (np.arange(nodes) >= 5)
    pairs = random.choice(nodes, (60 * nodes, 2), p=activity / activity.sum())
    pairs = pairs[(community[pairs[:, 0]] == community[pairs[:, 1]]) | (random.random(len(pairs)) < 0.004)]
    ids = np.array([f"u{7 * i}" for i in range(nodes)], object) if text_ids else 1_000_003 * np.arange(nodes) - 5
    label = np.where(random.random(nodes) < 0.6, community % len(classes), random.integers(len(classes), size=nodes))
    region = random.choice(np.array(["north", "South", "south", None]), nodes, p=[0.5, 0.2, 0.25, 0.05])
    people = pd.DataFrame(
        {
            "id": ids,
            "label": np.where(random.random(nodes) < 0.9, np.array(classes, object)[label], None),
            "split": random.choice(["train", "val", "test"], nodes, p=[0.15, 0.15, 0.7]),
            "region": region,
            "age": np.where(random.random(nodes) < 0.95, random.integers(18, 80, nodes), np.nan),
            "scored": np.where(random.random(nodes) < 0.97, random.integers(40, 100, nodes), np.nan),
        }
    )
    edges = pd.DataFrame({"source": ids[pairs[:, 0]], "target": ids[pairs[:, 1]]})
    edges["kind"] = random.choice(["pays", "calls", "meets"], len(edges))
    edges["amount"] = random.integers(1, 30, len(edges)) / 10
    edges["day"] = random.integers(100, size=len(edges))
    is_low = np.bincount(pairs.ravel(), minlength=nodes) <= 4

    def model(lean):
        logits = random.normal(size=(nodes, len(classes))) + random.normal(size=(25, len(classes)))[community]
        logits[np.arange(nodes), label] += 2
        logits[:, 0] += lean * is_low + 0.7 * lean * (region == "north")
        chances = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
        scores = pd.DataFrame(chances.round(3), columns=[f"score_{name}" for name in classes])
        return scores.assign(id=ids).sample(frac=0.97, random_state=seed)

    return people.sample(frac=1, random_state=seed), edges, model(2.5), model(0.5)


def classifier(columns=("source", "target"), **options):
    """The keywords of an audit of `town`. The functions below each change such keywords into another form of input."""
    people, edges, scores, _ = town(**options)
    return {"nodes": people, "edges": edges[list(columns)], "predictions": scores}


def one_score(**options):
    given = classifier(**options)
    return given | {"predictions": given["predictions"][["id"]].assign(score=given["predictions"].score_yes.round(2))}


def two_models(**options):
    people, edges, new, old = town(**options)
    return {"nodes": people, "edges": edges[["source", "target"]], "predictions": new, "against": old.iloc[20:]}


def with_things(given, things=40):
    targets = pd.factorize(given["edges"].target, sort=True)[0] % things
    return given | {"edges": given["edges"].assign(target=targets), "bipartite": True}


def with_logits(given):
    scores = given["predictions"].set_index("id")
    return given | {"predictions": (np.log(scores + 0.001) + 3).reset_index()}


def with_dates(given):
    def dates(days):
        return pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")

    edges, nodes = given["edges"], given["nodes"]
    scored = dates(nodes.scored).dt.strftime("%Y-%m-%d %H:%M")
    return given | {"edges": edges.assign(day=dates(edges.day)), "nodes": nodes.assign(scored=scored)}


def with_vectors(given):
    scores = given["predictions"].set_index("id")
    return given | {"predictions": pd.DataFrame({"id": scores.index, "score": scores.to_numpy().tolist()})}


def with_lists(given):
    def listed(sets):
        return [[label for label in each.split("|") if label] for each in sets]

    nodes, predictions = given["nodes"], given["predictions"]
    predictions = predictions.assign(prediction=listed(predictions.prediction))
    return given | {"nodes": nodes.assign(label=listed(nodes.label)), "predictions": predictions}


def without_edges(given):
    random, nodes = np.random.default_rng(1), given["nodes"]
    structure = {"degree": random.poisson(4, len(nodes)), "homophily": random.integers(6, size=len(nodes)) / 5}
    return {"nodes": nodes.assign(**structure).merge(given["predictions"])}


def with_unknown_ends(given):
    nodes = given["nodes"].iloc[30:]
    scores = given["predictions"].merge(nodes[["id"]])
    return given | {"nodes": nodes, "predictions": scores, "add_unknown_nodes": True}


def with_masks(given):
    nodes = given["nodes"]
    masks = {f"{part}_mask": nodes.split == part for part in ("train", "val", "test")}
    return given | {"nodes": nodes.drop(columns="split").assign(**masks)}


def by_rank(given):
    lists = given["predictions"]
    rank = lists.groupby("id").score.rank(method="first", ascending=False)
    return given | {"predictions": lists[["id", "item"]].assign(rank=rank)[rank <= 12]}


def with_tied_scores(given):
    return given | {"predictions": given["predictions"].assign(score=given["predictions"].score.round(2))}


def against_a_better(sample):
    return sample() | {"against": sample(worse=0)["predictions"]}


def with_rule(given, **fitting):
    deciding = {name: fitting.pop(name) for name in ("threshold", "top_k") if name in fitting}
    return given | {"rule": evenhop.repair(**given, **deciding, **fitting, engine="memory").rule}


def with_own_split(given):
    """The model's table calls some of the graph's test nodes training nodes, and lacks one region's hardest."""
    scores = given["predictions"].merge(given["nodes"][["id", "split", "region"]])
    scores.loc[::9, "split"] = "train"
    is_left_out = (scores.region == "north") & scores.score_yes.between(0.3, 0.7)
    return given | {"predictions": scores[~is_left_out].drop(columns="region"), "sensitive": "region"}


def against_its_repair(given):
    repaired = evenhop.repair(**given, fix="even-out", axis="degree", engine="memory").predictions
    return given | {"predictions": pd.DataFrame(repaired.to_dict()), "against": given["predictions"].iloc[20:]}


def labelled_by(given, column, low, high=1.0, weighted=False):
    """A node keeps its label at the chance `high` if it is in the upper half of the model's `column`, else at `low`."""
    nodes, values = given["nodes"], given["predictions"].set_index("id")[column]
    chance = np.where(nodes.id.map(values) >= (0.5 if column.startswith("score") else values.median()), high, low)
    is_kept = np.random.default_rng(2).random(len(nodes)) < chance
    given = given | {"nodes": nodes.assign(label=nodes.label.where(is_kept))}
    if not weighted:
        return given
    return given | {"nodes": given["nodes"].assign(stands_for=1 / chance), "sample_weight_column": "stands_for"}


def with_weights(given):
    """Every node has a label, and a weight."""
    weights = np.random.default_rng(3).choice([1, 2.5, 9], len(given["nodes"]))
    return given | {"nodes": given["nodes"].assign(stands_for=weights), "sample_weight_column": "stands_for"}


def with_new_labels(given, column):
    """The upper half had labels, and a third of the others have now got one, but for a few."""
    earlier = labelled_by(given, column, 0)
    new = given["nodes"][earlier["nodes"].label.isna()][::3]
    return earlier | {"new_labels": new[["id", "label"]].assign(sample_weight=3)}


def in_periods(given, table="nodes"):
    """Five months, in the node table or in the predictions."""
    month = np.random.default_rng(4).choice([f"2024-0{each}" for each in range(1, 6)], len(given[table]))
    return given | {table: given[table].assign(month=month), "period_column": "month", "baseline": 3}


def by_weeks(given):
    """With timed edges, and labels that take some days. Times are dates."""
    nodes = given["nodes"].assign(scored=given["nodes"].scored.fillna(50))
    came = nodes.scored + np.random.default_rng(5).geometric(0.4, len(nodes))
    nodes["came"] = (pd.Timestamp("2024-01-01") + pd.to_timedelta(came, "D")).where(nodes.label.notna())
    flags = {"time_column": "day", "period_column": "scored", "every": "week", "label_time_column": "came"}
    return with_dates(given | {"nodes": nodes}) | flags | {"baseline": 4}


def without_predictions(given):
    return {name: value for name, value in given.items() if name != "predictions"}


_ALL = ("source", "target", "kind", "amount", "day")
_VIEW = {"edge_type_column": "kind", "weight_column": "amount", "time_column": "day"}
_TIMED = ("source", "target", "day")
_THREE = ("a", "b", "c")

CASES = {
    "scores": ("audit", lambda: classifier() | {"sensitive": "region", "control": "age"}),
    "three classes, text ids": ("audit", lambda: classifier(classes=_THREE, text_ids=True) | {"sensitive": "age"}),
    "one against the rest": ("audit", lambda: with_logits(classifier(classes=_THREE)) | {"positive": "b", "top_k": 90}),
    "a threshold": ("audit", lambda: with_masks(one_score()) | {"threshold": 0.4, "hops": 3, "cuts": [0, 50, 500]}),
    "a queue that ends in a tie": ("audit", lambda: one_score(text_ids=True) | {"top_k": 203, "degree": "in"}),
    "vectors of scores": ("audit", lambda: with_vectors(classifier(classes=_THREE)) | {"degree": "out", "hops": 2}),
    "no edges": ("audit", lambda: without_edges(classifier()) | {"sensitive": "region", "measure": "age"}),
    "unknown ends": ("audit", lambda: with_unknown_ends(classifier()) | {"sensitive": "region"}),
    "other graphs": ("audit", lambda: classifier() | {"sensitive": "region", "population": "other-graphs"}),
    "a model's own split, and gates": (
        "audit",
        lambda: with_own_split(classifier()) | {"fail_below": ["coverage=0.9", "region.worst_accuracy=0.5"]},
    ),
    "types, weights and times": (
        "audit",
        lambda: with_dates(classifier(_ALL)) | _VIEW | {"as_of": "2024-03-20", "edge_type": ["pays", "calls"]},
    ),
    "own times": ("audit", lambda: with_dates(classifier(_TIMED)) | {"time_column": "day", "as_of": "scored"}),
    "things": ("audit", lambda: with_things(classifier(_TIMED)) | {"time_column": "day", "since": 50, "hops": 2}),
    "things at own times": (
        "audit",
        lambda: with_things(classifier(_TIMED)) | {"time_column": "day", "as_of": "scored"},
    ),
    "numbers": ("audit", lambda: task_samples.numbers(nodes=1500) | {"sensitive": "region"}),
    "numbers across things": ("audit", lambda: with_things(task_samples.numbers())),
    "sets of labels": ("audit", task_samples.label_sets),
    "lists of labels": ("audit", lambda: with_lists(task_samples.label_sets())),
    "a ranking by score": ("audit", lambda: with_tied_scores(task_samples.rankings())),
    "a ranking by rank": ("audit", lambda: by_rank(task_samples.rankings())),
    "a measure": ("audit", task_samples.waits),
    "inspection": ("inspect", lambda: without_predictions(classifier(_ALL)) | _VIEW | {"sensitive": "region"}),
    "two classifiers": ("compare", lambda: two_models() | {"sensitive": "region"}),
    "a repaired queue": (
        "compare",
        lambda: against_its_repair(classifier()) | {"top_k": 99, "fail_if_worse": "each_group.recall=0.05"},
    ),
    "two regressors": ("compare", lambda: against_a_better(task_samples.numbers)),
    "two rankings": ("compare", lambda: against_a_better(task_samples.rankings)),
    "even-out": ("repair", lambda: with_rule(classifier(classes=_THREE), axis=["degree", "region"])),
    "even-out by homophily": ("repair", lambda: with_rule(one_score(), axis="homophily", threshold=0.4)),
    "calibrate a queue": (
        "repair",
        lambda: with_rule(one_score(text_ids=True), fix="calibrate", axis="region", top_k=99),
    ),
    "a class for the unlabelled": ("audit", lambda: with_unknown_ends(classifier()) | {"unlabelled_as": "no"}),
    "weights": ("audit", lambda: labelled_by(classifier(nodes=900), "score_yes", 0.4, 0.9, weighted=True)),
    "new labels": ("audit", lambda: with_new_labels(classifier(nodes=900, text_ids=True), "score_yes")),
    "reweighted": ("audit", lambda: labelled_by(classifier(nodes=1500), "score_yes", 0.3) | {"sensitive": "region"}),
    "only the flagged labelled": ("audit", lambda: labelled_by(classifier(nodes=900), "score_yes", 0)),
    "two weighted classifiers": (
        "compare",
        lambda: labelled_by(two_models(nodes=900), "score_yes", 0.4, weighted=True),
    ),
    "new numbers": ("audit", lambda: with_new_labels(task_samples.numbers(nodes=900), "prediction")),
    "numbers, of which only the high have labels": (
        "audit",
        lambda: labelled_by(task_samples.numbers(nodes=900), "prediction", 0),
    ),
    "weighted sets of labels": ("audit", lambda: with_weights(task_samples.label_sets())),
    "a weighted ranking": ("audit", lambda: with_weights(task_samples.rankings())),
    "two weighted rankings": ("compare", lambda: with_weights(against_a_better(task_samples.rankings))),
    "two reweighted regressors": (
        "compare",
        lambda: labelled_by(against_a_better(task_samples.numbers), "prediction", 0.4),
    ),
    "months among the predictions": (
        "monitor",
        lambda: (
            in_periods(labelled_by(classifier(nodes=2500), "score_yes", 0.4), "predictions") | {"sensitive": "region"}
        ),
    ),
    "weeks with late labels": ("monitor", lambda: by_weeks(classifier(_TIMED, nodes=1200, classes=_THREE))),
    "weeks across things": (
        "monitor",
        lambda: by_weeks(with_things(classifier(_TIMED, nodes=1200), 300)) | {"unlabelled_as": "no"},
    ),
    "months of weighted numbers": ("monitor", lambda: in_periods(with_weights(task_samples.numbers()))),
    "months of sets of labels": ("monitor", lambda: in_periods(task_samples.label_sets())),
    "months of a ranking": ("monitor", lambda: in_periods(task_samples.rankings())),
}
"""By name: the verb, and a function that makes its keywords."""


def as_files(given, folder, suffix="parquet"):
    folder.mkdir(exist_ok=True)
    files = {name: folder / f"{name}.{suffix}" for name, value in given.items() if isinstance(value, pd.DataFrame)}
    for name, path in files.items():
        getattr(given[name], f"to_{suffix}")(path, index=False)
    return given | files


def without_homophily_causes(document):
    """As an engine on disk gives it, which reads no features and so cannot tell if the scores follow the neighbours."""
    for audit in (document, document.get("repair", {}).get("before", {})):
        for finding in audit.get("findings", ()):
            if is_homophily(finding["axis"]) and finding["evidence"]["obstacle"] not in ("no_scores", "no_features"):
                finding |= dict.fromkeys(("cause", "evidence", "why", "next"))
    return document


def assert_agree(found, expected, path="the result"):
    """Counts and words are equal. Other figures agree to rounding, of which memory's 32-bit sums have the most."""
    if isinstance(expected, dict):
        assert list(found) == list(expected), path
        for key, value in without_provenance(expected).items():
            assert_agree(found[key], value, f"{path}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), (path, found, expected)
        for place, (one, other) in enumerate(zip(found, expected, strict=True)):
            assert_agree(one, other, f"{path}[{place}]")
    else:
        assert found == (pytest.approx(expected, rel=1e-5, abs=1e-7) if isinstance(expected, float) else expected), path


def with_few_probes(monkeypatch, steps=(1, 3)):
    """On every engine alike. Each step is a query, and a small graph would take 64."""
    for name, value in {"_STEPS": steps, "_MOST_PROBES": 24, "_PAIRS": 1500, "_SAMPLE": 200, "_MOST_ROWS": 300}.items():
        monkeypatch.setattr(f"evenhop.reduce.probes.{name}", value)


def assert_keeps_the_contract(verb, in_memory, given, engine, folder):
    """`engine` on `given` agrees with memory on `in_memory`: in the result, and in any file of nodes."""
    results = []
    for name, keywords in (("memory", in_memory), (engine, given)):
        export = {"export_nodes": folder / f"{name}.csv", "no_trials": True} if verb == "audit" else {}
        result = getattr(evenhop, verb)(**keywords, **export, engine=name)
        results.append(result)
        if verb == "repair":
            result.predictions.save(folder / f"{name}.csv")
    expected, found = (result.to_dict() for result in results)
    for finding in found.get("findings", ()):
        if is_homophily(finding["axis"]) and finding["cause"]:
            assert finding["evidence"]["obstacle"] in ("no_scores", "no_features", "needs_memory")
    assert_agree(without_homophily_causes(found), without_homophily_causes(expected))
    if verb in ("audit", "repair"):
        files = (
            pd.read_csv(folder / f"{name}.csv").sort_values("id", ignore_index=True) for name in ("memory", engine)
        )
        pd.testing.assert_frame_equal(*files, rtol=1e-9)
    if verb == "repair":
        assert sorted(results[0].decisions) == sorted(results[1].decisions)
        assert (results[0].sql is None) == (results[1].sql is None)


def twitch(needs):
    """Twitch DE as it is published, and a model that knows only each streamer's views."""
    folder = Path(os.environ.get("EVENHOP_DATA", "")) / "twitch_de"
    needs(folder.exists(), "Twitch DE")
    nodes = pd.read_csv(folder / "DE_target.csv")
    scores = pd.DataFrame({"new_id": nodes.new_id, "score": nodes.views.rank(pct=True).round(3)})
    options = {"id_column": "new_id", "label_column": "mature", "sensitive": "partner", "threshold": 0.4}
    return {"nodes": folder / "DE_target.csv", "edges": folder / "DE_edges.csv", "predictions": scores, **options}


def _changed(table, column, row, value):
    def change(given):
        frame = given[table].reset_index(drop=True).astype({column: object} if isinstance(value, str) else {})
        frame.loc[row, column] = value
        return given | {table: frame}

    return change


def _repeating(table):
    return lambda given: given | {table: pd.concat([given[table], given[table].iloc[[7, 3, 3]]])}


FAULTS = {
    "ids more than once": _repeating("nodes"),
    "more than once, such as": _repeating("predictions"),
    "edges whose 'target' is not among the nodes": _changed("edges", "target", [40, 90], "ghost"),
    "ids that are not among the nodes": _changed("predictions", "id", 11, "u1"),
    "an empty id": _changed("edges", "source", 17, None),
    "a missing or infinite score": _changed("predictions", "score_no", 30, np.inf),
    "not shares that add up to 1": _changed("predictions", "score_yes", 8, 7.5),
    "must hold plain numbers": _changed("predictions", "score_yes", 8, "3d"),
    "a split is train, val, test or empty": _changed("nodes", "split", 2, "tset"),
    "have the label 'NA'": _changed("nodes", "label", 2, "NA"),
}
"""By some words of the refusal. Each spoils `classifier(text_ids=True)`."""


def refusal(given, engine):
    with pytest.raises(evenhop.InputError) as refused:
        evenhop.audit(**given, engine=engine)
    return str(refused.value)


HOSTILE = ["a'b\"c`d", "x); DROP TABLE t; --", "${spark.master} \\ {0} $0 .e"]


def hostile():
    """Names and values that would end a quote, in one dialect or the other."""
    given = classifier(nodes=200, text_ids=True)
    nodes, edges, scores = given["nodes"], given["edges"], given["predictions"]
    region = nodes.region.map(dict(zip(["north", "South", "south"], HOSTILE, strict=True)))
    nodes = nodes.assign(id=nodes.id + HOSTILE[0], region=region).rename(columns={"region": HOSTILE[2]})
    return {
        "nodes": nodes.drop(columns=["age", "scored"]).rename(columns={"label": HOSTILE[1]}),
        "edges": edges + HOSTILE[0],
        "predictions": pd.DataFrame(
            {"id": scores.id + HOSTILE[0], "prediction": np.where(scores.score_no > 0.5, "no", "yes")}
        ),
        "label_column": HOSTILE[1],
        "sensitive": HOSTILE[2],
    }
