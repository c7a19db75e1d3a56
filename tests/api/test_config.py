from pathlib import Path

import pytest
from samples import without_provenance, write_tables

import evenhop

CONFIG = """
nodes = "nodes.csv"
edges = "edges.csv"
sensitive = ["region"]
min-count = 3

[audit]
predictions = "predictions.csv"
cuts = [0, 5]
threshold = 0.4
prediction-column = "none"
fail_below = { recall = 0.99, degree.worst_recall = 0.1 }
json = true

[rewire]
beta = [3, 3]
"""
TYPED = (
    "audit --nodes nodes.csv --edges edges.csv --sensitive region --min-count 3 --predictions predictions.csv "
    "--prediction-column none --cuts 0 5 --json --fail-below recall=0.99 degree.worst_recall=0.1"
)


@pytest.fixture(autouse=True)
def files(cli):
    write_tables()
    Path("flags.toml").write_text(CONFIG)


def test_a_file_gives_what_its_flags_would(cli):
    ran = cli("audit --config flags.toml")
    assert ran.status == 1 and without_provenance(ran.json) == without_provenance(cli(TYPED, "--threshold", 0.4).json)
    assert evenhop.audit(config="flags.toml").to_dict() == ran.json
    assert cli("inspect --config=flags.toml").status == 0


def test_inspect_shares_a_file_that_describes_a_model_and_no_command_drops_a_gate(cli):
    Path("model.toml").write_text('predictions = "predictions.csv"\nthreshold = 0.4\n' + CONFIG)
    expected = without_provenance(evenhop.inspect(config="flags.toml").to_dict())
    assert without_provenance(cli("inspect --config model.toml --json").json) == expected
    assert without_provenance(evenhop.inspect(config="model.toml").to_dict()) == expected
    Path("gate.toml").write_text('fail-below = ["recall=0.5"]\n' + CONFIG)
    cli("inspect --config gate.toml").refused("fail_below")


def test_the_command_line_wins_but_gates_add_up(cli):
    Path("flags.toml").write_text('fail-below = "precision=0.98"\n' + CONFIG)
    ran = cli("audit --min-count=5 --config flags.toml --fail-below recall=0.01 --top-k 9")
    limits = [(gate["gap"], gate["limit"]) for gate in ran.json["gates"]]
    assert limits == [("recall", 0.01), ("precision", 0.98), ("recall", 0.99), ("degree.worst_recall", 0.1)]
    assert ran.status == 1 and [ran.json["settings"][key] for key in ("min_count", "threshold", "top_k")] == [
        5,
        None,
        9,
    ]
    assert evenhop.audit(config="flags.toml", min_count=5, fail_below="recall=0.01", top_k=9).to_dict() == ran.json
    assert len(evenhop.audit(config="flags.toml", fail_below=()).to_dict()["gates"]) == 3


@pytest.mark.parametrize("command", ["audit", "compare", "inspect", "repair", "datasets"])
@pytest.mark.parametrize(
    ("table", "advice"),
    [
        ("[compare]\nfail-below = ['recall=0.9']", "Move it to [audit]"),
        ("[repair]\nfail_above.degree.recall = 0.1", "Move it to [audit]"),
        ("[audit]\nfail-if-worse = 'recall=0.02'", "Move it to [compare]"),
        ("[train]\nfail-belwo = 'recall=0.9'", "spelling"),
    ],
)
def test_every_command_refuses_a_gate_that_would_never_run(cli, command, table, advice):
    Path("bad.toml").write_text(table)
    cli(f"{command} --config bad.toml").refused("bad.toml", "never runs", advice)


def test_the_graph_and_flags_of_several_values(cli):
    assert cli("export --nodes nodes.csv --edges edges.csv --out mine").status == 0
    Path("flags.toml").write_text('graph = "mine"\njson = true\nbeta = [3, 3]\nout = "rewired"')
    assert cli("rewire --config flags.toml").json["kind"] == "rewiring"
    cli("rewire absent --config flags.toml --force").refused("absent")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("fail-abov = 'degree.accuracy=0.1'", "'fail_abov'"),
        ("[audt]\nseed = 1", "'audt'"),
        ("json = 'yes'", "true or false"),
        ("min-count = 3\nmin_count = 4", "twice"),
        ("seed = { a = 1 }", "a value or a list"),
        ("seed: 1", "Cannot read"),
    ],
)
def test_a_mistake_in_the_file_is_named(cli, text, words):
    Path("bad.toml").write_text(text)
    cli("audit --nodes nodes.csv --edges edges.csv --config bad.toml").refused("bad.toml", words)
