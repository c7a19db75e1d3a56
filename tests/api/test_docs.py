"""The manual's examples run. A `python` or `sh` block is run, a block with a title is saved under that name, an
`output` block must be in what the last command printed, but for a line "…", and a `console` block is left alone."""

import re
import runpy
import shlex
import shutil
import sys
import textwrap
from dataclasses import fields
from pathlib import Path

import nbformat
import numpy as np
import pytest
from commands import summary_and_example
from nbclient import NotebookClient
from samples import scores_for, write_rows

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.methods.registry import BUILT_IN, find_method
from evenhop.support.options.commands import COMMANDS

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if re.search("^```(python|sh)", page.read_text(), re.MULTILINE)
]
DATASETS = ("chameleon", "crocodile", "movielens", "twitch-de")
DOWNLOADED = ("bitcoin_otc/soc-sign-bitcoinotc.csv", "movielens/ml-100k.inter", "movielens/ml-100k.user")


@pytest.fixture
def users_files(cli):
    graph = planted_bias(1500, 7000)
    ids, split = np.char.add("u", graph.ids.astype(str)), np.array(["train", "val", "test"])[graph.split]
    columns = [ids, graph.labels.texts(), split, graph.attributes["region"].texts(), *graph.features[:, :2].T]
    write_rows("nodes.csv", [["id", "label", "split", "region", "rating", "activity"], *zip(*columns, strict=True)])
    write_rows("edges.csv", [["source", "target"], *ids[np.column_stack(graph.edge_list())]])
    scores = scores_for(graph)
    for name in ("predictions.csv", "next-week.csv"):
        write_rows(name, [["id", "score_no", "score_yes"], *zip(ids, *scores.T, strict=True)])
    months = [f"2024-{1 + place % 8:02}" for place in range(graph.nodes)]
    write_rows("monthly.csv", [["id", "month", "score_no", "score_yes"], *zip(ids, months, *scores.T, strict=True)])
    write_rows("risk.csv", [["id", "risk"], *zip(ids, scores[:, 1], strict=True)])
    evenhop.export(nodes="nodes.csv", edges="edges.csv", sensitive="region", out="my-graph")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli, users_files, dataset, data_file, monkeypatch):
    examples = "".join(code for language, _, code in BLOCK.findall(page.read_text()) if language != "console")
    for name in DATASETS:
        if name in examples:
            dataset(name)
    for path in DOWNLOADED:
        if Path(path).name in examples:
            Path(Path(path).name).symlink_to(data_file(path))
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    namespace = {"__name__": "example"}
    for language, title, code in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(code)
        elif language == "python":
            exec(code, namespace)
        elif language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                program, *arguments = shlex.split(line, comments=True)
                if program == "python":
                    runpy.run_path(str(ROOT / "examples" / arguments[0]))
                    continue
                ran = cli("", *arguments)
                assert program == "evenhop" and ran.status in (0, int("--fail" in line)), f"{line}\n{ran.err}"
        elif language == "output":
            for passage in code.split("\n…\n"):
                assert " ".join(passage.split()) in " ".join(ran.out.split())


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_method_and_setting_is_in_the_manual(name):
    manual = (ROOT / "docs" / "methods.md").read_text()
    assert all(
        f"`{word}`" in manual for word in (name, *(field.name for field in fields(find_method(name).settings_class())))
    )


# These flags only make the longest examples short, and leave nodes to label.
SHORTENED = {
    "study": "--list",
    "stress": "--gamma 0 --no-rewiring --seeds 1 --workers 1 --set epochs=2",
    "theorem": "--fits 20",
    "sample": "--label-column none --split-column none",
}


@pytest.mark.parametrize("command", [command for command in COMMANDS if command != "demo"])  # test_cli runs that one.
def test_the_example_in_each_commands_help(command, cli, users_files, dataset):
    _, example = summary_and_example(command)
    if command == "study":
        dataset("chameleon"), dataset("squirrel"), dataset("emnlp")
    if command == "predict":
        evenhop.train("my-graph", "mlp", settings={"epochs": 1}).save("run")
    ran = cli(f"{example.removeprefix('evenhop ')} {SHORTENED.get(command, '')}")
    assert ran.status == 0, ran.err


def test_the_notebook_shows_its_results_inline(tmp_path):
    shutil.copy(ROOT / "examples" / "make_tables.py", tmp_path)
    notebook = nbformat.read(ROOT / "examples" / "first-audit.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())]
    shown = [each["text/html"] for each in outputs if "text/html" in each]
    assert [html.split()[0] for html in shown] == ["<iframe", "<table", "<iframe", "<table"]
    assert "score_fraud" in shown[-1] and "The first 10 of 12,000 rows" in shown[-1]


def test_all_that_uses_duckdb_works_in_a_notebook(tmp_path):
    """There, without ipywidgets, DuckDB refuses any change to its progress bar."""
    stored = ROOT / "tests" / "stored"
    cell = f"""
        import evenhop
        graph, scores = {str(stored / "graph")!r}, {str(stored / "models" / "gcn" / "predictions.csv")!r}
        evenhop.audit(graph, scores, engine="duckdb", export_nodes="nodes.csv")
        evenhop.study({{"graphs": [graph], "methods": ["constant"], "seeds": [0]}}, out="study", workers=1)
        evenhop.load_study("study")
    """
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(textwrap.dedent(cell))])
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert (tmp_path / "nodes.csv").exists() and "<iframe" in notebook.cells[0].outputs[-1].data["text/html"]


def test_a_notebook_shows_users_text_as_text():
    labels = np.array(["<b>", "$x$"] * 20)
    model = evenhop.train(np.array([range(39), range(1, 40)]).T, "constant", labels=labels, features=np.eye(40))
    audit = evenhop.audit(np.array([range(39), range(1, 40)]).T, labels, labels=labels, sensitive={"kind": labels})
    for shown in (model.predictions._repr_html_(), audit.by_group._repr_html_()):
        assert "&lt;b&gt;" in shown and "<b>" not in shown
