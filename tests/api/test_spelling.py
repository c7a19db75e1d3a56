"""An error or a warning names flags on the command line, and keywords in Python."""

import ast
import inspect
import pickle
import re
from pathlib import Path

import pytest
from samples import learnable, scores_for, write_rows

import evenhop
from evenhop.api.keywords import AuditKeywords
from evenhop.support.spelling import FLAGS, as_typed, keeping_flags

SOURCE = Path(evenhop.__file__).parent
VERBS = [each for name in evenhop.__all__ if inspect.isfunction(each := getattr(evenhop, name))]
KEYWORDS = {name for verb in VERBS for name in inspect.signature(verb).parameters} | set(AuditKeywords.__annotations__)
# Every word that the source puts after a flag as its value. A new word goes here, or into `spelling.PROSE`.
VALUES = {"X", "COLUMN", "none", "in", "cpu", "memory", "duckdb", "spark", "held-out", "false-positive"}
VALUES |= {"classes", "number", "labels", "ranking", "balanced_accuracy=0.6", "other-graphs", ""}


def messages():
    """Each text in the source that names a flag, with X for what is filled in."""
    for file in SOURCE.rglob("*.py"):
        if "cli" in file.parts or file.name == "spelling.py":
            continue
        passed_over = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Expr):  # A docstring.
                passed_over.add(node.value)
            elif isinstance(node, ast.JoinedStr):
                passed_over.update(node.values)
                yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in passed_over:
                yield node.value


def test_the_same_fault_names_a_keyword_in_python_and_a_flag_in_the_shell(cli):
    graph = learnable()
    with pytest.raises(evenhop.InputError) as raised:
        evenhop.audit(graph, scores_for(graph), tails=2)
    assert str(raised.value) == "`tails` is 2; the limit is 0.001 to 0.5."
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
    cli("audit anything --tails 2").refused("--tails is 2.0; the limit is 0.001 to 0.5.")


def test_a_warning_names_the_keyword_and_the_stored_page_the_flag(cli):
    write_rows("nodes.csv", [["id", "label", "code"], *([n, n % 2, "NA" if n < 5 else "b"] for n in range(12))])
    given = {"nodes": "nodes.csv", "edges": [(n, n + 1) for n in range(11)], "sensitive": "code"}
    with pytest.warns(UserWarning, match=r"`missing='NA'`.*`categorical='code'`"):
        report = evenhop.inspect(**given)
    assert "--missing NA" in report.to_dict()["warnings"][0]
    evenhop.inspect(**given, missing="NA"), evenhop.inspect(**given, categorical="code")


@pytest.mark.parametrize(
    ("written", "in_python"),
    [
        ("--min-count is 0.", "`min_count` is 0."),
        ("Give --top-k or --cost, not both.", "Give `top_k` or `costs`, not both."),
        ("Pass --id-column 'user id'; if not, --id-column 2.", "Pass `id_column='user id'`; if not, `id_column=2`."),
        ("""pass --id-column 'a'"'"'s'.""", """pass `id_column="a's"`."""),
        ("pass --unlabelled=-1; or --unlabelled 007", "pass `unlabelled=-1`; or `unlabelled='007'`"),
        ("pass --missing NA --missing '?'; or", "pass `missing=['NA', '?']`; or"),
        ("Choose another --out, or pass --force.", "Choose another output path, or pass `force=True`."),
        ("--no-header is 2", "`no_header` is 2"),
        ("rate (--set learning_rate=0.001), or", "rate (`settings={'learning_rate': 0.001}`), or"),
        ("--delimiter (`delimiter` in Python) was ignored", "`delimiter` was ignored"),
        ("Name a GRAPH, or --split-file.", "Name a `graph`, or `split`."),
    ],
)
def test_flags_and_their_values_are_respelt(written, in_python):
    assert as_typed(written) == as_typed(in_python) == in_python
    with keeping_flags():
        assert as_typed(written) == written


@pytest.mark.parametrize(
    "message",
    [
        "The model's classes are 'a --force b', '--tails' and \"it's --k 3\".",
        "Cannot read data/--seed 1/old --nodes.csv",
        "Start it with spark-submit --master yarn.",
    ],
)
def test_users_text_and_other_programs_flags_stay(message):
    assert as_typed(message) == message


def test_every_flag_stands_for_a_keyword():
    named = {re.match(r"`(\w+)", as_typed(f"--{flag} is"))[1] for flag in FLAGS if flag != "out"}
    assert named - KEYWORDS == {"batch_size"}  # It is one of the settings.


def test_no_message_in_the_source_keeps_a_flag_or_takes_prose_for_a_value():
    respelt = [as_typed(message) for message in messages() if re.search(r"(?<![^\s(])--[a-z]", message)]
    assert len(respelt) > 200
    assert [message for message in respelt if re.search("--(?!fail-X)[a-z]", message)] == []
    assert {value for message in respelt for value in re.findall(r"`\w+='([^']*)'`", message)} <= VALUES
