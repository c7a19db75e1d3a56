"""The manual's examples run. A `python` or `sh` block is run, a block with a title is saved under that name, an
`output` block must be in what the last command printed, and a `console` block is left alone."""

import re
import shlex
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest
from samples import scores_for, write_rows

import evenhop
from evenhop.datasets.generated import planted_bias
from evenhop.methods.registry import BUILT_IN, find_method

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if re.search("^```(python|sh)", page.read_text(), re.MULTILINE)
]
DOWNLOADED = ("bitcoin_otc/soc-sign-bitcoinotc.csv", "movielens/ml-100k.inter", "movielens/ml-100k.user")


@pytest.fixture
def users_files(cli, data_file):
    for path in map(data_file, DOWNLOADED):
        Path(path.name).symlink_to(path)
    graph = planted_bias(1500, 7000)
    ids, split = np.char.add("u", graph.ids.astype(str)), np.array(["train", "val", "test"])[graph.split]
    columns = [ids, graph.labels.texts(), split, graph.attributes["region"].texts(), *graph.features[:, :2].T]
    write_rows("nodes.csv", [["id", "label", "split", "region", "rating", "activity"], *zip(*columns, strict=True)])
    write_rows("edges.csv", [["source", "target"], *ids[np.column_stack(graph.edge_list())]])
    scores = scores_for(graph)
    for name in ("predictions.csv", "next-week.csv"):
        write_rows(name, [["id", "score_no", "score_yes"], *zip(ids, *scores.T, strict=True)])
    write_rows("risk.csv", [["id", "risk"], *zip(ids, scores[:, 1], strict=True)])
    evenhop.export(nodes="nodes.csv", edges="edges.csv", sensitive="region", out="my-graph")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, cli, users_files, dataset, monkeypatch):
    dataset("chameleon"), dataset("crocodile")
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
                ran = cli("", *arguments)
                assert program == "evenhop" and ran.status in (0, int("--fail" in line)), f"{line}\n{ran.err}"
        elif language == "output":
            assert " ".join(code.split()) in " ".join(ran.out.split())


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_method_and_setting_is_in_the_manual(name):
    manual = (ROOT / "docs" / "methods.md").read_text()
    assert all(
        f"`{word}`" in manual for word in (name, *(field.name for field in fields(find_method(name).settings_class())))
    )


def test_every_public_name_is_in_the_manual():
    manual = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in evenhop.__all__ if not re.search(rf"`{name}\b", manual)] == []
