import json
import os
from dataclasses import dataclass
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from evenhop.cli import main
from evenhop.datasets.catalog import is_on_disk, load_dataset
from evenhop.datasets.fetch import find_local, remote

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def skip_unless_in_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def needs():
    """`needs(found, what)` skips a test for a user who lacks something, and never in CI."""
    return lambda found, what: found or skip_unless_in_ci(f"{what} is not on this machine")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("EVENHOP_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def dataset(needs, own_cache):
    @cache
    def load(name):
        needs(is_on_disk(name), f"{name}, under EVENHOP_DATA,")
        return load_dataset(name)

    return load


@pytest.fixture(scope="session")
def data_file(needs):
    def find(path):
        return needs(find_local(remote(path)), f"{path}, under EVENHOP_DATA,")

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
        return Ran(status, *capsys.readouterr())

    return run
