"""Whom an interval speaks of, and that a figure has only one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import real_draws
from samples import learnable, scores_for
from scipy import stats
from simulated import Communities, as_predictions, blind_predictions, coin_for_each, with_group

import evenhop
from evenhop.reduce.memory import held

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STORED = Path(__file__).parents[1] / "stored"


def by_community(seed=0, spread=0.2):
    """A graph whose groups follow its communities, and a model that is far better in some communities."""
    random = np.random.default_rng(seed)
    graph, community = Communities(25, nodes=4000).draw(random)
    right = (0.75 + spread * random.uniform(-1, 1, 25))[community]
    return with_group(graph, coin_for_each(community, random)), blind_predictions(graph.labels.codes, 2, right, random)


def width(figure):
    return figure["high"] - figure["low"]


def test_a_rate_in_this_graph_has_wilsons_interval_however_errors_are_linked():
    graph, predicted = by_community()
    result = evenhop.audit(graph, np.where(graph.degree() <= 7, 0, predicted), fail_below="degree.worst_recall=0.1")
    document = result.to_dict()
    groups = [group for axis in document["axes"].values() for group in axis["groups"]]
    for rates in (document["overall"], *(group["measures"] for group in groups)):
        for rate in filter(None, (rates[name] for name in ("accuracy", "recall", "precision", "selection_rate"))):
            wilson = stats.binomtest(round(rate["value"] * rate["cases"]), rate["cases"]).proportion_ci(method="wilson")
            assert (rate["low"], rate["high"]) == pytest.approx(tuple(wilson), abs=1e-5)
    assert not result.passed and document["axes"]["degree"]["worst"]["recall"]["high"] < 0.02
    assert document["settings"]["population"] == "this-graph" and "nodes of this graph" in result.verdict


def test_so_has_the_recall_of_one_label_of_a_set():
    graph, predicted = by_community()
    true, given = (np.where(each, "a|b", "b") for each in (graph.labels.codes, predicted))
    rate = evenhop.audit(graph, given, labels=true, task="labels").to_dict()["overall"]["recall:a"]
    wilson = stats.binomtest(round(rate["value"] * rate["cases"]), rate["cases"]).proportion_ci(method="wilson")
    assert (rate["low"], rate["high"]) == pytest.approx(tuple(wilson), abs=1e-5)


@pytest.mark.parametrize(("task", "name"), [("classes", "accuracy"), ("number", "mae")])
def test_other_graphs_widens_the_intervals_and_changes_no_value_or_finding(task, name):
    graph, predicted = by_community(seed=1)
    options = {"task": task, "labels": graph.labels.codes}
    here, elsewhere = (
        evenhop.audit(graph, predicted, population=each, **options) for each in ("this-graph", "other-graphs")
    )
    assert elsewhere.gap(f"group.{name}")["value"] == here.gap(f"group.{name}")["value"]
    assert width(elsewhere.gap(f"group.{name}")) > 2 * width(here.gap(f"group.{name}"))
    found = [{(each["axis"], each.get("group"), each["robust"]) for each in one.findings} for one in (here, elsewhere)]
    assert found[0] == found[1] and ("attribute:group", None, False) in found[0]
    assert "other graphs" in elsewhere.verdict
    changes = [
        evenhop.compare(graph, predicted, graph.labels.codes, population=each, **options).differences[name]
        for each in ("this-graph", "other-graphs")
    ]
    assert width(changes[1]) > 2 * width(changes[0])


@pytest.mark.parametrize("task", ["classes", "number"])
def test_the_probes_are_drawn_only_to_qualify_a_finding(task, monkeypatch):
    graph, predicted = by_community(spread=0)
    drawn, probes = [], held.Probes
    monkeypatch.setattr(held, "Probes", lambda *arguments: drawn.append(1) or probes(*arguments))
    options, biased = {"task": task, "labels": graph.labels.codes}, np.where(graph.degree() <= 5, 0, predicted)
    assert not evenhop.audit(graph, predicted, **options).findings
    assert evenhop.compare(graph, biased, predicted, **options).status != "unchanged" and not drawn
    assert evenhop.audit(graph, biased, **options).findings[0]["robust"] and len(drawn) == 1


def test_intervals_hold_the_whole_graphs_value_over_draws_of_the_test_nodes():
    graph, predicted = by_community()
    model = replace(as_predictions(graph, predicted), positive="1")
    tally = real_draws.audit_coverage(graph, model, 0.2, 25, np.random.default_rng(0))
    assert all(tally.coverage(kind)[0] >= 0.94 for kind in tally.kinds) and tally.most_over_wilson < 1.001


def test_each_group_finds_a_loss_among_a_hundred_positives_and_passes_an_equal_model():
    graph, predicted = by_community()
    retrained = blind_predictions(graph.labels.codes, 2, 0.75, random := np.random.default_rng(1))
    old, new = (replace(as_predictions(graph, each), positive="1") for each in (predicted, retrained))
    planted, equal, *_ = real_draws.each_group_failures(graph, old, new, 12, random)
    assert planted > 0.9 and equal < 0.2


@pytest.mark.parametrize("population", ["this-graph", "other-graphs"])
@pytest.mark.parametrize(("classes", "seed"), [(2, 0), (2, 1), (2, 2), (4, 3)])
def test_a_finding_has_the_interval_of_every_gap_that_is_the_same_figure(classes, seed, population):
    graph = learnable(4000, classes=classes, groups=3, seed=seed)
    document = evenhop.audit(graph, scores_for(graph, seed), population=population).to_dict()
    divisions = {(each["axis"], each["within"], each["group"]): each for each in document["intersections"]}
    divisions |= {(name, None, None): axis for name, axis in document["axes"].items()}
    shared = [
        (finding, gap)
        for finding in document["findings"]
        for gap in divisions[finding["axis"], finding.get("within"), finding.get("group")]["gaps"].values()
        if gap and gap["value"] == pytest.approx(finding["value"])
    ]
    assert shared and all((one["low"], one["high"]) == (other["low"], other["high"]) for one, other in shared)


def test_so_has_a_finding_on_a_mean():
    graph, predicted = by_community()
    result = evenhop.audit(graph, predicted + (graph.degree() <= 5), labels=graph.labels.codes, task="number")
    shared = [(each, result.gap(f"{each['axis']}.{each['gap']}")) for each in result.findings]
    shared = [(finding, gap) for finding, gap in shared if gap["value"] == finding["value"]]
    assert shared and all((one["low"], one["high"]) == (other["low"], other["high"]) for one, other in shared)


@pytest.mark.parametrize("task", ["classes", "number"])
def test_no_verdict_calls_a_gap_more_than_chance_beside_an_interval_that_holds_zero(task):
    doubtful = 0
    for seed in range(6):
        graph, predicted = by_community(seed)
        result = evenhop.audit(graph, predicted, labels=graph.labels.codes, task=task, population="other-graphs")
        if result.findings:
            has_room_for_zero = result.findings[0]["low"] <= 0
            assert ("could be nothing" in result.verdict) == has_room_for_zero != ("That is more" in result.verdict)
            doubtful += has_room_for_zero
    assert doubtful


def test_audits_for_other_graphs_are_compared_within_this_one_unless_asked():
    graph, predicted = by_community()
    worse = np.where((graph.attributes["group"].codes == 1) & (np.arange(4000) % 7 == 0), 0, predicted)
    wide = [evenhop.audit(graph, each, population="other-graphs") for each in (predicted, worse)]
    narrow = [evenhop.audit(graph, each) for each in (predicted, worse)]
    results = [evenhop.compare(audits=each, fail_if_worse="each_group.recall=0.05") for each in (wide, narrow)]
    assert results[0].differences["recall"] == results[1].differences["recall"] and not results[0].passed
    elsewhere = evenhop.compare(audits=wide, population="other-graphs")
    assert width(elsewhere.differences["recall"]) > 2 * width(results[0].differences["recall"])
    with pytest.raises(evenhop.InputError, match="this graph alone"):
        evenhop.compare(audits=[wide[0], narrow[1]], population="other-graphs")


@pytest.mark.parametrize(
    ("sample", "name"), [("repair", "accuracy"), ("remedy", "accuracy"), ("tasks/number.json", "mae")]
)
def test_audits_of_earlier_releases_take_the_new_gates(sample, name):
    gates = [f"each_group.{name}=0.3", f"degree.worst_{name}=0.9"]
    outcomes = evenhop.compare(audits=[STORED / sample] * 2, fail_if_worse=gates).to_dict()["gates"]
    assert [(each["compared"], each["passed"]) for each in outcomes] == [(0, True)] * 2
