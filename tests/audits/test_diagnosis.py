"""Causes, next steps, slices and the table of nodes."""

import os
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import planted_causes
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import write_rows
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.stats.confounding import standardised


@pytest.fixture
def random():
    return np.random.default_rng(0)


def people(random, nodes=8000, skew=0, rarer=0):
    """A calibrated score, but for `skew` in the south, where the class is `rarer`. The west copies a low degree."""
    south, degree = random.random(nodes) < 0.3, random.geometric(0.1, nodes)
    log_odds = 2.5 * random.standard_normal(nodes) - 1 - rarer * south
    return pd.DataFrame(
        {
            "id": np.arange(nodes),
            "label": (random.random(nodes) < expit(log_odds)).astype(int),
            "score": expit(log_odds - skew * south),
            "region": np.where(south, "south", "north"),
            "degree": degree,
            "homophily": random.random(nodes),
        }
    )


def first(nodes, axis="attribute:region", **options):
    audit = evenhop.audit(nodes=nodes, **{"sensitive": "region", "threshold": 0.5, **options})
    return next(each for each in audit.findings if each["axis"] == axis and "within" not in each)


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("cause", planted_causes.STRENGTHS)
def test_a_planted_cause_is_named(cause, classes, random):
    assert planted_causes.named({cause: planted_causes.STRENGTHS[cause][1]}, classes, 8000, 3, random) == {cause: 1}


def test_the_parts_add_up_and_agree_with_recalibrating_each_node(random):
    nodes = people(random, 20_000, skew=1, rarer=1.5)
    found = first(nodes)
    logit, south, is_positive = (
        np.log(nodes.score / (1 - nodes.score)).to_frame(),
        nodes.region == "south",
        nodes.label == 1,
    )
    calibrated, prior = pd.Series(0.0, nodes.index), pd.Series(0.0, nodes.index)
    for members in (south, ~south):
        calibrated[members] = (
            LogisticRegression(C=1e6).fit(logit[members], nodes.label[members]).decision_function(logit[members])
        )
        prior[members] = np.log(is_positive[members].mean() / (~is_positive[members]).mean())

    def gap(score):
        flagged = score >= 0
        return flagged[is_positive & ~south].mean() - flagged[is_positive & south].mean()

    common = np.log(is_positive.mean() / (~is_positive).mean())
    steps = [gap(nodes.score - 0.5), gap(calibrated), gap(calibrated - prior + common), 0]
    assert found["contrast"]["class"] == "1" and sum(found["parts"].values()) == pytest.approx(found["value"])
    assert list(found["parts"].values()) == pytest.approx(-np.diff(steps), abs=0.015)


@pytest.mark.parametrize(
    "rescaled", [lambda p: expit(np.log(p / (1 - p)) / 3 + 1), lambda p: 1000 * p / (1 - p), lambda p: p.rank(pct=True)]
)
@pytest.mark.parametrize(("planted", "cause"), [({"rarer": 2}, "base_rate"), ({"skew": 1.5}, "miscalibrated")])
def test_a_score_on_another_scale_has_the_same_cause(rescaled, planted, cause, random):
    nodes = people(random, **planted)
    assert first(nodes.assign(score=rescaled(nodes.score)), threshold=None, top_k=2000)["cause"] == cause


@pytest.mark.parametrize("weight", [0.2, 6, 50])
def test_a_skew_that_all_groups_share_is_no_cause(weight, random):
    nodes = people(random, rarer=2)
    weighted = weight * nodes.score / (weight * nodes.score + 1 - nodes.score)
    assert first(nodes.assign(score=weighted))["cause"] == "base_rate"


def test_without_scores_or_labels_the_cause_is_unknown_and_says_what_to_bring(random):
    nodes = people(random, skew=1.5)
    decided = nodes.assign(prediction=(nodes.score > 0.5).astype(int))
    by_own_rule = decided.assign(prediction=(nodes.score > np.where(nodes.region == "south", 0.9, 0.3)).astype(int))
    cases = {
        "scores": first(decided.drop(columns="score"), threshold=None),
        "labels on more": first(nodes.assign(label=nodes.label.where(nodes.id < 15))),
        "do not follow from the scores": first(by_own_rule, threshold=None),
    }
    for words, found in cases.items():
        assert (found["cause"], found["parts"]) == ("unknown", None) and words in found["next"][0]["text"]


def test_an_attribute_that_only_tracks_degree_is_confounded(random):
    assert planted_causes.confounded(1, 0, 5, random) == 1 and planted_causes.confounded(1, 0.1, 5, random) == 0


@given(st.integers(0, 10**6))
def test_standardising_gives_the_coefficient_of_a_regression_on_the_strata(seed):
    random = np.random.default_rng(seed)
    totals = random.integers(20, 60, (2, 4))
    hits = random.binomial(totals, random.random((2, 4)))
    design = np.column_stack([np.repeat([0, 1], 4), np.tile(np.eye(4), (2, 1))]) * np.sqrt(totals.reshape(-1, 1))
    fitted = np.linalg.lstsq(design, (hits / np.sqrt(totals)).ravel())[0][0]
    assert standardised(hits, totals).adjusted_gap == pytest.approx(fitted)


def tracked(random, agreement):
    """Only the young get low scores, and the south is young as often as `agreement`."""
    nodes = people(random)
    young = (nodes.region == "south") == (random.random(len(nodes)) < agreement)
    return nodes.assign(score=nodes.score * np.where(young, 0.55, 1), age=np.where(young, 20, 50))


def test_a_control_explains_a_gap_and_is_not_audited(random):
    nodes = tracked(random, 0.85)
    assert first(nodes)["cause"] == "miscalibrated"
    audit = evenhop.audit(nodes=nodes, threshold=0.5, sensitive="region", control="age")
    found = audit.findings[0]
    assert (found["cause"], found["explained_by"]) == ("confounded", "control:age") and "still falls" in found["why"]
    assert not any("age" in axis for axis in audit.to_dict()["axes"])
    assert first(nodes.drop(columns="age"), control={"age": nodes.age.to_numpy()}) == found
    with pytest.raises(evenhop.InputError, match="no column 'agee'"):
        first(nodes, control="agee")


def test_a_confounded_finding_is_folded_under_its_root(random):
    findings = evenhop.audit(nodes=tracked(random, 0.85), threshold=0.5, sensitive=["region", "age"]).findings
    assert [each["axis"] for each in findings if each["folded_under"] is None] == ["attribute:age"]
    region = next(each for each in findings if each["axis"] == "attribute:region")
    assert region["explained_by"] == "attribute:age" and region["next"][0]["tried"]["axes"] == ["attribute:age"]


def test_columns_that_do_not_overlap_cannot_be_told_apart(random):
    found = first(tracked(random, 1), control="age")
    assert found["cause"] != "confounded" and "hardly overlap in age" in found["why"]


def test_homophily_comes_last():
    graph = planted_bias(6000, 30_000)
    vote = graph.adjacency @ (graph.labels.codes - 0.5) > 0
    findings = evenhop.audit(graph, np.where(vote & (graph.degree() > 3), "yes", "no")).findings
    roots = [each for each in findings if each["folded_under"] is None]
    assert (roots[0]["axis"], roots[-1]["axis"]) == ("degree", "homophily")
    assert (roots[-1]["cause"], roots[-1]["evidence"]["obstacle"]) == ("unknown", "no_scores")


def test_a_planted_slice_is_found_and_a_blind_model_seldom_has_one(random):
    assert planted_causes.slice_found(0.3, 4, random) == (1, 1)
    assert planted_causes.slice_found(0, 20, random)[0] <= 0.1


def test_a_slice_is_measured_on_half_of_its_nodes(random):
    nodes = people(random).assign(device=random.choice(list("abcd"), 8000))
    inside = (nodes.device == "c") & (nodes.region == "south")
    nodes["prediction"] = np.where(inside | (random.random(8000) < 0.1), 1 - nodes.label, nodes.label)
    audit = evenhop.audit(nodes=nodes.drop(columns="score"), control=["device", "region"]).to_dict()
    (found,) = audit["slices"]
    assert found["nodes"] == inside.sum() and found["low"] < 0.9 < found["high"] and not audit["findings"]
    assert "device = c" in found["text"] and "region = south" in found["text"]
    assert found["contrast"]["lower"]["nodes"] < 0.6 * inside.sum()


def test_twitch_has_few_roots_and_a_calibrated_model_is_never_called_skewed(needs, random):
    needs((Path(os.environ.get("EVENHOP_DATA", "")) / "twitch_de").exists(), "Twitch DE")
    (_, _, roots, causes), (*_, redrawn) = planted_causes.twitch(2, random)
    assert roots == "at most 3" and "base_rate" in causes and "miscalibrated" not in causes + redrawn


def test_the_next_command_runs_as_printed_with_the_users_own_flags(cli, random):
    nodes = people(random, rarer=2).rename(columns={"region": "sales region", "score": "risk", "id": "user"})
    nodes.assign(split=random.choice(["val", "test"], len(nodes))).to_csv("my nodes.csv", index=False, sep=";")
    flags = ["--nodes", "my nodes.csv", "--sensitive", "sales region", "--score-column", "risk", "--id-column", "user"]
    audit = cli("audit --threshold 0.4 --cuts 0 5 --json --out out --fail-below recall=0.1", *flags).json
    program, *arguments = shlex.split(audit["findings"][0]["next"][-1]["command"])
    repaired = cli("", *arguments, "--json").json
    assert program == "evenhop" and repaired["repair"]["before"]["axes"] == audit["axes"]
    assert repaired["axes"]["attribute:sales region"]["gaps"]["recall"]["value"] < audit["findings"][0]["value"] / 2


def test_inputs_in_memory_get_advice_without_a_command(random):
    step = first(people(random, skew=1.5))["next"][0]
    assert step["text"].startswith("Recalibrate the scores by region.") and "command" not in step


@pytest.mark.parametrize("file", ["out/nodes.csv", "a'[b].parquet"])
def test_the_nodes_are_exported_with_their_groups_and_findings(file, cli, random):
    nodes = people(random, 3000, skew=2).assign(split=random.choice(["train", "test"], 3000))
    nodes["id"] = [f"u{each}" for each in nodes.id]
    nodes.loc[:9, "label"] = None
    write_rows(
        "nodes.csv", [nodes.columns.str.replace("region", 're"gion'), *nodes.astype(object).fillna("").to_numpy()]
    )
    command = ("audit --nodes nodes.csv --threshold 0.5 --json --out out", "--sensitive", 're"gion', "--export-nodes")
    audit, tested = cli(*command, file).json, nodes.query("split == 'test'")
    rows = pd.read_csv(file, dtype={"findings": str}) if file.endswith("csv") else pd.read_parquet(file)
    assert rows.id.tolist() == tested.id.tolist() and rows.degree.tolist() == tested.degree.tolist()
    assert rows['group:attribute:re"gion'].tolist() == tested.region.tolist()
    assert rows.label.isna().tolist() == tested.label.isna().tolist()
    assert rows.prediction.astype(int).tolist() == (tested.score >= 0.5).tolist()
    numbers = rows.findings.fillna("").str.split(";")
    assert numbers.map(lambda each: "1" in each).tolist() == (tested.region == "south").tolist()
    assert {each for row in numbers for each in row} == {"", *(str(n + 1) for n in range(len(audit["findings"])))}
    assert "u100" not in Path("out/report.html").read_text().partition("<script>")[0]
    cli(*command, file).refused("--force")
    cli(*command, "nodes.csv", "--force").refused("which this run reads")
    cli(*command, "nodes.xlsx").refused(".csv or .parquet")
