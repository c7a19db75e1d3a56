"""Machines unlike a developer's: a Windows code page, and an install with nowhere to keep compiled code."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest
from samples import AUDIT, FILES, learnable, tables, write_tables

import evenhop
from evenhop.cli import main

CLASSES = ("não", "да")


@pytest.fixture(autouse=True)
def files(cli):
    write_tables(tables(classes=CLASSES))


def run_in_cp1252(command):
    """The status, and the bytes on both streams, as when Windows redirects them."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        status = main(command.split())
    return status, out.buffer.getvalue(), err.buffer.getvalue()


@pytest.mark.parametrize(
    "command",
    [
        "demo --force",
        f"repair {FILES} --predictions predictions.csv --axis degree --min-count 3 --out да --force",
        f"split {FILES} --gamma 3 --out split.csv --force",
        "theorem --fits 5",
        "theorem --help",
        "audit да",
    ],
)
def test_a_code_page_changes_nothing_that_is_printed(cli, command):
    status, out, err = run_in_cp1252(command)
    expected = cli(command)
    assert status == expected.status != 3, err
    assert out.decode().splitlines() == expected.out.splitlines()
    assert ("да" in err.decode()) == ("да" in command)


def test_json_is_exact_in_a_code_page(cli):
    status, out, _ = run_in_cp1252(AUDIT)
    assert status == 0 and json.loads(out) == cli(AUDIT).json
    assert set(json.loads(out)["classes"]) == set(CLASSES)


def test_a_caller_may_collect_the_output_as_text():
    with redirect_stdout(io.StringIO()) as out:
        assert main(["theorem", "--fits", "5"]) == 0
    assert "α" in out.getvalue()


AS_A_USER_WITHOUT_AN_ACCOUNT = """
import sys
from unittest import mock

import evenhop.cli

with mock.patch("pwd.getpwuid", side_effect=KeyError):
    status = evenhop.cli.main()
    import evenhop.reduce.memory.smoothing, evenhop.methods.walks
print(evenhop.__file__, file=sys.stderr)
sys.exit(status)
"""


@pytest.mark.skipif(os.name != "posix", reason="only POSIX has users without a home")
def test_a_read_only_install_needs_no_home_folder(tmp_path):
    # Permissions do not bind root. A file that stands where a folder is needed stops everyone.
    package = tmp_path / "install" / "evenhop"
    shutil.copytree(Path(evenhop.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    caches = ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR", "EVENHOP_CACHE")
    environment = {name: value for name, value in os.environ.items() if name not in caches}
    environment["PYTHONPATH"] = str(package.parent)

    evenhop.export(learnable(), out="graph")
    arguments = ["rewire", "graph", "--beta", "3", "3", "--out", "out", "--json"]
    command = [sys.executable, "-c", AS_A_USER_WITHOUT_AN_ACCOUNT, *arguments]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0 and str(package) in ran.stderr, ran.stderr
    assert json.loads(ran.stdout) == evenhop.rewire("graph", beta=(3, 3)).to_dict()
    assert Path("out/report.html").is_file() and not Path("~").exists()
