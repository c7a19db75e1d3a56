"""Labels that follow the model, and sample weights. The oracles are all the labels, scikit-learn and Fairlearn."""

import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from fairlearn import metrics as fairlearn
from review_queue import Queue
from scipy import stats
from sklearn import metrics as sklearn

import evenhop
from evenhop.graph import NO_SPLIT, TEST, TRAIN, Categories, Predictions
from evenhop.measures.measure import RECALL, Rates
from evenhop.measures.settings import AuditSettings
from evenhop.measures.weights import counts_to_test, rates_in
from evenhop.reduce import hold, weighing_among
from evenhop.reduce.audited import select_classified
from evenhop.reduce.classifier_cells import ClassifierCells
from evenhop.stats.chance import independence_test
from evenhop.stats.estimates import Estimates
from evenhop.stats.intervals import rate_limits
from evenhop.support.errors import InputError
from evenhop.support.warning import InputWarning

QUEUE = Queue.draw(0)
TRUE_RECALL = QUEUE.is_flagged[QUEUE.truth == 1].mean()
GATES = {"fail_below": "recall=0.9", "fail_above": "degree.recall=0.1"}
ORACLES = {
    "accuracy": sklearn.accuracy_score,
    "recall": sklearn.recall_score,
    "precision": sklearn.precision_score,
    "false_positive_rate": fairlearn.false_positive_rate,
    "selection_rate": fairlearn.selection_rate,
}


def audited(graph, scores=QUEUE.scores, **options):
    return evenhop.audit(graph, scores, no_trials=True, **options).to_dict()


def holds(figure, true):
    return figure["low"] - 1e-9 <= true <= figure["high"] + 1e-9


def decided(queue):
    return Predictions(Categories(queue.is_flagged.astype(np.int32), ("0", "1")), queue.scores)


def cells_of(graph, queue):
    return ClassifierCells(select_classified(hold(graph, AuditSettings()).model(decided(queue)), None, None))


def test_a_review_queue_is_reweighted_and_fails_its_gates():
    graph = QUEUE.labelled(QUEUE.chances(0.05))
    is_labelled = graph.labels.codes >= 0
    assert sklearn.recall_score(QUEUE.truth[is_labelled], QUEUE.is_flagged[is_labelled]) > 0.96
    audit = audited(graph, **GATES)
    assert audit["labelling"]["design"] == "reweighted"
    assert audit["labelling"]["labelled_share"] == {"0": pytest.approx(is_labelled[~QUEUE.is_flagged].mean()), "1": 1}
    assert holds(audit["overall"]["recall"], TRUE_RECALL) and audit["overall"]["recall"]["high"] < 0.85
    assert audit["overall"]["selection_rate"]["value"] == pytest.approx(QUEUE.is_flagged.mean())
    assert [gate["passed"] for gate in audit["gates"]] == [False, False]
    assert audit["verdict"].startswith("Labels follow the model") and "assuming" in audit["verdict"][:200]


def test_weighted_figures_are_fairlearns_and_scikit_learns():
    weights = np.random.default_rng(1).lognormal(0, 1, QUEUE.graph.nodes) / 1000
    audit = audited(replace(QUEUE.graph, sample_weights=weights))
    frame = fairlearn.MetricFrame(
        metrics=ORACLES,
        y_true=QUEUE.truth,
        y_pred=QUEUE.is_flagged * 1,
        sensitive_features=QUEUE.graph.attributes["region"].texts(),
        sample_params={name: {"sample_weight": weights} for name in ORACLES},
    )
    axis = audit["axes"]["attribute:region"]
    for name in ORACLES:
        assert audit["overall"][name]["value"] == pytest.approx(frame.overall[name])
        assert [group["measures"][name]["value"] for group in axis["groups"]] == pytest.approx(
            list(frame.by_group[name])
        )
        assert axis["gaps"][name]["value"] == pytest.approx(frame.difference()[name])
    coarse = QUEUE.scores.round(1)
    area = sklearn.roc_auc_score(QUEUE.truth, coarse[:, 1], sample_weight=weights)
    assert audited(replace(QUEUE.graph, sample_weights=weights), coarse)["overall"]["auc"]["value"] == pytest.approx(
        area
    )
    assert audit["labelling"]["effective_labels"] == pytest.approx(weights.sum() ** 2 / np.square(weights).sum())


def test_many_classes_are_weighted_as_scikit_learn_does():
    random = np.random.default_rng(2)
    truth = random.integers(4, size=QUEUE.graph.nodes)
    scores = random.normal(size=(len(truth), 4)) + 1.5 * np.eye(4)[truth]
    predicted = scores.argmax(axis=1)
    graph = replace(QUEUE.graph, labels=Categories(truth.astype(np.int32), tuple("abcd")))
    chances = np.array([0.9, 0.05, 0.05, 0.2])[predicted]
    weighted = Queue(graph, QUEUE.score).labelled(chances, weighted=True)
    rows = weighted.labels.codes >= 0
    expected = sklearn.balanced_accuracy_score(truth[rows], predicted[rows], sample_weight=1 / chances[rows])
    assert audited(weighted, scores)["overall"]["balanced_accuracy"]["value"] == pytest.approx(expected)
    estimated = audited(replace(weighted, sample_weights=None), scores)
    assert estimated["labelling"]["design"] == "reweighted"
    for group in estimated["axes"]["degree"]["groups"]:
        assert [each["recall"] for each in group["classes"]] == pytest.approx([0.7] * 4, abs=0.2)


@pytest.mark.parametrize("share", [1, 0.3])
def test_equal_weights_change_nothing(share):
    graph = QUEUE.labelled(np.full(QUEUE.graph.nodes, share))
    plain, weighted = audited(graph), audited(replace(graph, sample_weights=np.full(graph.nodes, 2.5)))
    assert plain.pop("labelling")["design"] == ("all" if share == 1 else "random")
    assert weighted.pop("labelling")["design"] == "weighted"
    assert plain.pop("provenance") != weighted.pop("provenance")
    assert plain == weighted


def test_random_labels_are_taken_as_random():
    everyone, shares = np.ones(QUEUE.graph.nodes, bool), np.repeat([0.003, 0.03, 0.3, 0.9], 25)
    graphs = (QUEUE.labelled(everyone * share, seed) for seed, share in enumerate(shares))
    designs = [weighing_among(graph, decided(QUEUE), everyone, AuditSettings()).design for graph in graphs]
    assert designs.count("random") >= 98


def test_only_the_test_nodes_count():
    is_test = np.arange(QUEUE.graph.nodes) % 2 == 0
    graph = QUEUE.labelled(np.where(is_test, 1, QUEUE.chances(0)))
    audit = audited(replace(graph, split=np.where(is_test, TEST, TRAIN)))
    assert audit["labelling"]["design"] == "all" and not audit["warnings"]


def test_a_split_of_only_the_reviewed_nodes_gets_a_warning():
    graph = QUEUE.labelled(QUEUE.chances(0.05))
    with pytest.warns(InputWarning, match="recall is flattered"):
        audited(replace(graph, split=np.where(graph.labels.codes >= 0, TEST, NO_SPLIT)))


def test_labels_that_follow_the_decisions_in_one_small_group_are_noticed():
    is_low = QUEUE.graph.degree() == 0
    graph = QUEUE.labelled(np.where(is_low, QUEUE.chances(0.1), 0.5))
    assert audited(graph)["labelling"]["design"] == "reweighted"


@pytest.mark.parametrize(
    "chances",
    [QUEUE.chances(0.01), 0.01 + 0.9 * QUEUE.score, QUEUE.chances(np.where(QUEUE.graph.degree() <= 2, 0.02, 0.2))],
    ids=["by decision", "by score", "by group"],
)
def test_intervals_hold_the_true_recall(chances):
    tables = (cells_of(QUEUE.labelled(chances, seed), QUEUE).overall() for seed in range(100))
    recalls = [Estimates(table, np.random.default_rng(0)).rate(RECALL, 0) for table in tables]
    assert sum(each.low <= TRUE_RECALL <= each.high for each in recalls) >= 92
    assert np.median([each.value for each in recalls]) == pytest.approx(TRUE_RECALL, abs=0.04)


def test_labels_that_follow_the_score_in_one_region_alone_are_reweighted_there():
    queue = Queue.draw(5, rate=0.2, recalls=(0.6, 0.6), false_alarms=0.05)
    region = queue.graph.attributes["region"].codes
    chances = np.where(region == 0, 0.03 + 0.9 * queue.score, 0.25)
    tables = (cells_of(queue.labelled(chances, seed), queue).table("attribute:region") for seed in range(10))
    recalls = np.mean([rates_in(table, RECALL, 1).values[:2, 1] for table in tables], axis=0)
    true = [queue.is_flagged[(queue.truth == 1) & (region == code)].mean() for code in (0, 1)]
    assert recalls == pytest.approx(true, abs=0.025)


def test_a_weighted_interval_is_that_of_two_poisson_counts():
    """300 caught, and 4 misses that each stand for 50."""
    rates = Rates(*np.array([300.0, 500, 304, 1]).reshape(4, 1, 1), units=np.array([1.0, 50]).reshape(2, 1, 1))
    of_labels = np.array(stats.binomtest(300, 304).proportion_ci(method="wilsoncc"))
    assert np.ravel(rate_limits(rates)) == pytest.approx(of_labels / (of_labels + 50 * (1 - of_labels)), abs=2e-3)


def test_no_miss_among_few_labels_is_no_perfect_recall():
    graph = QUEUE.labelled(QUEUE.chances(0.005 * (QUEUE.truth == 0)))
    audit = audited(graph, **GATES)
    assert audit["overall"]["recall"]["value"] == 1 and holds(audit["overall"]["recall"], TRUE_RECALL)
    assert not any(gate["passed"] for gate in audit["gates"])


def test_a_model_that_ignores_the_groups_is_not_blamed_for_uneven_labelling():
    queue, random, p_values = Queue.draw(1, recalls=(0.7, 0.7)), np.random.default_rng(0), []
    for seed in range(60):
        graph = queue.labelled(queue.chances(np.where(queue.graph.degree() <= 2, 0.03, 0.3)), seed)
        table = cells_of(graph, queue).table("degree")
        by_label = (each[table.large].swapaxes(0, 1)[:-1] for each in (counts_to_test(table), table.counts()))
        p_values.append([independence_test(each, 1000, random).p_value() for each in by_label])
    weighted, counted = (np.array(p_values) < 0.05).mean(axis=0)
    assert weighted <= 0.1 < 0.9 <= counted


@pytest.mark.parametrize(
    ("chances", "doubt", "has_precision"),
    [
        (QUEUE.chances(0), "few_labels", True),
        (QUEUE.chances(0.0005), "few_labels", True),
        (QUEUE.chances(0.3 * QUEUE.truth), "only_positives", True),
        (0.6 * QUEUE.truth, "only_positives", False),
        (1.0 * (QUEUE.score > 0.2), "unlabelled_scores", True),
        (np.where(QUEUE.graph.degree() > 2, QUEUE.chances(0.1), QUEUE.score > 0.2), "unlabelled_scores", True),
        (1.0 * (QUEUE.score > 0.7), "few_labels", False),
        (0.5 * ~QUEUE.is_flagged, "few_labels", False),
        (QUEUE.chances(0.1 * (QUEUE.graph.degree() > 2)), "unlabelled_group", True),
    ],
)
def test_labels_that_stand_for_too_little_give_no_recall(chances, doubt, has_precision, tmp_path):
    result = evenhop.audit(QUEUE.labelled(chances), QUEUE.scores, out=tmp_path / "audit", **GATES)
    audit = evenhop.load_audit(tmp_path / "audit").to_dict()
    assert (audit["labelling"]["design"], audit["labelling"]["doubt"]) == ("unknown", doubt)
    groups = [group for axis in (*audit["axes"].values(), *audit["intersections"]) for group in axis["groups"]]
    for figures in (audit["overall"], *(group["measures"] for group in groups)):
        assert [figures[name] for name in ("recall", "false_positive_rate", "accuracy", "auc")] == [None] * 4
    assert not any(each["recall"] for group in groups for each in group["classes"])
    precision = sklearn.precision_score(QUEUE.truth, QUEUE.is_flagged)
    assert (audit["overall"]["precision"] or {}).get("value") == (pytest.approx(precision) if has_precision else None)
    bounds = audit["labelling"]["bounds"]
    assert holds(bounds["recall"], TRUE_RECALL) and holds(bounds["precision"], precision)
    assert [gate["reason"] for gate in audit["gates"]] == ["labels_not_random"] * 2
    assert "clear" not in {audit["status"], *(axis["status"] for axis in audit["axes"].values())}
    assert "cannot be known" in result.verdict and "evenhop sample" in result.verdict


def test_weights_that_do_not_undo_the_labelling_pass_no_gate():
    graph = QUEUE.labelled(QUEUE.chances(0.05), weighted=True)
    assert audited(graph)["labelling"]["doubt"] is None
    audit = audited(replace(graph, sample_weights=1 / graph.sample_weights), **GATES)
    assert audit["labelling"]["doubt"] == "weights_do_not_fit" and audit["verdict"].startswith("These figures may be")
    assert not any(gate["passed"] for gate in audit["gates"]) and audit["status"] != "clear"


def test_a_table_that_is_itself_a_sample_has_weighted_selection_rates():
    is_kept = np.random.default_rng(0).random(QUEUE.graph.nodes) < QUEUE.chances(0.1)
    graph = replace(QUEUE.graph, split=np.where(is_kept, TEST, TRAIN), sample_weights=1 / QUEUE.chances(0.1))
    graph = graph.with_labels_of(np.arange(graph.nodes) % 20 > 0)
    assert holds(audited(graph)["overall"]["selection_rate"], QUEUE.is_flagged.mean())


@pytest.mark.parametrize(
    ("value", "said"),
    [
        (-1, "negative for 3"),
        (0, "zero for 3"),
        (np.nan, "missing for 3"),
        (np.inf, "infinite for 3"),
        (1e9, "a few nodes"),
    ],
)
def test_bad_weights_are_refused(value, said):
    weights = np.append([value] * 3, np.arange(3, QUEUE.graph.nodes) % 3 + 1.0)
    with pytest.raises(InputError, match=f"'w'.*{said}.*stands for"):
        audited(replace(QUEUE.graph, sample_weights=weights, sample_weight_column="w"))


def test_the_rare_class_is_positive_though_it_has_most_labels():
    graph = QUEUE.labelled(QUEUE.chances(0.005))
    graph = replace(graph, labels=Categories(graph.labels.codes, ("honest", "scam")))
    assert graph.labels.sizes().argmax() == 1
    assert audited(graph, np.array(graph.classes)[QUEUE.is_flagged * 1])["positive"] == "scam"


def test_a_comparison_weighs_labels_that_followed_the_old_model():
    """The new model flags only what the old one did. Counted plainly, its recall would fall by 30 points."""
    new = QUEUE.score * np.where(QUEUE.score < 0.72, 0.5, 1)
    fall = (new >= 0.5)[QUEUE.truth == 1].mean() - TRUE_RECALL
    compare = partial(evenhop.compare, predictions=np.column_stack([1 - new, new]), against=QUEUE.scores)
    found = compare(QUEUE.labelled(QUEUE.chances(0.2))).to_dict()
    assert found["labelling"]["design"] == "reweighted" and found["verdict"].startswith("Labels follow")
    assert holds(found["differences"]["recall"], fall) and not holds(found["differences"]["recall"], fall / TRUE_RECALL)
    blind = compare(QUEUE.labelled(QUEUE.chances(0)), fail_if_worse="each_group.recall=0.9").to_dict()
    assert blind["differences"]["recall"] is None and blind["gates"][0]["reason"] == "labels_not_random"


def test_a_new_model_has_no_precision_where_it_flags_the_unlabelled():
    new = np.sqrt(QUEUE.score)
    found = evenhop.compare(QUEUE.labelled(QUEUE.chances(0)), np.column_stack([1 - new, new]), against=QUEUE.scores)
    assert found.differences["precision"] is None and found.differences["selection_rate"]["value"] > 0


def test_stored_weighted_audits_keep_their_figures(tmp_path):
    graphs = [QUEUE.labelled(QUEUE.chances(0.1), seed) for seed in (1, 2)]
    old, new = (
        evenhop.audit(each, QUEUE.scores, no_trials=True, out=tmp_path / str(n)) for n, each in enumerate(graphs)
    )
    change = evenhop.compare(audits=[tmp_path / "0", tmp_path / "1"]).differences["recall"]
    assert [change["before"], change["after"]] == [each.to_dict()["overall"]["recall"]["value"] for each in (old, new)]
    assert holds(change, 0)
    document = old.to_dict()
    document["overall"]["recall"] |= {"value": 0.99, "high": 1}
    (tmp_path / "0" / "audit.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=r"overall\.recall"):
        evenhop.load_audit(tmp_path / "0")


def test_the_cause_is_found_with_weights():
    """Scores are too low where there are few neighbours, and tell the classes apart as well as elsewhere."""
    queue = Queue.draw(3, 40_000, rate=0.3, recalls=(0.8, 0.8), false_alarms=0.08)
    odds = queue.score / (1 - queue.score) * np.where(queue.graph.degree() <= 2, 0.15, 1)
    skewed = Queue(queue.graph, odds / (1 + odds))
    finding = audited(skewed.labelled(skewed.chances(0.1)), skewed.scores)["findings"][0]
    assert (finding["axis"][:6], finding["contrast"]["measure"], finding["cause"]) == (
        "degree",
        "recall",
        "miscalibrated",
    )


def test_an_undecided_verdict_prints_a_sample_that_runs(cli):
    queue = Queue.draw(4, 4000, recalls=(0.7, 0.7))
    evenhop.export(queue.labelled(queue.chances(0.1)), out="graph")
    np.savetxt(
        "risk.csv", np.column_stack([queue.graph.ids, queue.score]), ["%d", "%f"], ",", header="id,score", comments=""
    )
    ran = cli("audit graph --predictions risk.csv --threshold 0.5 --out audit")
    audit = evenhop.load_audit("audit").to_dict()
    assert audit["status"] == "undecided" and audit["labelling"]["command"] in ran.out
    assert cli(audit["labelling"]["command"].removeprefix("evenhop ")).status == 0
