"""A gate stops a broken model and passes a good one, and passes only on evidence."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import words
from scipy import stats
from sklearn import metrics

import evenhop
from evenhop.report.page import Chart

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "stored"
BOTH_WAYS = pytest.mark.parametrize("gate_on", ["value", "interval"])


def people(nodes=6000, positives=0.3, right=0.85, seed=0):
    """A model that is as good for everyone. Degrees run from 1 to 10, so the tails are 1–2 and 9–10."""
    random = np.random.default_rng(seed)
    label = (random.random(nodes) < positives).astype(int)
    table = {"id": np.arange(nodes), "label": label, "split": "test", "degree": 1 + np.arange(nodes) % 10}
    table |= {"homophily": random.random(nodes), "region": random.choice(["north", "south"], nodes).astype(object)}
    table["prediction"] = np.where(random.random(nodes) < right, label, 1 - label)
    return pd.DataFrame(table)


def audit(nodes, kept=slice(None), **options):
    given = nodes.loc[kept, ["id", "prediction"]]
    return evenhop.audit(nodes=nodes.drop(columns="prediction"), predictions=given, sensitive="region", **options)


def compare(nodes, new, kept=slice(None), kept_before=slice(None), **options):
    after = nodes.assign(prediction=new).loc[kept, ["id", "prediction"]]
    before, table = nodes.loc[kept_before, ["id", "prediction"]], nodes.drop(columns="prediction")
    return evenhop.compare(nodes=table, predictions=after, against=before, sensitive="region", **options)


def gate(result):
    return result.to_dict()["gates"][0]


def recall(nodes):
    return metrics.recall_score(nodes.label, nodes.prediction)


def wrong_where(nodes, mask):
    return nodes.assign(prediction=np.where(mask, 1 - nodes.label, nodes.label))


# The figure itself


def test_a_gate_goes_by_the_value_and_passes_at_the_models_own_figure():
    nodes = people()
    assert audit(nodes, fail_below=f"recall={recall(nodes)}").passed
    assert not audit(nodes, fail_below=f"recall={recall(nodes) + 0.005}").passed
    assert audit(nodes, fail_below=f"recall={recall(nodes) + 0.005}", gate_on="interval").passed


def test_a_loss_of_just_the_allowance_passes():
    nodes = people(1000).assign(prediction=lambda table: np.where(table.id < 180, 1 - table.label, table.label))
    new = np.where(nodes.id < 200, 1 - nodes.label, nodes.label)
    assert compare(nodes, new, fail_if_worse="accuracy=0.02").passed
    assert not compare(nodes, new, fail_if_worse="accuracy=0.019").passed
    assert compare(nodes, new, fail_if_worse="accuracy=0.019", gate_on="interval").passed


@BOTH_WAYS
@pytest.mark.parametrize("right", [0, 1])
def test_three_nodes_are_too_few_however_they_fare(gate_on, right):
    nodes = people(3, right=right)
    assert not audit(nodes, fail_below="accuracy=0.5", gate_on=gate_on).passed
    assert not compare(nodes, nodes.prediction, fail_if_worse="accuracy=0.5", gate_on=gate_on).passed
    numbers = audit(nodes.assign(prediction=nodes.label + 0.1), task="number", fail_above="mae=1", gate_on=gate_on)
    assert gate(numbers)["reason"] == "too_few_nodes"


@BOTH_WAYS
@pytest.mark.parametrize("name", ["recall", "precision", "balanced_accuracy", "region.worst_recall"])
def test_a_handful_of_positives_is_too_few(gate_on, name):
    nodes = people().assign(label=lambda table: (table.id < 6).astype(int), prediction=lambda table: table.label)
    assert "positive" in gate(audit(nodes, fail_below=f"{name}=0.3", gate_on=gate_on))["reason"]
    for path in (name, f"each_group.{name.rpartition('.worst_')[2]}"):
        assert not compare(nodes, nodes.label, fail_if_worse=f"{path}=0.5", gate_on=gate_on).passed
    assert audit(nodes, fail_below="accuracy=0.9", gate_on=gate_on).passed


def test_a_group_without_labels_passes_no_gate_on_its_axis():
    nodes = people()
    nodes.loc[:300, "region"] = "east"
    nodes["label"] = nodes.label.where(nodes.region != "east")
    for options in ({"fail_above": "region.accuracy=0.1"}, {"fail_below": "region.worst_accuracy=0.5"}):
        assert gate(audit(nodes, **options))["reason"] == "too_few_nodes"
    assert gate(audit(nodes, task="number", fail_above="region.mae=1"))["reason"] == "too_few_nodes"


# The worst group


@pytest.mark.parametrize(
    ("axis", "is_failed", "group", "options"),
    [
        ("degree", lambda table: table.degree.between(3, 8), "3–8", {}),
        ("degree", lambda table: table.degree < 3, "≤ 2", {"cuts": [3, 6]}),
        ("region", lambda table: table.region.isna(), "missing", {}),
        ("homophily", lambda table: table.homophily.isna(), "undefined", {}),
    ],
)
def test_the_worst_group_is_of_all_the_audited_nodes(axis, is_failed, group, options):
    nodes = people()
    nodes.loc[:200, "region"], nodes.loc[300:304, "homophily"] = None, None
    broken, good = wrong_where(nodes, is_failed(nodes)), nodes.assign(prediction=nodes.label)
    found = gate(audit(broken, fail_below=f"{axis}.worst_accuracy=0.5", **options))
    assert (found["passed"], found["compared"], found["group"]) == (False, 0, group)
    assert audit(good, fail_below=f"{axis}.worst_accuracy=0.95", **options).passed
    worse = f"{axis}.worst_accuracy=0.5"
    assert gate(compare(good, broken.prediction, fail_if_worse=worse, **options))["compared"] == 1
    apart = evenhop.compare(audits=[audit(each, **options) for each in (good, broken)], fail_if_worse=worse)
    assert gate(apart)["compared"] == 1


def test_so_is_the_worst_mean():
    nodes = people()
    new = nodes.label + np.where(nodes.degree.between(3, 8), 3.0, 0.5)
    found = gate(audit(nodes.assign(prediction=new), task="number", fail_above="degree.worst_mae=1"))
    assert found["compared"] == pytest.approx(3) and "for nodes with 3–8 neighbours" in found["text"]
    old = nodes.assign(prediction=nodes.label + 0.5)
    assert gate(compare(old, new, task="number", fail_if_worse="degree.worst_mae=1"))["compared"] == pytest.approx(2.5)


def test_the_auc_between_the_tails_is_scikit_learns():
    nodes = people().drop(columns="prediction")
    nodes["score"] = np.random.default_rng(1).normal(nodes.label * np.where(nodes.degree.between(3, 8), 0.2, 2))
    middle = nodes[nodes.degree.between(3, 8)]
    found = gate(evenhop.audit(nodes=nodes, threshold=0.5, fail_below="degree.worst_auc=0.7"))
    assert found["compared"] == pytest.approx(metrics.roc_auc_score(middle.label, middle.score))


def test_small_groups_are_pooled():
    nodes = people()
    is_small = nodes.id < 120
    nodes.loc[is_small, "region"] = [f"village {place % 30}" for place in range(120)]
    half_wrong = wrong_where(nodes, nodes.id < 60)
    half_wrong.loc[~is_small, "prediction"] = nodes.prediction
    found = gate(audit(half_wrong, fail_below="region.worst_accuracy=0.7"))
    assert (found["compared"], found["group"]) == (pytest.approx(0.5), "small groups")
    assert audit(nodes, fail_below=["region.worst_accuracy=0.7", "region.worst_recall=0.7"]).passed


def test_one_unlucky_node_is_not_the_worst_group_and_a_pool_hides_no_failed_one():
    nodes = people()
    nodes.loc[0, ["region", "prediction"]] = "island", 1 - nodes.label[0]
    assert audit(nodes, fail_below="region.worst_accuracy=0.8").passed
    nodes.loc[:89, "region"] = [f"village {place % 10}" for place in range(90)]
    nodes.loc[:89, "prediction"] = wrong_where(nodes, nodes.region == "village 3").prediction
    assert gate(audit(nodes, fail_below="region.worst_accuracy=0.8"))["group"] == "village 3"


# Missing predictions


def small_region():
    nodes = people()
    nodes.loc[:99, "region"] = "east"
    return nodes


@BOTH_WAYS
def test_a_region_without_predictions_fails_every_gate(gate_on):
    nodes = small_region()
    result = audit(nodes, nodes.region != "east", fail_below="region.worst_accuracy=0.7", gate_on=gate_on)
    assert gate(result)["reason"] == "missing_predictions" and "100 of 100 nodes with region = east" in words(result)
    floor = audit(nodes, nodes.region != "east", fail_below=["coverage=0.95", "accuracy=0.7"], gate_on=gate_on)
    assert floor.to_dict()["overall"]["coverage"]["value"] > 0.98 and gate(floor)["compared"] == 0
    assert not any(each["passed"] for each in floor.to_dict()["gates"])
    numbers = audit(nodes, nodes.region != "east", task="number", fail_above="mae=1", gate_on=gate_on)
    assert gate(numbers)["reason"] == "missing_predictions"


def test_five_percent_of_a_group_may_be_missing_unless_a_floor_says_otherwise():
    nodes = small_region()
    assert audit(nodes, nodes.id >= 5, fail_below="accuracy=0.7").passed
    assert not audit(nodes, nodes.id >= 6, fail_below="accuracy=0.7").passed
    assert audit(nodes, nodes.id >= 20, fail_below=["accuracy=0.7", "coverage=0.8"]).passed
    assert not audit(nodes, nodes.id >= 21, fail_below=["accuracy=0.7", "coverage=0.8"]).passed
    assert not audit(nodes, nodes.id >= 2, fail_below=["accuracy=0.7", "coverage=0.99"]).passed


def test_a_few_predictions_that_are_missing_at_random_fail_nothing():
    nodes = people()
    for seed in range(1, 11):
        assert audit(nodes, np.random.default_rng(seed).random(len(nodes)) > 0.02, fail_below="recall=0.7").passed


def test_the_missed_cases_of_a_rare_class_cannot_be_left_out():
    nodes = people(20_000, positives=0.02, right=1)
    is_missed = (nodes.label == 1) & (nodes.id % 3 == 0)
    nodes = wrong_where(nodes, is_missed)
    assert not audit(nodes, fail_below="recall=0.9").passed
    result = audit(nodes, ~is_missed, fail_below="recall=0.9")
    assert gate(result)["reason"] == "missing_predictions" and gate(result)["coverage"]["label"] == "1"


def test_a_measured_columns_gate_needs_the_predictions_too():
    nodes = small_region().assign(wait=1.0)
    options = {"measure": "wait", "fail_above": "wait=2"}
    assert audit(nodes, **options).passed and not audit(nodes, nodes.region != "east", **options).passed


@pytest.mark.parametrize("side", ["kept", "kept_before"])
@pytest.mark.parametrize("more", [[], ["coverage=0.01"]])
def test_a_comparison_of_twelve_nodes_among_thousands_fails(side, more):
    nodes = people(4773)
    result = compare(nodes, nodes.prediction, **{side: nodes.id < 12}, fail_if_worse=["accuracy=0.3", *more])
    assert gate(result)["reason"] == "missing_predictions"


def test_coverage_in_a_comparison_holds_in_each_group_and_accepts_what_both_lack():
    nodes = small_region()
    kept = nodes.region != "east"
    assert gate(compare(nodes, nodes.prediction, kept, fail_if_worse="coverage=0.05"))["compared"] == 1
    assert not compare(nodes, nodes.prediction, kept, kept, fail_if_worse="recall=0.02").passed
    assert compare(nodes, nodes.prediction, kept, kept, fail_if_worse=["recall=0.02", "coverage=0"]).passed
    audits = [audit(nodes), audit(nodes, kept)]
    assert gate(evenhop.compare(audits=audits, fail_if_worse="recall=0.05"))["reason"] == "missing_predictions"
    assert gate(evenhop.compare(audits=audits, fail_if_worse="coverage=0.05"))["compared"] == 1


# Each group


def losing(nodes, is_in_group, share):
    """The predictions, with this share of a group's positives no longer caught."""
    caught = nodes.index[is_in_group & (nodes.label == 1) & (nodes.prediction == 1)]
    lost = np.random.default_rng(0).permutation(caught)[: round(share * (is_in_group & (nodes.label == 1)).sum())]
    return nodes.prediction.where(~nodes.index.isin(lost), 0)


@pytest.mark.parametrize(
    ("is_in_group", "named"),
    [
        (lambda table: table.degree <= 2, "at most 2 neighbours"),
        (lambda table: table.degree.between(5, 6), "5–6 neighbours"),
        (lambda table: table.region == "east", "region = east"),
        (lambda table: table.region.isna(), "region is missing"),
    ],
)
def test_a_groups_loss_fails_each_group_and_leads_the_comparison(is_in_group, named):
    nodes = people()
    nodes.loc[:399, "region"], nodes.loc[400:799, "region"] = "east", None
    new = losing(nodes, is_in_group(nodes), 0.15)
    result = compare(nodes, new, fail_if_worse="each_group.recall=0.05")
    loss = recall(nodes[is_in_group(nodes)]) - recall(nodes.assign(prediction=new)[is_in_group(nodes)])
    assert not result.passed and gate(result)["compared"] == pytest.approx(loss) and named in gate(result)["text"]
    assert named in result.verdict.split(". ")[1] and result.status in ("worse", "mixed")
    assert compare(nodes, new, fail_if_worse="each_group.recall=0.16").passed
    assert compare(nodes.assign(prediction=new), nodes.prediction, fail_if_worse="each_group.recall=0").passed


def test_a_loss_within_chance_or_only_by_homophily_passes():
    nodes = people()
    nodes.loc[:99, "region"] = "east"
    assert compare(nodes, losing(nodes, nodes.region == "east", 0.1), fail_if_worse="each_group.recall=0.05").passed
    by_hindsight = losing(nodes, nodes.homophily < 0.2, 0.12)
    assert compare(nodes, by_hindsight, fail_if_worse="each_group.recall=0.05").passed


def test_the_test_of_a_change_is_mcnemars():
    nodes = people(800)
    new = people(800, seed=0, right=0.8).prediction.where(nodes.id > 100, nodes.label)
    was, now = nodes.prediction == nodes.label, new == nodes.label
    lost, gained = (was & ~now).sum(), (now & ~was).sum()
    z = stats.norm.isf(compare(nodes, new).differences["accuracy"]["p_value"] / 2)
    assert z == pytest.approx(abs(lost - gained) / np.sqrt(lost + gained), rel=0.05)


def test_a_gate_and_the_verdict_agree_on_a_loss_that_is_barely_beyond_chance():
    nodes = people()
    nodes.loc[:329, "region"] = "east"
    new = losing(nodes, nodes.region == "east", 0.085)
    assert compare(nodes, new).status == "unchanged"
    result = compare(nodes, new, fail_if_worse="each_group.recall=0.05")
    assert not result.passed and result.status == "worse" and "region = east" in result.verdict


@pytest.mark.parametrize(
    "name", ["accuracy", "balanced_accuracy", "false_positive_rate", "precision", "selection_rate"]
)
def test_each_group_takes_any_rate(name):
    nodes = people()
    flags_more = nodes.prediction.where((nodes.region == "north") | (nodes.id % 3 > 0), 1)
    assert gate(compare(nodes, flags_more, fail_if_worse=f"each_group.{name}=0.05"))["group"] == "south"
    assert compare(nodes, nodes.prediction, fail_if_worse=f"each_group.{name}=0").passed
    audits = [audit(nodes), audit(nodes.assign(prediction=flags_more))]
    assert gate(evenhop.compare(audits=audits, fail_if_worse=f"each_group.{name}=0.05"))["group"] == "south"


@pytest.mark.parametrize(("name", "limit", "loss"), [("mae", 0.5, 1.25), ("bias", 1.5, 2)])
def test_each_group_takes_a_mean_in_its_own_unit(name, limit, loss):
    nodes = people().assign(prediction=lambda table: table.label + np.random.default_rng(2).normal(size=len(table)))
    new = nodes.prediction - 2 * (nodes.region == "south")
    result = compare(nodes, new, task="number", fail_if_worse=f"each_group.{name}={limit}")
    assert gate(result)["group"] == "south" and gate(result)["compared"] == pytest.approx(loss, abs=0.1)
    assert not result.passed and "region = south" in result.verdict
    assert compare(nodes, nodes.prediction, task="number", fail_if_worse=f"each_group.{name}=0").passed


def test_the_first_chart_shows_the_largest_harm():
    nodes = people()
    more_alarms = nodes.prediction.where((nodes.region == "north") | (nodes.label == 1) | (nodes.id % 2 == 0), 1)
    result = compare(nodes, more_alarms)
    chart = next(block for section in result._page().sections for block in section.blocks if isinstance(block, Chart))
    assert "False-positive rate for nodes with region = south" in result.verdict
    assert chart.caption.startswith("False-positive rate by region") and "Above the grey mark is worse" in chart.caption
    assert max(chart.rows, key=lambda row: row["value"])["group"] == "south"


def test_the_shell_takes_the_comparisons_gates(cli):
    nodes = people()
    nodes.drop(columns="prediction").to_csv("nodes.csv", index=False)
    for name, decisions in (("old", nodes.prediction), ("new", losing(nodes, nodes.degree <= 2, 0.06))):
        nodes.assign(prediction=decisions)[["id", "prediction"]].to_csv(f"{name}.csv", index=False)
    command = "compare --nodes nodes.csv --predictions new.csv --against old.csv --fail-if-worse"
    assert cli(command, "each_group.recall=0.05").status == 1
    assert cli(command, "each_group.recall=0.05", "--gate-on", "interval").status == 0
    cli(command, "each_group.recal=0.05").refused("'recall'")
    cli(command, "degree.worst_selection_rate=0.05").refused("worst_recall")


# Stored audits


def spoilt(document, path, change):
    *above, last = path.split("/")
    inner = document = json.loads(json.dumps(document))
    for key in above:
        inner = inner[int(key) if isinstance(inner, list) else key]
    inner[last] = change(inner[last])
    Path("spoilt.json").write_text(json.dumps(document))
    return "spoilt.json"


def halved(figure):
    return {**figure, **{key: figure[key] / 2 for key in ("value", "low", "high")}}


@pytest.mark.parametrize(
    ("task", "path"),
    [
        *(("classes", f"overall/{name}") for name in ("recall", "precision", "balanced_accuracy", "coverage")),
        *(("classes", f"axes/degree/gaps/{name}") for name in ("recall", "recall_ratio", "opportunity_mean")),
        ("classes", "axes/degree/groups/0/measures/recall"),
        ("classes", "axes/degree/rest/measures/false_positive_rate"),
        ("classes", "axes/attribute:region/worst/recall"),
        ("number", "overall/mae"),
        ("number", "axes/degree/gaps/mae"),
        ("number", "axes/attribute:region/groups/1/measures/bias"),
    ],
)
def test_an_audit_that_contradicts_its_groups_is_refused(cli, task, path):
    (whole := audit(people(1000), task=task)).save("whole.json")
    assert cli("compare --audits whole.json whole.json").status == 0
    cli("compare --audits whole.json", spoilt(whole.to_dict(), path, halved)).refused("spoilt.json", "does not follow")


@pytest.mark.parametrize(
    ("sample", "path"), [("remedy/audit.json", "overall/recall"), ("tasks/number.json", "overall/mae")]
)
def test_so_is_one_from_an_earlier_release(cli, sample, path):
    document = json.loads((STORED / sample).read_text())
    cli("compare --audits", STORED / sample, spoilt(document, path, halved)).refused(path.replace("/", "."))
