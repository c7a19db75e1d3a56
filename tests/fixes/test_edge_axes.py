"""Rules on the axes that the edges' types, weights and times give."""

import duckdb
import numpy as np
import pandas as pd
import pytest
from timed import COLUMNS, timed

import evenhop
from evenhop.fixes.groups import RuleAxis
from evenhop.graph.homophily import estimated_at_own_times
from evenhop.measures.settings import AuditSettings
from evenhop.reduce import hold
from evenhop.stored.rules import open_rule

pytestmark = pytest.mark.filterwarnings("ignore:These nodes have drifted", "ignore:DuckDB cannot do this")


def loaded(given, **more):
    return evenhop.load(**{key: value for key, value in given.items() if key != "threshold"}, **more)


@pytest.mark.parametrize("bipartite", [False, True])
def test_an_estimate_of_homophily_counts_what_was_known_at_each_nodes_time(bipartite):
    given = timed(1, 120, bipartite=bipartite)
    nodes, edges = given["nodes"], given["edges"]
    graph = loaded(given, label_time_column="known")
    predicted = np.where(nodes.id % 7 == 0, -1, nodes.score > 0.5)
    labels = np.where(nodes.id % 2 == 0, nodes.label, -1)
    found = estimated_at_own_times(graph.view, predicted, labels, graph.label_times)
    at, known = nodes["at"].to_numpy(), nodes.known.to_numpy()
    for node in np.flatnonzero(predicted >= 0):
        pairs = set(map(tuple, edges[edges.time < at[node]][["source", "target"]].to_numpy()))
        if bipartite:
            others = [other for other, thing in pairs if (node, thing) in pairs and other != node]
        else:
            others = {a + b - node for a, b in pairs if node in (a, b)} - {node}
        classes = [
            labels[u] if labels[u] >= 0 and known[u] < at[node] else predicted[u] if at[u] < at[node] else -1
            for u in others
        ]
        assert found.same[node] == classes.count(predicted[node])
        assert found.known[node] == len(classes) - classes.count(-1)
    assert found.known.sum() > 100


@pytest.mark.parametrize(
    ("axes", "bipartite", "as_of"),
    [
        (("tenure", "degree:pays"), False, "at"),
        (("strength", "homophily:pays"), True, "80"),
        (("homophily",), True, "at"),
    ],
)
def test_a_saved_rule_reads_its_own_columns_and_decides_alike_in_duckdb(axes, bipartite, as_of):
    given = timed(bipartite=bipartite) | {"as_of": as_of}
    fitted = evenhop.repair(**given, fix="calibrate", axis=axes, degree="out")
    bare = {key: given[key] for key in ("nodes", "edges", "as_of", "time_column")}
    if "tenure" in axes:
        del bare["time_column"]
    for engine in ("memory", "duckdb"):
        again = evenhop.repair(**bare, rule=fitted.rule, engine=engine)
        assert again.decisions.tolist() == fitted.decisions.tolist()
        assert again.to_dict()["repair"]["changes"] == fitted.to_dict()["repair"]["changes"]


@pytest.mark.parametrize("axis", ["tenure", "strength", "degree:pays"])
def test_a_rule_has_the_audits_figures(axis, tmp_path):
    given = timed(2)
    fitted = evenhop.repair(**given, axis=axis, tolerance=0)
    evenhop.audit(**given, no_trials=True, export_nodes=tmp_path / "nodes.csv")
    table = pd.read_csv(tmp_path / "nodes.csv")[["id", axis]].merge(given["nodes"])
    (own,), held = open_rule(fitted.rule).axes, hold(loaded(given), AuditSettings())
    assert [own.group_of(each) for each in table[axis]] == own.key(held, held.labels).codes[table.id].tolist()
    in_sql = duckdb.connect().register("nodes", table).execute(f"SELECT {fitted.sql} FROM nodes").fetchall()
    assert [int(each) for (each,) in in_sql] == np.asarray(fitted.decisions)[table.id].tolist()


def test_one_value_finds_its_group():
    given = timed()
    graph = loaded(given | {"nodes": given["nodes"].assign(zone=np.resize(["North", "1"], 900))})
    zone, bins = (
        RuleAxis.choose(name, graph, np.arange(900), AuditSettings(), alone=True) for name in ("zone", "homophily")
    )
    assert [zone.group_of(each) for each in (1.0, "north ", "west", None, np.nan)] == [0, 1, -1, -1, -1]
    assert [bins.group_of(each) for each in (0, 3 / 5, 1, np.nan)] == [0, 3, 4, -1]


def test_a_type_that_is_absent_or_alone_is_counted_as_it_is():
    given = timed()
    rule, edges = evenhop.repair(**given, fix="calibrate", axis="degree:pays").rule, given["edges"]

    def groups(edges, engine="memory"):
        changes = evenhop.repair(**given | {"edges": edges}, rule=rule, engine=engine).to_dict()["repair"]["changes"]
        return {each["group"]: each["nodes"] for each in changes}

    assert groups(edges[edges.kind == "pays"], "duckdb") == groups(edges)
    assert list(groups(edges[edges.kind == "calls"])) == [f"degree:pays {rule['axes'][0]['grouping']['names'][0]}"]


def test_a_column_called_tenure_is_meant_only_where_the_edges_have_no_times():
    given = timed()
    given["nodes"]["tenure"] = given["nodes"].id % 3
    untimed = given | {"time_column": "none", "as_of": None}
    names = [
        evenhop.repair(**each, fix="calibrate", axis="tenure").rule["axes"][0]["name"] for each in (given, untimed)
    ]
    assert names == ["tenure", "attribute:tenure"]


@pytest.mark.parametrize(
    ("axis", "refusal"),
    [("tenure", "edges' times"), ("strength", "edges' weights"), ("homophily:pays", "edges' types")],
)
def test_an_axis_without_its_column_is_refused(axis, refusal):
    with pytest.raises(evenhop.InputError, match=refusal):
        evenhop.repair(**timed() | dict.fromkeys([*COLUMNS, "as_of"], None) | {"time_column": "none"}, axis=axis)


def test_tenure_in_days_is_not_read_as_another_unit():
    given = timed()
    dated = given | {
        "nodes": given["nodes"].assign(at=pd.to_datetime(given["nodes"]["at"] + 19_000, unit="D")),
        "edges": given["edges"].assign(time=pd.to_datetime(given["edges"].time + 19_000, unit="D")),
    }
    fitted = evenhop.repair(**dated, fix="calibrate", axis="tenure")
    assert evenhop.repair(**dated, rule=fitted.rule).decisions.tolist() == fitted.decisions.tolist()
    with pytest.raises(evenhop.InputError, match="fitted on times that were dates"):
        evenhop.repair(**given, rule=fitted.rule)


def test_label_times_are_on_the_edges_scale_and_are_no_feature():
    given = timed()
    graph, nodes = loaded(given, label_time_column="known"), given["nodes"]
    assert graph.label_times.tolist() == evenhop.load(graph, since="3").label_times.tolist() == nodes.known.tolist()
    assert loaded(given).label_times.tolist() == graph.node_times.tolist() == nodes["at"].tolist()
    assert evenhop.load(loaded(given), label_time_column="known").label_times.tolist() == nodes.known.tolist()
    assert "known" not in graph.feature_columns
    with pytest.raises(evenhop.InputError, match="cannot be in one unit"):
        loaded(given | {"nodes": nodes.assign(known="2024-01-31")}, label_time_column="known")
