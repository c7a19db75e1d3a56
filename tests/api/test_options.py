"""An option is declared once. Both front ends take it, and each names it in its own way."""

import ast
import inspect
import json
import pickle
import re
import shlex
import warnings
from pathlib import Path

import pytest
from samples import FILES, learnable, scores_for, write_rows, write_tables

import evenhop
from evenhop.cli import app
from evenhop.cli.parser import flags_of
from evenhop.support.options import ColumnOptions, EngineOptions, NodeOptions, RunOptions, TrainingOptions
from evenhop.support.options.commands import COMMANDS
from evenhop.support.spelling import with_flags, with_keywords

TABLES = {"nodes": "nodes.csv", "edges": "edges.csv"}


def test_the_same_fault_names_a_keyword_in_python_and_a_flag_in_the_shell(cli):
    graph = learnable()
    with pytest.raises(evenhop.InputError) as raised:
        evenhop.audit(graph, scores_for(graph), tails=2)
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert str(error) == "`tails` is 2; the limit is 0.001 to 0.5."
        assert with_flags(error.message) == "--tails is 2; the limit is 0.001 to 0.5."
    cli("audit anything --tails 2").refused("--tails is 2.0; the limit is 0.001 to 0.5.")


def test_a_warning_names_the_keyword_and_the_stored_page_the_flag(cli):
    write_rows("nodes.csv", [["id", "label", "code"], *([n, n % 2, "NA" if n < 5 else "b"] for n in range(12))])
    given = {"nodes": "nodes.csv", "edges": [(n, n + 1) for n in range(11)], "sensitive": "code"}
    with pytest.warns(UserWarning, match=r"`missing='NA'`.*`categorical='code'`"):
        report = evenhop.inspect(**given)
    assert "--missing NA" in report.to_dict()["warnings"][0]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        evenhop.inspect(**given, missing="NA")
        evenhop.inspect(**given, categorical="code")


@pytest.mark.parametrize(
    ("message", "in_the_shell", "in_python"),
    [
        (f"Choose {EngineOptions.engine} explicitly.", "Choose --engine explicitly.", "Choose `engine` explicitly."),
        (ColumnOptions.id_column("user id"), "--id-column 'user id'", "`id_column='user id'`"),
        (ColumnOptions.id_column(2), "--id-column 2", "`id_column=2`"),
        (NodeOptions.unlabelled("-1"), "--unlabelled=-1", "`unlabelled='-1'`"),
        (NodeOptions.missing(["NA", "?"]), "--missing NA '?'", "`missing=['NA', '?']`"),
        (NodeOptions.missing(["NA", "-"]), "--missing=NA --missing=-", "`missing=['NA', '-']`"),
        (RunOptions.force(True), "--force", "`force=True`"),
        (TrainingOptions.settings({"width": 8}), "--set width=8", "`settings={'width': 8}`"),
        (f"{NodeOptions.split}", "--split-file", "`split`"),
        ("Cannot read data/old --nodes.csv", "Cannot read data/old --nodes.csv", "Cannot read data/old --nodes.csv"),
    ],
)
def test_each_front_end_spells_an_option_and_leaves_other_text(message, in_the_shell, in_python):
    assert (with_flags(message), with_keywords(message)) == (in_the_shell, in_python)


@pytest.mark.parametrize("value", ["a b", "it's", "-1", "--force", "$(ls)", "a=b", ["-9", "x y"], ["NA", "?"]])
def test_the_flag_that_a_message_suggests_gives_the_value_that_it_meant(value):
    typed = shlex.split(with_flags(NodeOptions.missing(value)))
    _, bound, _ = app.parse_args(["inspect", *typed], exit_on_error=False)
    assert bound.arguments == {"missing": value if isinstance(value, list) else [value]}


@pytest.mark.parametrize("name", COMMANDS)
def test_python_takes_every_flag(name):
    command, function = COMMANDS[name], getattr(evenhop, "list_datasets" if name == "datasets" else name)
    flags = [each.name for each in app[name].assemble_argument_collection() if each.name.startswith("--")]
    assert len(flags) == sum(not each.is_positional for options in flags_of(command).values() for each in options)
    keywords = command.by_name({flag[2:].replace("-", "_"): None for flag in flags})
    inspect.signature(function).bind_partial(**keywords)


def test_python_writes_and_prints_what_the_command_does(cli, capsys):
    write_tables()
    ran = cli(
        f"repair {FILES} --predictions predictions.csv --axis degree --cost yes=2 --min-count 3 --out shell --json"
    )
    given = {**TABLES, "predictions": "predictions.csv", "axis": "degree", "cost": "yes=2", "min_count": 3}
    result = evenhop.repair(**given, out="python", json=True)
    assert json.loads(capsys.readouterr().out) == result.to_dict() == ran.json
    assert {file.name: file.read_bytes() for file in Path("python").iterdir()} == {
        file.name: file.read_bytes() for file in Path("shell").iterdir()
    }
    with pytest.raises(evenhop.InputError, match=r"already holds files.*`force=True`"):
        evenhop.repair(**given, out="python")
    evenhop.repair(**given, out="python", force=True)
    with pytest.raises(evenhop.InputError, match="'cost', 'costs' are the same option"):
        evenhop.repair(**given, costs={"yes": 3})


def test_an_unknown_keyword_is_refused():
    for function in (evenhop.load, evenhop.to_pyg, evenhop.audit, evenhop.theorem, evenhop.list_datasets):
        with pytest.raises(evenhop.InputError, match="no option 'frobnicate'"):
            function(frobnicate=1)


def test_the_help_keeps_the_research_commands_apart(cli):
    for_engineers, for_research = cli("--help").out.partition("Audit and repair a model")[2].split("Research")
    assert re.findall(r"^│ (\w+)", for_engineers, re.MULTILINE)[:5] == ["demo", "inspect", "audit", "compare", "repair"]
    assert {"split", "rewire", "theorem", "stress", "study"} <= set(re.findall(r"^│ (\w+)", for_research, re.MULTILINE))


def test_no_message_spells_a_flag_itself():
    flags = {option.flag for command in COMMANDS.values() for option in command.options.values()}
    spelt = []
    for file in Path(evenhop.__file__).parent.rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
                # A flag on its own is a word of a command that a page suggests.
                mentioned = set(re.findall(r"(?<![\w`-])--[a-z-]+", node.value)) & flags - {node.value}
                spelt += [(file.name, flag) for flag in mentioned]
    assert {name for name, _ in spelt} == {"commands.py"}, spelt  # The examples of `--help`.
