"""No run loses its own input, or a file that evenhop did not write."""

import errno
import fcntl
import shutil
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from samples import write_tables

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GRAPH = {"nodes": "nodes.csv", "edges": "edges.csv"}
FILES = "--nodes nodes.csv --edges edges.csv"
REPAIR = f"repair {FILES} --axis region --tolerance 0 --force --out res --predictions"


@pytest.fixture(autouse=True)
def files(cli):
    write_tables()


def is_kept(content):
    return any(each.read_bytes() == content for each in Path("res").rglob("*") if each.is_file())


@pytest.mark.parametrize("named", ["res/pred*.csv", "res", "links"])
def test_scores_by_a_pattern_or_a_folder(cli, named):
    Path("res").mkdir(), Path("links").mkdir()
    shutil.copy("predictions.csv", "res")
    Path("links/part.csv").symlink_to("../res/predictions.csv")
    assert cli(REPAIR, named).status == 0 and is_kept(Path("predictions.csv").read_bytes())


@pytest.mark.parametrize("name", [lambda: "res/pred*.csv", lambda: duckdb.read_csv("res/predictions.csv")])
def test_an_earlier_result_that_is_read_by_any_name(cli, name):
    cli(REPAIR, "predictions.csv")
    first = Path("res/predictions.csv").read_bytes()
    result = evenhop.repair(**GRAPH, predictions=name(), prediction_column="none", axis="region", tolerance=0.5)
    with pytest.raises(evenhop.InputError, match="this run"):
        result.predictions.save("res/predictions.csv")
    result.save("res", force=True)
    assert Path("res/superseded-1/predictions.csv").read_bytes() == first


def test_a_graph_that_was_loaded_earlier():
    evenhop.export(**GRAPH, out="res")
    first = Path("res/edges.csv").read_bytes()
    evenhop.rewire(evenhop.load("res"), beta=(3, 3)).save("res", force=True)
    assert Path("res/edges.csv").read_bytes() != first and is_kept(first)


@pytest.mark.parametrize("nodes", ["parts", "parts/*.csv"])
def test_a_part_of_the_node_table_takes_no_export(nodes):
    Path("parts").mkdir()
    shutil.copy("nodes.csv", "parts/0.csv")
    with pytest.raises(evenhop.InputError, match="this run reads"):
        evenhop.audit(nodes=nodes, edges="edges.csv", predictions="predictions.csv", export_nodes="parts/0.csv")
    assert Path("parts/0.csv").read_bytes() == Path("nodes.csv").read_bytes()


def test_an_input_is_known_by_a_name_that_no_symbolic_link_explains():
    Path("other.json").hardlink_to("predictions.csv")
    with pytest.raises(evenhop.InputError, match="this run reads"):
        evenhop.audit(**GRAPH, predictions="predictions.csv").save("other.json")


def test_nor_does_a_table_or_its_page(cli):
    evenhop.train(**GRAPH, method="gcn", settings={"epochs": 1}).save("run")
    for command in ("predict run", "split --gamma 1"):
        cli(f"{command} {FILES} --out nodes.csv --force").refused("this run reads")
    Path("mine.html").write_text("<p>Mine</p>")
    cli(f"split --gamma 1 {FILES} --out mine.csv --force").refused("mine.html")
    assert [cli(f"split --gamma 1 {FILES} --out new.csv --force").status for _ in range(2)] == [0, 0]


def test_force_keeps_a_users_own_files_and_overwrites_only_a_result(cli):
    Path("res").mkdir()
    for name, command in (("nodes.csv", f"export {FILES}"), ("report.html", f"inspect {FILES}")):
        for own in (b"mine", b"edited since"):
            Path("res", name).write_bytes(own + name.encode())
            assert cli(command, "--out", "res", "--force").status == 0 and is_kept(own + name.encode())
    kept = set(Path("res").iterdir())
    pd.read_csv("edges.csv").head(50).to_csv("edges.csv", index=False)
    for command in ("export", "inspect"):
        assert cli(f"{command} {FILES} --out res --force").status == 0 and set(Path("res").iterdir()) == kept


def test_where_there_are_no_locks_a_killed_runs_file_blocks_nobody(cli, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    Path(".res.evenhop-lock").write_text("4242\nanother-host\n")
    assert cli(f"inspect {FILES} --out res").status == 0
