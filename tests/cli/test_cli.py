import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from samples import AUDIT, FILES, write_tables

import evenhop
from evenhop.cli import app
from evenhop.datasets.generated import planted_bias

COMMANDS = [name for name in app if not name.startswith("-")]


def imported_by(*arguments):
    """The modules that a command has loaded once it has succeeded."""
    code = (
        "import sys; from evenhop.cli import main; status = main(sys.argv[1:]); "
        "print(*sys.modules, file=sys.stderr); sys.exit(status)"
    )
    ran = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return set(ran.stderr.split())


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_an_example_that_parses(cli, command):
    assert f"Example: evenhop {command}" in cli(f"{command} --help").out
    example = app[command].default_command.__doc__.partition("Example: evenhop ")[2].partition("\n")[0]
    assert app.parse_args(example, exit_on_error=False)[0] is app[command].default_command


def test_heavy_libraries_are_imported_only_where_needed(cli):
    write_tables()
    assert not {"numpy", "duckdb"} & imported_by("audit", "--help")
    assert not {"torch", "numba", "ot", "altair", "pandas", "scipy.stats"} & imported_by(*AUDIT.split())


@pytest.mark.parametrize(
    "command", ["frobnicate", "audit --hops many", "audit --no-such-flag", "train chameleon", "audit", "audit nowhere"]
)
def test_bad_usage_is_one_message(cli, command):
    ran = cli(command)
    ran.refused()
    assert len(ran.err.splitlines()) == 1


def test_a_crash_has_its_own_status(cli, monkeypatch):
    monkeypatch.setattr("evenhop.api.graphs.describe_datasets", lambda: 1 / 0)
    assert cli("datasets").status == 3


def test_training_without_the_extra_names_it(cli, monkeypatch):
    monkeypatch.setattr("evenhop.api.options._TRAINING_PACKAGES", ("a_package_that_is_absent",))
    cli(f"train {FILES} --method gcn --out run").refused("[train]")
    cli("study degree-fairness --out run").refused("[train]")


def test_the_demo_finds_the_planted_bias_and_lifts_the_failed_groups(cli):
    shown = cli("demo").out
    before, after = (evenhop.load_audit(Path("evenhop-demo") / name) for name in ("model", "repaired"))
    assert {"degree", "homophily"} <= {finding["axis"] for finding in before.findings if finding["robust"]}
    for gap in ("degree.parity_mean", "degree.opportunity_mean"):
        assert after.gap(gap)["value"] < 0.06 < 0.2 < before.gap(gap)["value"]
    assert shown.index("The model") < shown.index("Lifted") < shown.index("What improved")
    assert len(shown.splitlines()) <= 25


def test_train_ends_with_the_command_that_audits_what_it_saved(cli):
    evenhop.export(planted_bias(3000, 15_000), out="my graph")
    trained = cli("train --method gcn --set epochs=30 --tails 0.3 --positive yes --out run --json", "my graph")
    _, *arguments = shlex.split(trained.err.splitlines()[-1])
    audited = cli("", *arguments, "--json").json
    assert audited["axes"]["degree"] == trained.json["axes"]["degree"]
    assert any("command" in step for finding in audited["findings"] for step in finding["next"])
