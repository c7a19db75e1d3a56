"""The free memory, within a container's or a job's limit."""

import psutil
import pytest

from evenhop.support import memory

LIMIT = 3 << 30


@pytest.fixture(autouse=True)
def machine(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUP_ROOT", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: type("Host", (), {"available": 1 << 40}))


def assert_limited():
    assert memory.free_bytes() == pytest.approx(LIMIT - psutil.Process().memory_info().rss, abs=1e7)


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/", {"memory.max": LIMIT}),
        ("0::/slurm/job/step", {"slurm/job/step/memory.max": "max", "slurm/job/memory.max": LIMIT}),
        ("5:cpu,cpuacct:/a\n4:memory:/job", {"memory/job/memory.limit_in_bytes": LIMIT}),
        ("4:memory:/docker/not-mounted", {"memory/memory.limit_in_bytes": LIMIT}),
    ],
)
def test_control_groups(tmp_path, groups, files):
    for name, content in (files | {"cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    assert_limited()


@pytest.mark.parametrize("variables", [{"MEM_PER_NODE": 3072}, {"MEM_PER_CPU": 1024, "CPUS_ON_NODE": 3}])
def test_slurm(monkeypatch, variables):
    assert memory.free_bytes() == 1 << 40
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    assert_limited()
