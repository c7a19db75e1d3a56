"""What a monitor finds, and what it leaves alone. benchmarks/monitoring.py has the rates, over many more runs."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from damage import shown
from monthly import BASELINE, FAILED, FLAGS, growing, labelled_by_flags, monthly, rows_of, with_late_labels
from sklearn.metrics import precision_score, recall_score, roc_auc_score
from task_samples import numbers

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TIMED = {"time_column": "time", "as_of": "at"}


def watch(nodes, **flags):
    return evenhop.monitor(nodes=nodes, **FLAGS | flags)


def of_group(monitor, period, axis, group):
    return next(
        each["measures"] for each in monitor.periods[period]["groups"] if (each["axis"], each["group"]) == (axis, group)
    )


def alerted(monitor, measure="recall", group=FAILED):
    return [each["period"] for each in monitor.alerts if (each["measure"], each["group"]) == (measure, group)]


def statuses(monitor):
    return [period["status"] for period in monitor.periods[BASELINE:]]


@cache
def steady():
    return monthly(3, periods=10)


def test_each_periods_figures_are_scikit_learns():
    monitor, table = watch(steady()), pd.DataFrame(steady())
    for month, rows in table[table.region == "west"].groupby("month"):
        found, is_flagged = of_group(monitor, month - 1, "attribute:region", "west"), rows.score >= 0.5
        assert found["recall"]["value"] == pytest.approx(recall_score(rows.label, is_flagged))
        assert found["precision"]["value"] == pytest.approx(precision_score(rows.label, is_flagged))
        assert found["auc"]["value"] == pytest.approx(roc_auc_score(rows.label, rows.score))
        assert found["selection_rate"]["value"] == pytest.approx(is_flagged.mean())
        assert found["share"]["value"] == pytest.approx(len(rows) / (table.month == month).sum())
        baseline = np.sort(table.score[table.month <= BASELINE])
        assert found["score"]["value"] == pytest.approx(
            baseline.searchsorted(rows.score).mean() / len(baseline), abs=0.005
        )


def test_a_known_gap_is_listed_and_raises_nothing():
    monitor = watch(steady(), fail_if_worse=["each_group.recall=0.05", "degree.recall=0.05", "recall=0.05"])
    known = monitor.to_dict()["known"][0]
    assert (monitor.status, monitor.alerts, monitor.passed) == ("steady", [], True)
    assert (known["axis"], known["group"]) == ("degree", FAILED) and known["best"] - known["worst"] > 0.15


def test_a_sudden_fall_alerts_until_it_is_over():
    nodes = monthly(4, periods=14, fall=lambda after: 0.25 * (2 <= after <= 5))
    gates = ["each_group.recall=0.1", "degree_quantiles.worst_recall=0.1", "each_group.recall=0.4", "precision=0.1"]
    during, after = (watch(rows_of(nodes, nodes["month"] <= last), fail_if_worse=gates) for last in (10, 14))
    first = during.alerts[0]
    assert (first["period"], first["since"], first["axis"], first["group"]) == ("9", "8", "degree", FAILED)
    assert first["low"] < -0.25 < first["high"] and first["value"] == pytest.approx(first["after"] - first["before"])
    assert [gate["passed"] for gate in during.to_dict()["gates"]] == [False, False, True, True]
    assert during.verdict.startswith("Changed since period 8. For nodes with at most 2 neighbours, the recall fell")
    assert alerted(after) == ["9", "10", "11"] and (after.status, after.passed) == ("steady", True)


def test_an_alert_keeps_its_figures_when_its_group_is_gone():
    nodes = monthly(3, periods=42, positives=40, fall=lambda _: 0.55)
    monitor = watch(rows_of(nodes, (nodes["degree"] > 2) | (nodes["month"] <= 8)))
    last = [each for each in monitor.alerts if (each["group"], each["measure"]) == (FAILED, "recall")][-1]
    assert last["period"] == "42" and last["after"] == pytest.approx(0.15, abs=0.1)


def test_a_slow_decay_is_found_though_no_step_shows():
    nodes = monthly(3, periods=12, fall=lambda after: 0.03 * after)
    assert alerted(watch(nodes))[-1] == "12"


def test_a_collapse_needs_one_period_and_a_large_fall_is_no_all_clear():
    collapse, large = (watch(monthly(3, periods=7, fall=lambda _, size=size: size)) for size in (0.6, 0.16))
    assert alerted(collapse) == ["7"]
    assert (large.alerts, large.status, large.to_dict()["suspect"]["group"]) == ([], "undecided", FAILED)


def test_a_gate_sees_changes_under_the_tolerance():
    nodes = monthly(3, periods=9, positives=6000, base_rate=0.5, fall=lambda _: 0.03)
    assert not alerted(watch(nodes)) and not watch(nodes, fail_if_worse="each_group.recall=0.01").passed


def test_a_known_gap_alerts_when_only_the_others_get_better():
    nodes = monthly(3, periods=10, positives=1000, base_rate=0.5)
    is_helped = (nodes["month"] > BASELINE) & (nodes["degree"] > 2) & (nodes["label"] == 1)
    monitor = watch(
        nodes | {"score": np.where(is_helped, 0.9, nodes["score"])},
        fail_if_worse=["degree.recall=0.05", "each_group.recall=0.05"],
    )
    (grown,) = [
        each for each in monitor.alerts if each["against"] and (each["axis"], each["period"]) == ("degree", "10")
    ]
    assert grown["group"] == FAILED and grown["value"] == pytest.approx(0.12, abs=0.03)
    assert [gate["passed"] for gate in monitor.to_dict()["gates"]] == [False, True]


@pytest.mark.parametrize("noise", [{"ring": 10}, {"shock": 0.3}], ids=str)
def test_periods_that_vary_beyond_sampling_raise_few_alerts(noise):
    monitors = [watch(monthly(seed, periods=14, positives=100, **noise)) for seed in range(8)]
    assert sum(bool(each.alerts) for each in monitors) <= 1
    assert np.median([each.to_dict()["measures"]["recall"]["variation"] for each in monitors]) > 1.5


def test_a_new_mix_of_nodes_is_a_shift_and_fraud_that_moves_is_an_alert():
    nodes, random = monthly(3, periods=9, positives=600, recall=0.4), np.random.default_rng(0)
    is_later_and_linked = (nodes["month"] > BASELINE) & (nodes["degree"] > 2) & (random.random(len(nodes["id"])) < 0.7)
    mixed = watch(rows_of(nodes, ~is_later_and_linked), fail_if_worse="recall=0.05")
    shift = next(each for each in mixed.to_dict()["shifts"] if (each["measure"], each["axis"]) == ("recall", None))
    assert mixed.alerts == [] and not mixed.passed and "The mix of nodes has changed" in mixed.verdict
    assert shift["from_mix"] == pytest.approx(shift["value"], abs=0.02) and shift["value"] < -0.1

    table = pd.DataFrame(rows_of(nodes, ~is_later_and_linked)).query("label == 1").eval("hit = score >= 0.5")
    table["group"] = table.degree.clip(2, 3)
    before, after = table[table.month <= BASELINE], table[table.month == 9]
    of_shares = after.group.map(before.groupby("group").hit.mean()).mean() - before.hit.mean()
    parts = mixed.periods[-1]["parts"]["degree"]
    assert parts["shares"] == pytest.approx(of_shares, abs=0.002)
    assert parts["shares"] + parts["rates"] == pytest.approx(after.hit.mean() - before.hit.mean())

    assert alerted(watch(rows_of(nodes, ~(is_later_and_linked & (nodes["label"] == 1)))), group=None)


def test_a_broken_score_is_found_without_any_label():
    nodes = steady()
    is_broken = (nodes["region"] == "west") & (nodes["month"] >= 9)
    broken, sound = (
        watch(
            nodes | {"score": np.where(is_broken, each, nodes["score"])},
            label_column="none",
            fail_if_worse="recall=0.1",
        )
        for each in (0.2, nodes["score"])
    )
    assert alerted(broken, "selection_rate", "west") == ["9", "10"] and broken.alerts[0]["group"] == "west"
    assert (sound.alerts, sound.status, sound.passed, set(statuses(sound))) == ([], "undecided", False, {"no_labels"})


def test_a_group_that_loses_its_predictions_alerts_and_fails_every_gate():
    nodes = steady()
    is_lost = (nodes["region"] == "west") & (nodes["month"] == 10)
    scores = rows_of({"id": nodes["id"], "score": nodes["score"]}, ~is_lost)
    monitor = watch(pd.DataFrame(nodes).drop(columns="score"), predictions=scores, fail_if_worse="recall=0.2")
    assert alerted(monitor, "coverage", "west") == ["10"]
    assert monitor.to_dict()["gates"][0]["reason"] == "missing_predictions"


def chargebacks(nodes):
    return nodes | {name: np.where(nodes["label"] == 1, nodes[name], np.nan) for name in ("label", "came")}


@pytest.mark.parametrize("has_times", [True, False])
@pytest.mark.parametrize("only_positives", [True, False])
def test_labels_that_are_merely_late_raise_nothing(has_times, only_positives):
    nodes = with_late_labels(monthly(3, periods=13, positives=400), 0)
    flags = ({"label_time_column": "came"} if has_times else {}) | ({"unlabelled_as": 0} if only_positives else {})
    monitor = watch(chargebacks(nodes) if only_positives else nodes, **flags, fail_if_worse="each_group.precision=0.05")
    assert (monitor.alerts, monitor.passed) == ([], True)
    assert statuses(monitor)[0] == "judged" and statuses(monitor)[-1] == "immature"
    assert "recall" not in monitor.periods[-1]["overall"] and "selection_rate" in monitor.periods[-1]["overall"]


def test_periods_are_compared_at_equal_maturity():
    nodes = with_late_labels(monthly(3, periods=12), 0)
    monitor, table = (
        watch(chargebacks(nodes), label_time_column="came", unlabelled_as=0, maturity=1),
        pd.DataFrame(nodes),
    )
    in_time = table[(table.label == 1) & (table.came <= table.month + 1)]
    expected = (in_time.score >= 0.5).groupby(in_time.month).mean()
    assert [each["overall"]["recall"]["value"] for each in monitor.periods[:-1]] == pytest.approx(
        expected[:11].tolist()
    )
    assert statuses(monitor) == ["judged"] * 5 + ["immature"]
    assert watch(nodes, label_time_column="came").to_dict()["maturity"] == 2


@pytest.mark.parametrize("came", [np.nan, 1e14])
def test_label_times_that_say_nothing_judge_no_label(came):
    monitor = watch(steady() | {"came": came + steady()["month"]}, label_time_column="came")
    assert (monitor.status, set(statuses(monitor))) == ("undecided", {"immature"})


def test_a_decay_is_found_through_late_labels():
    monitor = watch(with_late_labels(monthly(3, periods=12, fall=lambda _: 0.25), 0), label_time_column="came")
    assert alerted(monitor)[-1] == "10" and "has been judged up to period 10" in monitor.verdict


def test_labels_that_stop_coming_end_in_a_failed_gate():
    nodes = monthly(3, periods=15, positives=50)
    nodes["label"] = np.where(nodes["month"] <= 8, nodes["label"], np.nan)
    recent, stale = (watch(rows_of(nodes, nodes["month"] <= last), fail_if_worse="recall=0.1") for last in (10, 15))
    assert recent.passed and not stale.passed and stale.to_dict()["doubt"] == "stale"


@pytest.mark.parametrize("flags", [{"sample_weight_column": "weight"}, {"maturity": 0}], ids=["weighted", "reweighted"])
def test_labels_that_follow_the_flags_count_as_in_an_audit(flags):
    nodes = labelled_by_flags(
        monthly(3, periods=9, positives=400), 0, lambda month: np.where(month > BASELINE, 0.5, 0.1)
    )
    monitor = watch(nodes, **flags)
    assert monitor.alerts == []
    own = {name: FLAGS[name] for name in ("sensitive", "threshold", "positive")} | flags
    own.pop("maturity", None)
    for month in (2, 9):
        audit = evenhop.audit(nodes=rows_of(nodes, nodes["month"] == month), **own, no_trials=True).to_dict()
        period = monitor.periods[month - 1]
        assert period["design"] == audit["labelling"]["design"] != "random"
        for name in ("recall", "precision", "auc", "selection_rate"):
            assert period["overall"][name]["value"] == pytest.approx(audit["overall"][name]["value"], abs=0.005)


def test_with_labels_on_the_flagged_alone_only_precision_is_judged():
    nodes = steady()
    nodes = nodes | {"label": np.where((nodes["month"] > 8) & (nodes["id"] % 2 == 0), 0, nodes["label"])}
    monitor = watch(labelled_by_flags(nodes, 0, lambda month: 0 * month), fail_if_worse="recall=0.5")
    assert alerted(monitor, "precision", None) == ["9", "10"] and set(statuses(monitor)) == {"labels_in_doubt"}
    assert not monitor.passed and not any("recall" in period["overall"] for period in monitor.periods)


def test_each_node_is_seen_as_of_its_own_time():
    nodes, edges = growing(0, periods=7, first=400)
    monitor = watch(nodes, edges=edges, **TIMED, cuts=[0, 2])
    is_low = np.bincount(edges["source"], minlength=len(nodes["id"])) < 2
    sizes = [next(each["nodes"] for each in period["groups"] if each["axis"] == "degree") for period in monitor.periods]
    assert sizes == np.bincount(nodes["month"], is_low)[1:].tolist()

    by_default = watch(
        nodes | {"month": 86_400 * (nodes["at"] + 20_000)},
        edges=edges | {"time": 86_400 * (edges["time"] + 20_000)},
        time_column="time",
        every="day",
        cuts=[0, 2],
    )
    assert [period["groups"][0]["nodes"] for period in by_default.periods] == sizes
    with pytest.raises(evenhop.InputError, match="'time' looks like times"):
        watch(nodes, edges=edges)


@pytest.mark.parametrize("seed", range(6))
def test_adding_a_period_changes_no_earlier_alert(seed):
    """Edges also join nodes that are scored later, or things. Labels come late, and follow the flags."""
    random = np.random.default_rng(seed)
    nodes, edges = growing(seed, periods=11, first=500, fall=lambda after: 4 * (after % 4 > 0))
    more = random.integers(len(nodes["id"]), size=(2, 4000))
    more = {"source": more[0], "target": more[1], "time": random.uniform(0, 12, 4000)}
    edges, flags = {name: np.append(edges[name], more[name]) for name in edges}, {"baseline": 4} | TIMED
    if seed % 2:
        edges, flags["bipartite"] = edges | {"target": edges["target"] % 900}, True
    if seed % 3 == 1:
        flags["label_time_column"] = "came"
    elif seed % 3 == 2:
        nodes = labelled_by_flags(nodes, seed, lambda month: 0.6)

    def as_of(last):
        """The later nodes are in the table, and nothing is known of them."""
        is_later = nodes["month"] > last
        known = with_late_labels(nodes, seed, last, keeps_later=True) if "label_time_column" in flags else nodes
        known = known | {name: np.where(is_later, np.nan, known[name]) for name in ("label", "month", "at")}
        known["split"] = np.where(is_later, "train", nodes["split"])
        return watch(known, edges=rows_of(edges, edges["time"] < last + 1), **flags).to_dict()

    earlier = as_of(5)
    for last in (7, 8, 11):
        later = as_of(last)
        judged = {name: int(about["judged_in"] or 0) for name, about in earlier["measures"].items()}
        for kind in ("alerts", "shifts"):
            assert [each for each in later[kind] if int(each["period"]) <= judged[each["measure"]]] == earlier[kind]
        settled = [period for period in earlier["periods"] if period["status"] != "immature"]
        assert len(settled) < 4 or later["periods"][: len(settled)] == settled
        earlier = later
    assert earlier["alerts"]


def test_a_regressor_that_decays_for_one_group():
    given = numbers(nodes=6000)
    month = np.arange(6000) % 8 + 1
    table = given["nodes"].assign(month=month).merge(given["predictions"], on="id")
    table["prediction"] += 3 * table.label.std() * ((table.month >= 7) & (table.region == table.region[0]))
    flags = {"task": "number", "period_column": "month", "baseline": 6, "sensitive": "region"}
    monitor = evenhop.monitor(nodes=table, edges=given["edges"], **flags, fail_if_worse="region.mae=0.01")
    errors = (table.prediction - table.label).abs()
    assert monitor.periods[0]["overall"]["mae"]["value"] == pytest.approx(errors[table.month == 1].mean())
    assert alerted(monitor, "mae", table.region[0])[-1] == "8" and not monitor.passed


def test_one_of_many_classes_that_is_no_longer_found():
    random = np.random.default_rng(0)
    label, month = random.choice(list("abcd"), 16_000, p=[0.5, 0.3, 0.18, 0.02]), np.arange(16_000) % 8
    is_wrong = random.random(16_000) < np.where((label == "d") & (month >= 6), 0.8, 0.1)
    nodes = {"label": label, "prediction": np.where(is_wrong, "a", label), "month": month, "degree": month * 0 + 3}
    assert alerted(evenhop.monitor(nodes=nodes, period_column="month", baseline=6), "recall:d", None)[-1] == "7"


def test_the_page_has_a_chart_for_each_group_that_alerted_and_hides_small_groups():
    nodes = monthly(3, periods=9, fall=lambda _: 0.3)
    nodes["region"] = np.where(nodes["id"] % 9000 == 0, "Ada L", np.char.add("<b>", nodes["region"]))
    monitor = watch(rows_of(nodes, nodes["month"] != 3))
    charts = next(section.blocks for section in monitor._page().sections if section.title == "Over time")
    charts = [each for each in charts if hasattr(each, "rows")]
    captions = [chart.caption.lower() for chart in charts]
    assert all(
        any(caption.startswith(each["text"][4:].split(", the")[0].lower()) for caption in captions)
        for each in monitor.alerts
    )
    assert charts[0].rows[2] == {"period": "3", "state": "baseline", "status": "missing"} | dict.fromkeys(
        ("value", "cases", "usual_low", "usual_high")
    )
    assert "Ada" not in json.dumps(monitor.to_dict()) and "<b>" not in shown(monitor)[0]


def test_a_stored_monitor_opens_whole():
    document = json.loads((Path(__file__).parents[1] / "stored" / "monitor.json").read_text(encoding="utf-8"))
    monitor = evenhop.Monitor(document)
    assert monitor.to_dict() == document and monitor.alerts == document["alerts"] != []
    assert not monitor.passed and monitor.verdict in " ".join(str(monitor).split())
