"""Advice is what a fix did in its trial, and its command does that again."""

import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from posteriors import Blocks
from scipy.special import expit, logit, softmax

import evenhop
from evenhop.cli import main
from evenhop.fixes.trials import sample
from evenhop.graph import SPLIT_NAMES, TEST, TRAIN, Categories
from evenhop.stats.falls import PairedShares, log_odds_at_cut


@pytest.fixture(scope="module")
def drawn():
    return Blocks(knows_test_labels=False).draw(np.random.default_rng(0))


def skewed(drawn):
    return softmax(drawn.prior + drawn.own + drawn.neighbours - 2.5 * np.outer(drawn.is_member, [0, 1]), axis=1)[:, 1]


def of_the_group(result):
    return next(each for each in result.findings if each["axis"] == "attribute:group" and "within" not in each)


def by_homophily(result):
    return next(each for each in result.findings if each["axis"] == "homophily")


def write(drawn, score, **columns):
    graph = drawn.graph
    nodes = {"label": graph.labels.codes, "x": graph.features[:, 1] - graph.features[:, 0], "score": score}
    nodes |= {"split": np.take(SPLIT_NAMES, graph.split), "the group": np.where(drawn.is_member, "b", "a")}
    pd.DataFrame(nodes | columns).to_csv("nodes.csv", index_label="id")
    pd.DataFrame(np.column_stack(graph.edge_list()), columns=["source", "target"]).to_csv("edges.csv", index=False)
    return {"nodes": "nodes.csv", "edges": "edges.csv", "sensitive": "the group"}


@pytest.mark.parametrize("deciding", [{}, {"threshold": 0.2}, {"threshold": 0.8}, {"top_k": 400}])
def test_the_best_possible_model_is_promised_nothing(drawn, deciding):
    best = Blocks().draw(np.random.default_rng(1))
    result = evenhop.audit(best.graph, best.posterior[:, 1] if deciding else best.posterior, **deciding)
    assert all((each["avoidable"]["by"], each["avoidable"]["value"]) == (None, 0) for each in result.findings)
    assert by_homophily(result)["minor"] is True and by_homophily(result)["value"] > 0.3
    assert "No fix helped" in result.verdict and "etrain" not in str(result.findings)


@pytest.mark.parametrize("deciding", [{"threshold": 0.5}, {"top_k": 1000}])
def test_each_command_does_just_what_its_trial_did(drawn, deciding, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    score, labels, is_test = skewed(drawn), drawn.graph.labels.codes, drawn.graph.split == TEST
    result = evenhop.audit(**write(drawn, score), **deciding)
    finding = result.findings[0]
    assert finding["axis"] == "attribute:the group" and finding["next"][0]["text"][1:] in result.verdict
    assert [step["tried"]["fix"] for step in finding["next"]][-1] == "even-out" and len(finding["next"]) == 3
    assert finding["avoidable"]["value"] == max(step["tried"]["group"]["value"] for step in finding["next"][:2]) > 0.05

    before = score >= deciding.get("threshold", np.sort(score[is_test])[-1000])
    weights = np.take(list(result.to_dict()["trials"]["weights"].values()), labels)
    is_failed = drawn.is_member == (finding["contrast"]["lower"]["group"] == "b")
    for step in finding["next"]:
        words = shlex.split(step["command"])
        assert main(words[1:]) == 0
        after = pd.read_csv(f"{words[-1]}/predictions.csv").prediction.to_numpy()
        gains = (before != labels).astype(int) - (after != labels)
        for key, nodes in (("group", is_test & is_failed), ("overall", is_test)):
            assert step["tried"][key]["value"] == pytest.approx(np.average(gains[nodes], weights=weights[nodes]))
        assert ("unlawful" in step["text"]) == (step["tried"]["fix"] != "lift")


def test_no_fix_sees_the_label_of_an_audited_node(drawn):
    def changed(labels):
        graph = replace(drawn.graph, labels=Categories(labels, drawn.graph.classes))
        trials = of_the_group(evenhop.audit(graph, skewed(drawn), threshold=0.5))["trials"]
        return [each["changed"] for each in trials[:2]]

    labels = drawn.graph.labels.codes
    is_flipped = (drawn.graph.split == TEST) & (np.arange(len(labels)) % 4 == 0)
    assert changed(labels) == changed(labels ^ is_flipped) and min(changed(labels)) > 100


def test_a_measured_column_is_no_evidence_and_the_command_drops_it(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loss = drawn.graph.labels.codes + np.random.default_rng(0).normal(0, 0.6, drawn.graph.nodes)

    def lift(**options):
        findings = evenhop.audit(threshold=0.5, **options).findings
        return next(step for step in findings[0]["next"] if step["tried"]["fix"] == "lift")

    without = lift(**write(drawn, skewed(drawn)))
    measured = lift(**write(drawn, skewed(drawn), loss=loss), measure="loss")
    assert measured["tried"] == without["tried"] and "--drop loss" in measured["command"]


def test_homophily_counts_when_a_fix_helps():
    drawn = Blocks(degree=30, liking=1.5, signal=1.5).draw(np.random.default_rng(0))
    share = drawn.graph.adjacency @ drawn.graph.labels.codes / np.maximum(drawn.graph.degree(), 1)
    result = evenhop.audit(drawn.graph, share, threshold=0.5)
    assert (by_homophily(result)["minor"], by_homophily(result)["avoidable"]["by"]) == (False, "lift")
    assert result.to_dict()["axes"]["homophily"]["status"] == result.status == "gaps"


def test_the_best_possible_model_is_clear_despite_its_gap_by_homophily_but_only_once_that_was_tried():
    best = Blocks(nodes=20_000, degree=4, liking=1.5, signal=1.5).draw(np.random.default_rng(0))
    tried, untried = (evenhop.audit(best.graph, best.posterior, no_trials=skip) for skip in (False, True))
    assert tried.status == "clear" and by_homophily(tried)["low"] > 0.05 and "and no fix helped" in tried.verdict
    assert (untried.status, by_homophily(untried)["minor"]) == ("undecided", None) and "--no-trials" in untried.verdict


def test_the_verdict_leads_with_what_can_be_fixed_and_then_what_cannot():
    """The class is rarer in the group, which fails more nodes than the skew of the best linked does."""
    drawn = Blocks(nodes=10_000, tilt=-2, members=0.5, liking=1).draw(np.random.default_rng(0))
    is_hub = drawn.graph.degree() > np.quantile(drawn.graph.degree(), 0.8)
    result = evenhop.audit(drawn.graph, softmax(drawn.prior + drawn.own - 2 * np.outer(is_hub, [0, 1]), axis=1))
    first, second = [each for each in result.findings if each["folded_under"] is None][:2]
    assert first["axis"].startswith("degree") and first["harmed"] < second["harmed"]
    assert "no fix that was tried reaches it: nodes with group = " in result.verdict.partition("Next: ")[2]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda graph, score: {"predictions": (score > 0.5).astype(int), "threshold": None}, "no_scores"),
        (
            lambda graph, score: {
                "predictions": dict(zip(graph.ids[graph.split == TEST], score[graph.split == TEST], strict=True))
            },
            "no_labels_to_fit",
        ),
        (lambda graph, score: {"no_trials": True}, "skipped"),
    ],
)
def test_what_could_not_be_tried_is_said_and_promises_nothing(drawn, change, reason):
    given = {"graph": drawn.graph, "predictions": skewed(drawn), "threshold": 0.5}
    result = evenhop.audit(**given | change(drawn.graph, skewed(drawn)))
    assert result.to_dict()["trials"]["untried"] == reason and "No fix was tried" in result.verdict
    for finding in result.findings:
        assert finding["avoidable"] is None and [list(step) for step in finding["next"]] == [["text"]]


def test_on_disk_nothing_is_tried(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = evenhop.audit(**write(drawn, skewed(drawn)), threshold=0.5, engine="duckdb")
    assert result.to_dict()["trials"]["untried"] == "needs_memory" and "--engine memory" in result.verdict


def test_trials_that_would_pass_the_memory_limit_are_left_out(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evenhop.reduce.engines.bytes_needed", lambda *given: 700 * 2**20)
    result = evenhop.audit(**write(drawn, skewed(drawn)), threshold=0.5, memory_limit="1GB")
    assert result.to_dict()["trials"]["untried"] == "needs_memory" and "DuckDB" not in str(result.to_dict()["notes"])


def test_a_fix_with_a_handful_of_labels_does_not_make_a_finding_minor():
    best = Blocks(parts=(0.3, 0.008, 0.692)).draw(np.random.default_rng(0))
    result = evenhop.audit(best.graph, best.posterior)
    assert result.to_dict()["trials"]["untried"] == "no_labels_to_fit" and by_homophily(result)["minor"] is None


@pytest.mark.parametrize(("deciding", "has_split"), [({"top_k": 1400}, True), ({"threshold": 0.5}, False)])
def test_a_sample_finds_the_gain_that_all_nodes_show(drawn, deciding, has_split, monkeypatch):
    graph = drawn.graph if has_split else replace(drawn.graph, split=None)
    monkeypatch.setattr(sample, "_MOST_TO_CROSS_FIT", 1000)
    whole = of_the_group(evenhop.audit(graph, skewed(drawn), **deciding))["trials"]
    monkeypatch.setattr(sample, "_USUAL", dict.fromkeys(sample._USUAL, 1200 if has_split else 3000))
    monkeypatch.setattr(sample, "_ENOUGH_OF_A_KIND", 1)
    result = evenhop.audit(graph, skewed(drawn), **deciding)
    assert result.to_dict()["trials"]["judged_on"] == (1200 if has_split else 3000)
    for of_sample, of_all in zip(of_the_group(result)["trials"][:2], whole[:2], strict=True):
        assert of_sample["group"]["value"] == pytest.approx(of_all["group"]["value"], abs=0.03)
    assert of_the_group(result)["avoidable"]["low"] > 0.05


def test_a_rare_class_gets_a_larger_sample(drawn, monkeypatch):
    monkeypatch.setattr(sample, "_USUAL", dict.fromkeys(sample._USUAL, 500))
    monkeypatch.setattr(sample, "_ENOUGH_OF_A_KIND", 100)
    given = evenhop.graph.Predictions(drawn.graph.labels)
    sizes = [
        len(sample.Sample.draw(drawn.graph, given, fewest, np.random.default_rng(0)).judges) for fewest in (1500, 150)
    ]
    assert sizes == [500, pytest.approx((drawn.graph.split == TEST).sum() * 100 / 150, abs=1)]
    assert (
        sample.Sample.draw(drawn.graph, given, 1500, np.random.default_rng(0)).given.predicted.codes[
            drawn.graph.split == TRAIN
        ]
        < 0
    ).all()


@pytest.mark.parametrize(
    ("scale", "cut"), [(lambda p: p, 0.2), (lambda p: p**3, 0.2**3), (lambda p: 900 * p, 180), (logit, logit(0.2))]
)
def test_errors_are_weighted_by_the_true_chance_at_the_threshold(scale, cut):
    best = Blocks(nodes=10_000).draw(np.random.default_rng(2))
    weights = evenhop.audit(best.graph, scale(best.posterior[:, 1]), threshold=cut).to_dict()["trials"]["weights"]
    assert weights == {"0": pytest.approx(0.4, abs=0.08), "1": pytest.approx(1.6, abs=0.08)}


def test_the_log_odds_at_a_cut_have_the_error_that_they_state():
    random = np.random.default_rng(0)
    errors = []
    for _ in range(200):
        margins = random.normal(-2, 2, 3000)
        found, error = log_odds_at_cut(margins, random.random(3000) < expit(0.7 * margins - 1))
        errors.append((found + 1) / error)
    assert abs(np.mean(errors)) < 0.25 and 0.8 < np.std(errors) < 1.2


def test_the_variance_of_a_paired_fall_is_that_of_repeated_samples():
    random = np.random.default_rng(0)

    def draw():
        weights, before = random.choice([0.3, 1.7], 2000), random.random(2000) < 0.3
        return PairedShares.of(before, before ^ (random.random(2000) < 0.15), weights)

    found = [draw() for _ in range(1000)]
    assert np.mean([each.variance for each in found]) == pytest.approx(np.var([each.fall for each in found]), rel=0.12)


def test_a_less_guarded_lift_tilts_towards_no_bin(drawn):
    steps = [
        evenhop.repair(drawn.graph, skewed(drawn), threshold=0.5, fix="lift", guard=guard).rule["steps"][0]
        for guard in ("all", "known")
    ]
    assert any(steps[0]["guard"]["tilt"]) and not any(steps[1]["guard"]["tilt"])
