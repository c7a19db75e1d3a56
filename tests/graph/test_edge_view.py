"""Types, weights, times and things, against counts made row by row."""

from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import without_provenance

import evenhop
from evenhop.measures.settings import AuditSettings
from evenhop.reduce import hold
from evenhop.reduce.axes import make_axes
from evenhop.support.errors import InputError

COLUMNS = {"edge_type_column": "kind", "weight_column": "amount", "time_column": "at"}


def tables(seed, nodes=30, rows=150):
    random = np.random.default_rng(seed)
    people = pd.DataFrame({"id": np.arange(nodes), "label": random.choice(["a", "b", "c", None], nodes)})
    people["scored"], people["prediction"] = random.integers(5, 20, nodes), random.choice(["a", "b", "c"], nodes)
    people.loc[:2, "label"] = ["a", "b", "c"]
    edges = pd.DataFrame({"source": random.integers(nodes, size=rows), "target": random.integers(nodes, size=rows)})
    edges["kind"], edges["amount"] = random.choice(["pays", "calls"], rows), random.integers(-3, 10, rows)
    edges["at"] = random.integers(25, size=rows)
    return people, edges


def columns_of(graph, degree="both"):
    axes = make_axes(hold(graph, AuditSettings(degree=degree)), np.ones(graph.nodes, bool))
    return {name: axis.values for name, axis in axes.items()}


def by_hand(people, edges, node, bipartite, until, direction):
    """One node's figures, from the edge rows before the time `until`."""
    rows = [row for row in edges.itertuples() if row.at < until and (bipartite or row.source != row.target)]
    out = [(row.target, row) for row in rows if row.source == node]
    inward = [(row.source, row) for row in rows if row.target == node and not bipartite]
    counted = {"both": out + inward, "out": out, "in": inward}[direction]
    others = list({other for other, _ in out + inward})
    if bipartite:
        pairs = {(row.source, row.target) for row in rows}
        others = [source for source, thing in pairs if thing in others and source != node]
    labels = people.label[others].dropna()
    return {
        "degree": len({other for other, _ in counted}),
        "strength": sum(row.amount for _, row in counted),
        "tenure": until - min((row.at for _, row in out + inward), default=np.nan),
        "homophily": (labels == people.label[node]).mean() if pd.notna(people.label[node]) else np.nan,
    }


@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([12, "scored"]), st.sampled_from(["both", "in", "out"]))
def test_structure_is_what_the_rows_say(seed, bipartite, as_of, direction):
    people, edges = tables(seed, 12, 90)
    graph = evenhop.load(nodes=people, edges=edges, bipartite=bipartite, as_of=as_of, since=2, **COLUMNS)
    if bipartite and direction == "in":
        with pytest.raises(InputError, match="every edge leads to a thing"):
            columns_of(graph, direction)
        return
    found, edges = columns_of(graph, direction), edges[edges["at"] >= 2]
    for node in people.id:
        until = people.scored[node] if as_of == "scored" else as_of
        expected = by_hand(people, edges, node, bipartite, until, direction)
        of_kind = by_hand(people, edges[edges.kind == "pays"], node, bipartite, until, direction)
        expected |= {f"{name}:pays": of_kind[name] for name in ("degree", "homophily")}
        assert {name: found[name][node] for name in expected} == pytest.approx(expected, nan_ok=True)


@pytest.mark.filterwarnings("ignore::evenhop.support.warning.InputWarning")
@settings(max_examples=14)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([19, "scored"]))
def test_an_edge_after_as_of_changes_nothing(seed, bipartite, as_of):
    people, edges = tables(seed)
    edges = edges[edges["at"] < 19]
    later = tables(seed + 1, nodes=40, rows=25)[1].assign(kind="new", at=lambda rows: rows["at"] + 19)
    mixed = pd.concat([edges, later]).sample(frac=1, random_state=seed)
    options = {"nodes": people, "bipartite": bipartite, "as_of": as_of, "min_count": 3, **COLUMNS}
    found, expected = (without_provenance(evenhop.audit(edges=each, **options).to_dict()) for each in (mixed, edges))
    assert found == expected


def assert_same_structure(first, second):
    first, second = columns_of(first), columns_of(second)
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_allclose(first[name], second[name], err_msg=name)


@pytest.mark.parametrize("bipartite", [False, True])
def test_every_source_gives_the_same_view(bipartite, tmp_path):
    import torch
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.transforms import ToUndirected

    people, edges = tables(0)
    people, window = people.assign(label=people.id % 3)[["id", "label"]], {"as_of": 20, "since": 3}
    options = {"bipartite": bipartite, **window, **COLUMNS}
    expected = evenhop.load(nodes=people, edges=edges, **options)
    edges.to_csv(tmp_path / "edges.csv", index=False)
    edges.to_parquet(tmp_path / "edges.parquet")
    for file in ("edges.csv", "edges.parquet"):
        assert_same_structure(expected, evenhop.load(nodes=people, edges=tmp_path / file, **options))
    of_all_times = evenhop.load(nodes=people, edges=edges, bipartite=bipartite, **COLUMNS)
    assert_same_structure(expected, evenhop.load(of_all_times, **window))

    network = nx.MultiDiGraph()
    network.add_nodes_from((row.id, {"label": row.label}) for row in people.itertuples())
    for row in edges.itertuples():
        target = f"thing {row.target}" if bipartite else row.target
        network.add_edge(row.source, target, kind=row.kind, amount=row.amount, at=row.at)
    assert_same_structure(expected, evenhop.load(network, **options))
    assert_same_structure(expected, evenhop.load(nodes=people, edges=network, **options))

    def tensors(rows):
        ends = torch.tensor(rows[["source", "target"]].to_numpy().T)
        return {"edge_index": ends, **{name: torch.tensor(rows[name].to_numpy()) for name in ("amount", "at")}}

    hetero = HeteroData()
    hetero["user"].y, hetero["user"].num_nodes, hetero["item"].num_nodes = torch.tensor(people.label), 30, 30
    for kind, rows in edges.groupby("kind"):
        hetero["user", kind, "item" if bipartite else "user"].update(tensors(rows))
    hetero = ToUndirected()(hetero) if bipartite else hetero
    assert_same_structure(expected, evenhop.load(hetero, weight_column="amount", time_column="at", **window))
    if not bipartite:
        data = Data(y=torch.tensor(people.label), num_nodes=30, kind=list(edges.kind), **tensors(edges))
        assert_same_structure(expected, evenhop.load(data, **options))


def test_kinds_can_be_chosen_and_a_gap_on_a_new_axis_is_found():
    people, edges = tables(1, 3000, 20_000)
    people["label"] = np.where(people.id % 2, "a", "b")
    graph = evenhop.load(nodes=people, edges=edges, **COLUMNS)
    only = evenhop.load(nodes=people, edges=edges, edge_type="pays", edge_type_column="kind")
    columns = columns_of(graph)
    assert only.degree().tolist() == columns["degree:pays"].tolist()
    is_new = columns["tenure"] < 22
    predicted = np.where(np.random.default_rng(0).random(3000) < 0.1 + 0.5 * is_new, "a", people.label)
    audit = evenhop.audit(graph, predicted, fail_above=["tenure.accuracy=0.1", "degree:pays.accuracy=0.5"])
    assert audit.findings[0]["axis"] == "tenure" and "tenure ≤" in audit.verdict
    assert [gate["passed"] for gate in audit.to_dict()["gates"]] == [False, True]


SPELLINGS = {
    "iso": lambda at: at.dt.strftime("%Y-%m-%d %H:%M:%S"),
    "zulu": lambda at: at.dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    "offset": lambda at: at.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata").astype(str),
    "day first": lambda at: at.dt.strftime("%d.%m.%Y %H:%M"),
    "month first": lambda at: at.dt.strftime("%m/%d/%Y %I:%M %p"),
    "seconds": lambda at: (at - pd.Timestamp(0)).dt.total_seconds(),
    "typed": lambda at: at,
    "typed with a zone": lambda at: at.dt.tz_localize("UTC").dt.tz_convert("America/Lima"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_times_mean_the_same_however_they_are_written(spelling, tmp_path):
    people, edges = tables(2)
    at = pd.Timestamp("2024-01-05") + pd.to_timedelta(edges["at"] * 13, "h")
    written = edges.assign(at=SPELLINGS[spelling](at))
    written.to_csv(tmp_path / "edges.csv", index=False)
    written.to_parquet(tmp_path / "edges.parquet")
    expected = columns_of(evenhop.load(nodes=people, edges=edges, time_column="at", as_of=12))
    for source in (written, tmp_path / "edges.csv", tmp_path / "edges.parquet"):
        found = columns_of(evenhop.load(nodes=people, edges=source, time_column="at", as_of="2024-01-11T13:00+01:00"))
        assert found["degree"].tolist() == expected["degree"].tolist()
        np.testing.assert_allclose(found["tenure"], expected["tenure"] * 13 / 24)


@pytest.mark.parametrize(
    ("cells", "flags", "words"),
    [
        ("01/02/2024 03/04/2024", "--time-column x", ["edges.csv", "'x'", "day or the month", "2024-01-31"]),
        ("13/02/2024 02/13/2024", "--time-column x", ["edges.csv", "'x'", "'13/02/2024'", "month first"]),
        ("2024-01-01 1704067200", "--time-column x", ["line 3", "a number among dates"]),
        ("2024-01-01 2024-02-30", "--time-column x", ["line 3", "'2024-02-30'"]),
        ("2024 2025", "--time-column x --as-of 2024-02-01", ["seconds since 1970"]),
        ("1704067200000 1704067200001", "--time-column x --as-of 2024-02-01", ["seconds since 1970"]),
        ("2024-01-01 2024-03-01", "--time-column x --since 2024", ["seconds since 1970"]),
        ("2024-01-01 2024-03-01", "--time-column x --as-of 01/02/2024", ["--as-of", "2024-01-31"]),
        ("1 2", "--as-of 2", ["--time-column"]),
        ("1 2", "--time-column x --since 2 --as-of 2", ["not before"]),
        ("1 NA", "--time-column x", ["no time", "line 3"]),
        ("5 $7", "--weight-column x", ["edges.csv", "'x'", "'$7'", "line 3"]),
        ("5 inf", "--weight-column x", ["finite weight", "line 3"]),
        ("5 7", "--weight-column y", ["no column 'y'", "--weight-column"]),
        ("p q", "--edge-type-column x --edge-type p r", ["'r'", "'p', 'q'"]),
        ("p q", "--edge-type p", ["--edge-type-column"]),
    ],
)
def test_bad_edges_are_refused_with_the_way_out(cli, cells, flags, words):
    first, second = cells.split()
    Path("nodes.csv").write_text("id,label\n1,a\n2,b\n3,a\n")
    Path("edges.csv").write_text(f"source,target,x\n1,2,{first}\n2,3,{second}\n")
    cli(f"inspect --nodes nodes.csv --edges edges.csv {flags}").refused(*words)


@pytest.mark.parametrize("options", [{"bipartite": True}, {"time_column": "at", "as_of": "scored"}])
def test_what_needs_one_graph_says_so(options):
    people, edges = tables(3)
    with pytest.raises(evenhop.InputError, match="Rewiring needs one graph among the nodes"):
        evenhop.rewire(nodes=people, edges=edges, beta=(3, 3), **options)
