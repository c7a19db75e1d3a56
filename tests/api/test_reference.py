"""The generated reference is whole, and its examples run."""

import doctest
import inspect
import pkgutil
import re
from pathlib import Path

import griffe
import pytest
from commands import command_reference

import evenhop
from evenhop.methods import registry
from evenhop.support.options import TrainingOptions
from evenhop.support.options.commands import COMMANDS

ROOT = Path(__file__).parents[2]
ENTRIES = re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE)
FUNCTIONS = [path for path in ENTRIES if inspect.isfunction(pkgutil.resolve_name(path))]


def sections(thing):
    parsed = griffe.Docstring(inspect.getdoc(thing)).parse("google", warnings=False)
    return {section.kind.value: section.value for section in parsed}


def described_parameters(function):
    return {each.name for each in sections(function).get("parameters", ())}


def test_every_public_name_has_an_entry():
    modules = (evenhop, evenhop.methods, evenhop.nn)
    public = {f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    assert public - {"evenhop.__version__"} | {"evenhop.FairClassifier"} == set(ENTRIES)


@pytest.mark.parametrize("path", FUNCTIONS)
def test_a_function_describes_its_parameters_result_and_errors(path):
    function = pkgutil.resolve_name(path)
    signature, described = inspect.signature(function), sections(function)
    names = described_parameters(function)
    assert names - {"**options"} <= set(signature.parameters)
    elsewhere = described_parameters(evenhop.load) | described_parameters(evenhop.audit) if "**options" in names else ()
    assert set(signature.parameters) <= {*names, *elsewhere}
    assert ("returns" in described) == (signature.return_annotation not in (None, "None"))
    assert "raises" in described or function is evenhop.list_datasets
    assert "examples" in described


def test_every_shared_keyword_is_described_once():
    assert not described_parameters(evenhop.load) & described_parameters(evenhop.audit) - {"graph", "**options"}


@pytest.mark.parametrize("path", [path for path in ENTRIES if ">>>" in pkgutil.resolve_name(path).__doc__])
def test_the_example_runs_by_itself(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(pkgutil.resolve_name(path)), {"__name__": "example"}, path, None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


@pytest.mark.parametrize("command", COMMANDS)
def test_every_flag_in_the_help_is_described(command, cli):
    described = dict(re.findall(r"^`(--[\w-]+).*`\n:   (.*)", command_reference(), re.MULTILINE))
    in_help = set(re.findall(r"^│[ *]+(--[\w-]+)", cli(f"{command} --help").out, re.MULTILINE))
    assert "--json" in in_help
    assert [flag for flag in in_help if len(described.get(flag, "")) < 10] == []


def test_the_help_lists_every_method():
    assert set(registry.BUILT_IN) <= set(re.findall(r"[\w-]+", TrainingOptions.method.help))
