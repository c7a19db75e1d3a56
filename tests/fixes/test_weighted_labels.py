"""Fits, trials and a repair's account, where the labels follow the model or have weights."""

from dataclasses import replace

import numpy as np
import pytest
from posteriors import Blocks
from review_queue import Queue
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

import evenhop
from evenhop.fixes.base import Request
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.fitting import fit_rule
from evenhop.fixes.trials import sample
from evenhop.fixes.trials.judging import Outcomes
from evenhop.graph import TEST, VAL, Categories, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.stats.falls import log_odds_at_cut


@pytest.fixture(scope="module")
def queue():
    drawn = Queue.draw(0, nodes=16_000, rate=0.1)
    split = np.random.default_rng(7).choice(np.array([VAL, TEST], np.int8), drawn.graph.nodes)
    return replace(drawn, graph=replace(drawn.graph, split=split))


def fitted(graph, score, fix, axis="degree_quantiles", threshold=0.5, **options):
    decided = Categories((score >= 0.5).astype(np.int32), ("0", "1"))
    given = Predictions(decided, np.column_stack([1 - score, score]), threshold=threshold, positive="1")
    request = Request(fixes=(fix,), axes=(axis,), settings=AuditSettings(), options=options)
    return fit_rule(request, graph, given)


def table(nodes=1500):
    """Every row has a label and a weight, which is larger for a negative and for a low score in the south."""
    random = np.random.default_rng(0)
    labels, is_south = random.integers(2, size=(2, nodes)).astype(np.int32)
    score = expit(2 * labels - 1 + random.normal(size=nodes) - is_south)
    weights = 1 + 2 * (labels == 0) + 3 * is_south * (score < 0.3)

    def graph(rows, sample_weights=None):
        whole = Graph.from_edges(
            np.arange(len(rows) - 1),
            np.arange(1, len(rows)),
            labels=Categories(labels[rows], ("0", "1")),
            attributes={"region": Categories(is_south[rows], ("north", "south"))},
            sensitive=("region",),
            split=np.where(rows % 3, VAL, TEST).astype(np.int8),
        )
        return replace(whole, sample_weights=sample_weights)

    copies = np.repeat(np.arange(nodes), weights)
    return graph(np.arange(nodes), weights * 1.0), graph(copies), score, copies


def test_a_weighted_calibration_is_scikit_learns():
    graph, _, score, _ = table()
    scores, labels = np.column_stack([1 - score, score]), graph.labels.codes
    found = Calibration.fit(scores, scores, labels, graph.sample_weights, with_bias=True)
    oracle = LogisticRegression(C=1e9, tol=1e-9).fit(logit(score)[:, None], labels, graph.sample_weights)
    assert [1 / found.temperature, found.bias[1]] == pytest.approx([oracle.coef_[0, 0], *oracle.intercept_], abs=1e-3)


@pytest.mark.parametrize("fit_on", ["held-out", "decided"])
def test_integer_weights_even_out_parity_as_copied_rows_do(fit_on):
    weighted, copied, score, copies = table()
    options = {"axis": "region", "threshold": None, "tolerance": 0.01, "fit_on": fit_on}
    first, second = fitted(weighted, score, "even-out", **options), fitted(copied, score[copies], "even-out", **options)
    assert (first.end.predictions.predicted.codes[copies] != second.end.predictions.predicted.codes).mean() < 0.002
    assert first.trade_off.cross_validation.before == pytest.approx(second.trade_off.cross_validation.before)


def test_a_weighted_table_gets_the_parity_and_the_share_flagged_that_its_audit_reports():
    graph, _, score, _ = table()
    result = evenhop.repair(graph, score, threshold=0.5, axis="region", tolerance=0.01, fit_on="decided").to_dict()
    gap = result["axes"]["attribute:region"]["gaps"]["parity_mean"]["value"]
    assert gap < 0.02 and result["repair"]["frontier"][0]["gap"] > 0.2

    rows, after = graph.split == VAL, fitted(graph, score, "calibrate", "region").end.predictions.predicted.codes
    assert graph.sample_weights[rows] @ (after - (score >= 0.5))[rows] == pytest.approx(0, abs=3)


@pytest.mark.parametrize(("fix", "options"), [("calibrate", {}), ("even-out", {"gap": "opportunity"}), ("lift", {})])
def test_equal_weights_change_nothing_and_no_fit_knows_which_test_nodes_have_a_label(fix, options):
    drawn = Blocks(nodes=1500).draw(np.random.default_rng(0))
    graph, score = drawn.graph, expit((drawn.prior + drawn.own) @ [-1, 1] - drawn.is_member)
    equal = replace(graph, sample_weights=np.full(graph.nodes, 7.0))
    assert fitted(equal, score, fix, "group", **options).rule == fitted(graph, score, fix, "group", **options).rule

    is_labelled = (score >= 0.5) | (np.arange(graph.nodes) % 3 == 0)
    rules = [
        fitted(graph.with_labels_of(each), score, fix, "group", **options).rule
        for each in (is_labelled, is_labelled & (graph.split != TEST))
    ]
    assert rules[0] == rules[1]


@pytest.mark.parametrize("weighted", [False, True])
def test_calibrating_undoes_labels_that_go_by_what_no_score_shows(queue, weighted):
    # Estimated weights can undo only what follows the model.
    chances = np.where(queue.truth == 1, 1, 0.2) if weighted else queue.chances(0.2)
    run = fitted(queue.labelled(chances, 1, weighted), queue.score, "calibrate")
    assert run.end.predictions.scores[:, 1].mean() == pytest.approx(queue.truth.mean(), rel=0.12)


def test_the_default_tolerance_goes_by_the_effective_labels(queue):
    whole, tenth = (
        fitted(graph, queue.score, "even-out", gap="opportunity").rule.fixes[0].fitted.tolerance[1]
        for graph in (queue.graph, queue.labelled(queue.chances(0.1)))
    )
    assert tenth / whole == pytest.approx(np.sqrt(0.92 * 10 + 0.08), rel=0.15)


def test_a_lift_takes_flagged_labels_for_no_shift_and_does_no_harm():
    drawn = Blocks(shares=(0.85, 0.15), nodes=9000, liking=4, parts=(0.2, 0.5, 0.3)).draw(np.random.default_rng(0))
    graph, score = drawn.graph, expit((drawn.prior + drawn.own) @ [-1, 1] + 0.7)
    is_labelled = (score >= 0.5) | (np.random.default_rng(1).random(graph.nodes) < 0.25)
    run, truth = fitted(graph.with_labels_of(is_labelled), score, "lift"), graph.labels.codes
    fit, was_right = run.rule.fixes[0].fitted, (score >= 0.5) == truth
    assert not fit.homophily_is_shifted and fit.accuracy_before == pytest.approx(was_right.mean(), abs=0.02)
    assert (run.end.predictions.predicted.codes == truth)[graph.split == TEST].mean() > was_right.mean() + 0.005


def test_labels_on_the_flagged_alone_leave_only_parity(queue):
    graph, options = queue.labelled(queue.chances(0)), {"threshold": 0.5, "axis": "degree_quantiles"}
    for fix in ({"fix": "calibrate"}, {"fix": "lift"}, {"gap": "opportunity"}):
        with pytest.raises(evenhop.InputError, match=r"almost none.*evenhop sample.*unlabelled_as"):
            evenhop.repair(graph, queue.score, **options, **fix)
    result = evenhop.repair(graph, queue.score, **options)
    repair, page = result.to_dict()["repair"], result._repr_html_()
    assert {(each["gained"], each["lost"]) for each in repair["changes"]} == {(None, None)}
    assert {each["accuracy"] for each in repair["frontier"]} == {None}
    assert result.gap("degree.parity_mean")["value"] < result.before.gap("degree.parity_mean")["value"] / 2
    assert "not known whether any decision got worse" in page and "Caught" not in page
    assert evenhop.audit(graph, queue.score, threshold=0.5).to_dict()["trials"]["untried"] == "labels_in_doubt"


def test_a_repairs_audits_share_the_weights_of_the_model_before_it(queue):
    graph, is_test = queue.labelled(queue.chances(0.2)), queue.graph.split == TEST
    result = evenhop.repair(graph, queue.score, threshold=0.5, axis="degree_quantiles")
    record, alone = result.to_dict(), evenhop.audit(graph, queue.score, threshold=0.5, no_trials=True).to_dict()
    repair = record["repair"]
    assert all(each["labelling"] == alone["labelling"] for each in (record, repair["before"], repair["comparison"]))
    assert str(result).count("Labels follow the model: 100% of the flagged") == 1

    net = sum(each["gained"] - each["lost"] for each in repair["changes"])
    assert net == pytest.approx((result.accuracy - result.before.accuracy) * is_test.sum(), abs=4)
    assert repair["frontier"][0]["accuracy"] == pytest.approx(result.before.accuracy)
    assert "As rough estimates from the weighted labels" in result._repr_html_()


def skewed_and_its_trial(nodes, **deciding):
    drawn = Blocks(shares=(0.7, 0.3), nodes=nodes, signal=1.2).draw(np.random.default_rng(3))
    score = expit(logit(drawn.posterior[:, 1]) - 3 * drawn.is_member)
    is_labelled = (score >= 0.5) | (np.random.default_rng(4).random(nodes) < 0.15)

    def trial(graph):
        findings = evenhop.audit(graph, score, **deciding).findings
        return next(each for each in findings if each["axis"] == "attribute:group")["trials"][0]

    return drawn.graph, is_labelled, trial


@pytest.mark.parametrize("deciding", [{"threshold": 0.5}, {"top_k": 2000}])
def test_a_thinned_trial_on_weighted_labels_finds_what_all_the_labels_show(deciding, monkeypatch):
    graph, is_labelled, trial = skewed_and_its_trial(20_000, **deciding)
    graph = replace(graph, features=None)
    whole = trial(graph)
    monkeypatch.setattr(sample, "_USUAL", dict.fromkeys(sample._USUAL, 2500))
    monkeypatch.setattr(sample, "_ENOUGH_OF_A_KIND", 1)
    thinned = trial(graph.with_labels_of(is_labelled))
    assert thinned["helps"] and thinned["group"]["low"] < whole["group"]["value"] < thinned["group"]["high"]
    for key in ("missed", "false_alarms"):
        assert thinned[key]["after"] == pytest.approx(whole[key]["after"], abs=0.04 if key == "missed" else 0.012)


def test_a_gain_among_light_labels_is_unsure_while_heavy_nodes_changed_unseen():
    sizes, was = np.repeat([1.0, 50.0], [200, 40]), np.arange(240) < 40
    everyone, unjudged = np.ones(400, bool), np.arange(240, 400)

    def z(changed):
        outcomes = Outcomes(np.arange(240), was, was, was, sizes, unjudged[:changed], np.ones(changed))
        shares = outcomes.shares(was, np.zeros(240, bool), np.ones(240), everyone)
        return shares.fall / np.sqrt(shares.variance)

    assert z(0) > 4 and z(60) < 1


def test_the_log_odds_at_a_cut_have_the_error_that_they_state_with_weights():
    random, errors = np.random.default_rng(0), []
    for _ in range(200):
        margins = random.normal(-2, 2, 12_000)
        is_positive = random.random(12_000) < expit(0.7 * margins - 1)
        sizes = np.where(margins < 0, 3.0, 1.0) * np.where(is_positive, 1, 4)
        kept = random.random(12_000) < 1 / sizes
        found, error = log_odds_at_cut(margins[kept], is_positive[kept], sizes[kept])
        errors.append((found + 1) / error)
    assert abs(np.mean(errors)) < 0.3 and 0.7 < np.std(errors) < 1.2
