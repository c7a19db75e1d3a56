import json
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from evenhop.cli import main
from evenhop.datasets.catalog import is_on_disk, load_dataset
from evenhop.datasets.fetch import find_local, remote

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


WAYS_TO_GET = {
    "Chromium": "They need Chromium on the PATH: `apt install chromium`, or Google Chrome.",
    "Java": "They need Java 17 or 21 on the PATH: `apt install default-jre-headless`.",
    "Postgres": "They need Postgres's server programs, built with ICU: `apt install postgresql`.",
}
WAY_TO_GET_DATA = "They need public datasets. `make data` downloads those, or set EVENHOP_DATA to their folder."


def pytest_terminal_summary(terminalreporter):
    """What was skipped, and how to run it."""
    files_by_reason = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", ()):
        _, _, reason = report.longrepr
        files_by_reason[reason.removeprefix("Skipped: ").partition(" Missing: ")[0]][report.location[0]] += 1
    if files_by_reason:
        terminalreporter.section("skipped, and how to run them")
    for reason, files in sorted(files_by_reason.items()):
        terminalreporter.line(f"{files.total()} skipped. {reason}")
        terminalreporter.line(f"    In {', '.join(Path(file).name for file in sorted(files))}")


@pytest.fixture(scope="session")
def needs():
    """`needs(found, what)` skips a test for a user who lacks a program or a dataset, and fails it in CI."""

    def require(found, what):
        if not found:
            stop = pytest.fail if os.environ.get("CI") else pytest.skip
            stop(f"{WAYS_TO_GET.get(what, WAY_TO_GET_DATA)} Missing: {what}")
        return found

    return require


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVENHOP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def fixed_clock():
    """So that two runs on the same input give the same document."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOURCE_DATE_EPOCH", "1800000000")
        yield


@pytest.fixture(scope="session")
def dataset(needs, own_cache):
    @cache
    def load(name):
        needs(is_on_disk(name), name)
        return load_dataset(name)

    return load


@pytest.fixture(scope="session")
def data_file(needs):
    def find(path):
        return needs(find_local(remote(path)), path)

    return find


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    def refused(self, *words):
        assert self.status == 2, self.out + self.err
        assert "Traceback" not in self.err and not self.out
        for word in words:
            assert word in self.err


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        capsys.readouterr()
        status = main([*command.split(), *map(str, more)])
        ran = Ran(status, *capsys.readouterr())
        assert not re.search(r"\ufdd0|\\ufdd0", ran.out + ran.err), "An option in a message was left unspelt."
        return ran

    return run
