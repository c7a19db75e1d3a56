"""A name that is both a dataset's and a folder's is never taken for either."""

import shutil
from pathlib import Path

import pytest
from damage import STORED, refusal

import evenhop


@pytest.mark.parametrize("name", ["actor", "cora", "facebook100:Mine"])
def test_a_folder_with_a_datasets_name_must_be_written_as_a_path(cli, name):
    shutil.copytree(STORED / "graph", name)
    assert f"Write ./{name}" in refusal(evenhop.load, name)
    assert evenhop.load(f"./{name}").nodes == evenhop.load(Path(name)).nodes == 210


def test_a_study_looks_for_such_a_folder_beside_its_own_file(cli):
    shutil.copytree(STORED / "graph", "study/cora")
    file, rest = Path("study/grid.toml"), "\nmethods = ['mlp']\nseeds = [0]"
    file.write_text("graphs = ['cora']" + rest)
    assert "Write ./cora" in refusal(evenhop.list_runs, file)
    file.write_text("graphs = ['./cora']" + rest)
    assert len(evenhop.list_runs(file).to_dict()["runs"]) == 1
