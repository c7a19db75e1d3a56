"""A scorer decides as the offline repair does, and by nothing but the rule, the scorer and the node."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pandas as pd
import pytest
from serving import TIMED, growing, replay

import evenhop
from evenhop import InputError
from evenhop.api.serving import read_for
from evenhop.fixes.base import Request
from evenhop.fixes.fitting import checked, fit_rule
from evenhop.fixes.lift import surroundings
from evenhop.fixes.rule import final_decisions
from evenhop.measures.settings import AuditSettings
from evenhop.sources import DecisionRule, Options, read_graph_and_models
from evenhop.stored.rules import open_rule

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FEATURES = ["x", "y", "region"]
ROWS = {"edge_type_column": "kind", "weight_column": "amount", "time_column": "time"}
GRAPHS = {
    "plain": {"drop": ["at", "known"], "time_column": "none"},
    "typed": {"drop": ["at", "known"], **ROWS},
    "things": {"drop": ["at", "known"], **ROWS, "bipartite": True},
    "timed": ROWS | TIMED,
    "timed things": ROWS | TIMED | {"bipartite": True},
}
BOTH = ("calibrate", "even-out")
CASES = {
    "lift": ("plain", ("lift",), (), {}),
    "lift, costs, a second model": ("plain", ("lift",), (), {"costs": {"1": 2}, "reference": True}),
    "lift between the others": ("plain", ("calibrate", "lift", "even-out"), ("degree_quantiles",), {}),
    "lift of three classes": ("plain", ("lift", "even-out"), ("region",), {"classes": 3}),
    "lift across things": ("things", ("lift",), (), {}),
    "timed lift": ("timed", ("lift",), (), {}),
    "timed lift across things": ("timed things", ("lift", "even-out"), ("tenure",), {}),
    "walks": ("plain", BOTH, ("degree_quantiles",), {"hops": 3, "degree": "in"}),
    "attributes": ("plain", ("even-out",), ("region", "y"), {"logits": True}),
    **{
        f"{axes[0]} on {graph}": (graph, BOTH, axes, {})
        for axes, graphs in {
            ("homophily", "strength"): ("things", "timed things"),
            ("homophily:pays", "degree:calls"): ("typed", "timed"),
            ("tenure",): ("typed", "timed"),
        }.items()
        for graph in graphs
    },
}


def tables(case):
    graph, _, _, more = CASES[case]
    nodes, edges = growing(1, 700, bipartite="things" in graph)
    nodes.loc[nodes.index[-40::3], "split"] = "train"
    nodes.loc[5::50, "y"] = np.nan
    if more.get("classes"):
        nodes["label"] += (nodes.label == 1) & (nodes.y > 0.5)
    return nodes, edges


def scores_of(case, nodes, column="score"):
    """Every 11th node has none."""
    more, score = CASES[case][3], nodes[column].fillna(0)
    score = 1 / (1 + np.exp(-score)) if column == "y" else score
    by_class = [1 - score, score * 0.6, score * 0.4] if more.get("classes") else [1 - score, score]
    by_class = [3 * np.log(each) + 1 for each in by_class] if more.get("logits") else by_class
    table = pd.DataFrame({"id": nodes.id} | {f"score_{code}": each for code, each in enumerate(by_class)})
    return table[table.index % 11 > 0]


@cache
def scores_by_id(case):
    both = (scores_of(case, tables(case)[0], column).set_index("id") for column in ("score", "y"))
    return [dict(zip(each.index, each.to_numpy(), strict=True)) for each in both]


def given(case, nodes, edges):
    second = {"reference": scores_of(case, nodes, "y")} if CASES[case][3].get("reference") else {}
    return {"nodes": nodes.drop(columns="score"), "edges": edges, **GRAPHS[CASES[case][0]], **second}


@cache
def rule_of(case, top_k=None):
    """As `repair` fits it, without the audits, and kept whatever cross-validation says."""
    (_, fixes, axes, more), (nodes, edges) = CASES[case], tables(case)
    options, has_cut = given(case, nodes, edges), not {"costs", "classes"} & set(more)
    models = [scores_of(case, nodes), *([options["reference"]] if "reference" in options else [])]
    deciding = DecisionRule(threshold=0.45 if has_cut and not top_k else None, top_k=top_k)
    graph, models = read_graph_and_models(None, models, Options.of(options), deciding, audited_by=axes)
    settings = AuditSettings(hops=more.get("hops", 1), degree=more.get("degree", "both"))
    request = Request(fixes=fixes, axes=axes, settings=settings, options={"costs": more.get("costs")}, must_change=True)
    return fit_rule(checked(request), graph, *models).rule.to_dict()


def scorer_of(case, nodes, edges, rule=None):
    return evenhop.load_rule(rule or rule_of(case)).scorer(None, scores_of(case, nodes), **given(case, nodes, edges))


def offline(case, nodes, edges, rule=None):
    """By id: the class, the scores and the group."""
    rule = open_rule(rule or rule_of(case))
    run = rule.run(*read_for(rule, None, scores_of(case, nodes), given(case, nodes, edges)))
    after = final_decisions(run.end, rule.top_k, run.stage).predictions
    found = zip(nodes.id, after.predicted.texts(), after.scores, run.stage.group, strict=True)
    return {name: (said, scores, run.stage.group_names[group]) for name, said, scores, group in found if said}


def assert_as_offline(decision, expected):
    assert (decision.prediction, decision.group) == (expected[0], expected[2])
    assert list(decision.scores.values()) == pytest.approx(expected[1], abs=2e-5)
    assert sum(decision.parts.values()) == pytest.approx(decision.logit, abs=1e-9)
    own, other = (decision.scores[name] for name in decision.logit_of)
    is_share = sum(decision.scores.values()) == pytest.approx(1)
    assert decision.logit == pytest.approx(np.log(own / other) if is_share else own - other)
    if decision.threshold is not None:
        assert (decision.logit >= decision.threshold) == (decision.prediction == decision.logit_of[0])


def arguments_of(case, node, edges):
    """What a service would say of a node, with the edges that start at it."""
    is_timed, own = "timed" in CASES[case][0], edges[(edges.source == node.id) & (edges.target != node.id)]
    found = {"features": {name: getattr(node, name) for name in FEATURES}, "time": node.at if is_timed else None}
    found["neighbours"] = [
        {"id": e.target, "time": e.time, "type": e.kind, "weight": e.amount} for e in own.itertuples()
    ]
    if node.Index % 11:
        found["scores"], found["reference"] = (each[node.id] for each in scores_by_id(case))
    return found


@pytest.mark.parametrize("case", CASES)
def test_known_new_and_added_nodes_are_decided_as_offline(case):
    nodes, edges = tables(case)
    expected, old, is_timed = offline(case, nodes, edges), nodes[:-40], "timed" in CASES[case][0]
    assert len({group for _, _, group in expected.values()}) > 1
    scorer = scorer_of(case, old, edges[edges.source.isin(old.id)])
    for node in nodes[-40:].itertuples():
        arguments = arguments_of(case, node, edges)
        supposed = scorer.decide(**arguments) if "scores" in arguments else None
        scorer.add_node(node.id, **arguments)
        if supposed:
            assert (scorer.decide(node.id).scores, scorer.decide(node.id).group) == (supposed.scores, supposed.group)
        if is_timed or node.split == "train":
            scorer.add_label(node.id, node.label, time=node.known)
    names = [*list(expected)[:-60:3], *list(expected)[-60:]]
    for name, decision in zip(names, scorer.decide_many(names), strict=True):
        assert_as_offline(decision, expected[name])


@pytest.mark.parametrize("case", ["lift between the others", "timed lift across things"])
def test_no_call_batch_or_thread_changes_another_decision(case):
    nodes, edges = tables(case)
    old, random = nodes[:-30], np.random.default_rng(0)
    scorer = scorer_of(case, old, edges[edges.source.isin(old.id)])
    new = [arguments_of(case, node, edges[~edges.target.isin(nodes.id[-30:])]) for node in nodes[-30:].itertuples()]
    afresh = [{"id": name, "scores": 0.99, "time": new[0]["time"]} for name in old.id[1:10]]
    calls = [*scores_of(case, old).id[:40], *afresh, *(each for each in new if "scores" in each)]
    alone = [scorer.decide_many([each])[0] for each in calls]
    orders = [random.permutation(len(calls))[:50] for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        batches = pool.map(lambda order: scorer.decide_many(calls[place] for place in order), orders)
        assert list(batches) == [[alone[place] for place in order] for order in orders]


@pytest.mark.parametrize("case", ["timed lift", "timed lift across things", "homophily on timed things"])
@pytest.mark.parametrize("seed", range(2))
def test_nothing_later_changes_a_decision(case, seed):
    (nodes, edges), random = tables(case), np.random.default_rng(seed)
    before, now = offline(case, nodes, edges), int(random.integers(120, 300))
    is_later, are_late = nodes["at"] > now, edges.time >= now
    nodes.loc[is_later, ["score", "x", "y"]] = random.random((is_later.sum(), 3))
    nodes.loc[nodes.known >= now, "label"] = random.integers(2, size=(nodes.known >= now).sum())
    edges.loc[are_late, "target"] = random.permutation(edges.target[are_late].to_numpy())
    edges = pd.concat(
        [edges, edges.sample(500, random_state=seed).assign(time=now, source=lambda e: np.roll(e.source, 1))]
    )
    after, scorer = offline(case, nodes, edges), scorer_of(case, nodes, edges)
    earlier = [name for name in nodes.id[~is_later] if name in before]
    for name in earlier:
        assert after[name][0] == before[name][0] and (after[name][1] == before[name][1]).all()
    for name in earlier[-60:]:
        assert_as_offline(scorer.decide(name), before[name])
    assert any((after[name][1] != before[name][1]).any() for name in before)


def test_a_timed_lift_learns_nothing_from_test_nodes():
    nodes, edges = growing(2, 1200)
    is_test, options = nodes.split == "test", {"edges": edges, "fix": "lift", "threshold": 0.5, **TIMED}
    first = evenhop.repair(nodes=nodes, **options)
    nodes.loc[is_test, ["x", "y", "label"]] = nodes.loc[is_test, ["x", "y", "label"]].to_numpy()[::-1]
    lift, again = (each.rule["steps"][0] for each in (first, evenhop.repair(nodes=nodes, **options)))
    assert lift["blend"] and first.accuracy > first.before.accuracy + 0.02
    assert all(lift[key] == again[key] for key in ("learnt", "blend", "guard"))


def test_a_monthly_replay_is_the_offline_repair():
    nodes, edges = tables(case := "timed lift")
    nodes = nodes[nodes.index % 11 > 0]
    edges = edges[edges.source.isin(nodes.id) & edges.target.isin(nodes.id)]
    expected = offline(case, nodes, edges)
    found = replay(rule_of(case), nodes, edges, 270, 30, FEATURES, **GRAPHS["timed"])
    assert len(found) > 100
    for name, decision in found.items():
        assert_as_offline(decision, expected[name])


def test_a_hub_passes_nothing_on_in_a_local_lift():
    nodes, edges = tables(case := "lift across things")
    scorer, node = scorer_of(case, nodes, edges), {"scores": 0.5, "features": {"x": 0, "y": 0, "region": "west"}}
    scores = []
    for place in range(surroundings.HUB + 1):
        scorer.add_node(f"n{place}", neighbours=["hub"])
        if place >= surroundings.HUB - 2:
            before = scorer.decide(**node, neighbours=["hub"]).logit
            scorer.add_label(f"n{place}", 1)
            scores.append(scorer.decide(**node, neighbours=["hub"]).logit != before)
    assert scores == [True, False, False]


@pytest.mark.parametrize("case", ["lift", "tenure on timed"])
def test_a_queue_is_cut_where_the_scorers_own_graph_cuts_it(case):
    (nodes, edges), rule = tables(case), rule_of(case, top_k=40)
    scorer = scorer_of(case, nodes, edges, rule)
    for name, expected in offline(case, nodes, edges, rule).items():
        assert_as_offline(decision := scorer.decide(name), expected)
    assert "top 40" in decision.notes[-1]


NODE = {"scores": 0.4, "features": {"x": 1, "y": 0, "region": "west"}, "neighbours": ["u1", "u2"], "time": 400}


@pytest.fixture(scope="module")
def scorer():
    return scorer_of("timed lift", *tables("timed lift"))


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"scores": float("nan")}, "probabilities that add up to 1"),
        ({"scores": [0.9, 0.9]}, "probabilities that add up to 1"),
        ({"scores": {"0": 0.5, "yes": 0.5}}, "one score for each"),
        ({"scores": "high"}, "must be in numbers"),
        ({"features": {"x": 1, "region": "west"}}, "reads 'y'"),
        ({"features": {"x": "a", "y": 0, "region": "west"}}, "'x' must be in numbers"),
        ({"features": {"x": [], "y": 0, "region": "west"}}, "'x' must be one"),
        ({"features": {"x": 1e300, "y": 0, "region": "west"}}, "too large"),
        ({"neighbours": ["u1", "nobody"]}, "'nobody' is not known"),
        ({"neighbours": "u1"}, "must be a list"),
        ({"neighbours": [{"id": "u1", "when": 3}]}, "may have a `time`"),
        ({"time": None}, "needs a `time`"),
        ({"time": "soon"}, "Give a number"),
        ({"time": 1.7e12}, "one unit"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_scorer_as_it_was(change, error, scorer):
    before = scorer.decide(**NODE), scorer.decide("u1", time=500)
    for call in (scorer.decide, scorer.add_node):
        with pytest.raises(InputError, match=error):
            call("new", **NODE | change)
    with pytest.raises(InputError, match="no score for 'new'"):
        scorer.decide("new")
    assert (scorer.decide(**NODE), scorer.decide("u1", time=500)) == before


def test_the_past_cannot_be_rewritten(scorer):
    with pytest.raises(InputError, match="has its time already"):
        scorer.add_node("u1", scores=0.1, time=400)
    with pytest.raises(InputError, match="has a label"):
        scorer.add_label("u1", 0, time=400)
    with pytest.raises(InputError, match="before the node's own"):
        scorer.decide("u600", time=3)


def test_fallbacks_are_named():
    nodes, edges = tables("lift")
    nodes.loc[11, "label"] = np.nan
    scorer = scorer_of("lift", nodes, edges)
    decision = scorer.decide(scores=0.4, features={"x": None, "y": 0, "region": "east"}, neighbours=["u1", "u11"])
    assert decision.unscored_neighbours == ("u11",)
    assert "'x', 'region'" in decision.notes[0] and "'u11'" in decision.notes[1]
    assert "features are missing" in scorer.decide("u5").notes[0]
    assert scorer.decide(**NODE | {"time": None}).notes == ()


@pytest.mark.parametrize("case", ["lift", "timed lift", "timed lift across things"])
def test_a_graph_without_its_labels_is_named(case):
    nodes, edges = tables(case)
    for labels, is_named in ((nodes.label, False), (nodes.label.where(nodes.index % 5 == 0), True)):
        notes = scorer_of(case, nodes.assign(label=labels), edges).decide("u1").notes
        assert any("have a label that the lift may read" in note for note in notes) == is_named


def test_repair_warns_of_a_part_of_the_graph_and_of_missing_scores():
    nodes, edges = tables("lift")
    rule, options = rule_of("lift"), GRAPHS["plain"]
    with pytest.warns(UserWarning, match="a part of a graph"):
        evenhop.repair(
            nodes=nodes, edges=edges[(edges.source == "u650") | (edges.target == "u650")], rule=rule, **options
        )
    with pytest.warns(UserWarning, match="neither a label nor a score"):
        evenhop.repair(None, scores_of("lift", nodes)[::2], **given("lift", nodes, edges), rule=rule)
    whole = evenhop.repair(nodes=nodes, edges=edges, rule=rule, **options).to_dict()
    assert not [each for each in whole["warnings"] if "a part of" in each or "nor a score" in each]


def test_a_lift_is_refused_where_it_would_read_the_future():
    nodes, edges = tables("timed lift")
    with pytest.raises(InputError, match="each has its own"):
        scorer_of("timed lift", nodes, edges, rule_of("lift"))
    with pytest.raises(InputError, match="before they were known"):
        evenhop.load_rule(rule_of("timed lift")).scorer(nodes=nodes, edges=edges, time_column="time", as_of="at")
    with pytest.raises(InputError, match="Mark old nodes `train`"):
        evenhop.repair(nodes=nodes.assign(known=999), edges=edges, fix="lift", threshold=0.5, **TIMED)


def test_deciding_imports_neither_charts_nor_duckdb(tmp_path):
    rule = rule_of("lift")
    script = f"""
import sys, numpy as np, evenhop
random = np.random.default_rng(0)
columns = {{"x": random.random(99), "y": random.random(99), "region": ["west"] * 99, "label": np.arange(99) % 2}}
edges = {{"source": np.arange(98), "target": np.arange(98) + 1}}
scorer = evenhop.load_rule({rule!r}).scorer(nodes=columns, edges=edges, predictions=random.random(99))
scorer.decide(scores=0.3, features=dict(x=0, y=1, region="west"), neighbours=[1, 2])
print(list({{"duckdb", "altair", "vl_convert", "evenhop.report", "torch", "sklearn"}} & set(sys.modules)))
"""
    (tmp_path / "serve.py").write_text(script)
    assert subprocess.run([sys.executable, tmp_path / "serve.py"], capture_output=True, text=True).stdout == "[]\n"
