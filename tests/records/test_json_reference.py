"""The manual's JSON reference describes every key, and real documents hold nothing that it leaves out.

The documents are held against the Markdown itself, as a reader would follow its links.
"""

import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from json_keys import HEADINGS, anchor, json_reference, keys_of
from monthly import FLAGS, monthly
from samples import learnable, scores_for
from task_samples import TASKS, numbers

import evenhop
from evenhop.records.document import to_document
from evenhop.stored.models import read_model
from evenhop.stored.rules import open_rule
from evenhop.stored.studies import read_summary

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STORED = Path(__file__).parents[1] / "stored"
PAGE = Path(__file__).parents[2] / "docs" / "json.md"
ENTRY = re.compile(r"^- \*\*`(.+?)`\*\*(?: · (.+?))?<br>", re.MULTILINE)
LINK = re.compile(r"\]\(#(.+?)\)")
OWN_MEASURE, OWN_METRIC = "wait", "errors"

GRAPH = learnable(600, classes=2)
SCORES = scores_for(GRAPH)


@cache
def sections():
    """By anchor: the type of each key, or nothing for each entry of a list of names."""
    headings_and_bodies = (section.split("\n", 1) for section in json_reference().split("\n### ")[1:])
    return {anchor(heading): dict(ENTRY.findall(body)) for heading, body in headings_and_bodies}


def is_listed(name, names):
    """A word in capitals stands for any name, but alone only for those that these tests make up."""
    patterns = [f"{OWN_MEASURE}|{OWN_METRIC}" if each.isupper() else re.sub("[A-Z]+", ".+", each) for each in names]
    return any(re.fullmatch(pattern, name) for pattern in patterns)


def faults(value, holds, path):
    """How a value departs from the type `holds`, as the reference words it."""
    if holds.strip().startswith("any value"):
        return
    if value is None:
        if "null" not in holds:
            yield f"{path} is null"
    elif isinstance(value, list):
        for entry in value:
            yield from faults(entry, holds, f"{path}[]")
    elif isinstance(value, dict) and "→" in holds:
        names, inner = holds.split("→", 1)
        listed = [name for link in LINK.findall(names) for name in sections()[link]] + re.findall('`"(.+?)"`', names)
        for name, entry in value.items():
            if listed and not is_listed(name, listed):
                yield f"{path}.{name} is not a listed name"
            yield from faults(entry, inner, f"{path}.{name}")
    elif isinstance(value, dict):
        # Of several kinds of object, it is the one that it departs from least.
        by_kind = [list(faults_of_object(value, link, path)) for link in LINK.findall(holds)]
        yield from min(by_kind, key=len, default=[f"{path} is an object"])
    elif not has_type(value, holds):
        yield f"{path} is {value!r}, which is not {holds}"


def has_type(value, holds):
    if isinstance(value, bool):
        return "true or false" in holds
    if isinstance(value, str):
        return "text" in holds or f'`"{value}"`' in holds
    if isinstance(value, int):
        return "number" in holds or f"`{value}`" in holds
    return "number" in holds.replace("whole number", "")


def faults_of_object(value, section, path):
    keys = sections()[section]
    for key, inner in value.items():
        if key in keys:
            yield from faults(inner, keys[key], f"{path}.{key}")
        else:
            yield f"{path}.{key} is not under #{section}"


@cache
def sections_by_kind():
    found = defaultdict(list)
    for section, keys in sections().items():
        if "kind" in keys:
            found[keys["kind"].strip('`"')].append(section)
    return found


def check(*documents):
    for document in documents:
        holds = " or ".join(f"[](#{section})" for section in sections_by_kind()[document["kind"]])
        assert sorted(set(faults(document, holds, document["kind"]))) == []


@pytest.mark.parametrize("record", HEADINGS, ids=HEADINGS.values())
def test_a_record_and_each_of_its_keys_has_a_description(record):
    assert record.__doc__
    assert [key.name for key in keys_of(record) if not key.description.endswith(".")] == []


def test_every_link_leads_to_one_section_and_every_section_is_linked():
    page = PAGE.read_text(encoding="utf-8").replace("<!-- generated: json -->", json_reference())
    anchors = [anchor(heading) for heading in re.findall("^#+ (.+)", page, re.MULTILINE)]
    assert len(anchors) == len(set(anchors))
    assert set(LINK.findall(page)) <= set(anchors)
    from_formats = re.findall(r"json\.md#(.+?)\)", PAGE.with_name("formats.md").read_text(encoding="utf-8"))
    assert set(sections()) == {*LINK.findall(page), *from_formats}


@pytest.mark.parametrize(
    ("path", "value"),
    [("extra", 1), ("graph.extra", 1), ("axes.degree.gaps.extra", None), ("audited", None), ("status", "fine")],
)
def test_these_tests_notice_what_the_reference_lacks(path, value):
    inner = document = as_opened(STORED / "remedy" / "audit.json")
    *above, key = path.split(".")
    for name in above:
        inner = inner[name]
    inner[key] = value
    with pytest.raises(AssertionError, match=f"audit.{path}"):
        check(document)


def as_opened(file):
    """The reference describes today's formats, to which older files are brought. They keep one key that is gone."""
    document = json.loads(file.read_text(encoding="utf-8"))
    doors = {
        "audit": lambda: evenhop.load_audit(file).to_dict(),
        "comparison": lambda: evenhop.Comparison(document).to_dict(),
        "model": lambda: to_document(read_model(file)),
        "rule": lambda: open_rule(file).to_dict(),
        "study": lambda: read_summary(file)[0],
    }
    opened = json.dumps(doors.get(document["kind"], lambda: document)())
    return json.loads(opened, object_hook=lambda table: {key: table[key] for key in table if key != "blind_model"})


def test_the_stored_samples():
    files = [file for file in STORED.rglob("*.json") if file.name != "surface.json"]
    assert len(files) > 30
    check(*map(as_opened, files))


def test_an_audit_an_inspection_and_comparisons():
    other, waits = scores_for(GRAPH, seed=1), {OWN_MEASURE: np.arange(GRAPH.nodes) % 7}
    audit = evenhop.audit(GRAPH, SCORES, measure=waits, fail_above="degree.accuracy=0.1", fail_below="recall=0.9")
    assert audit.findings
    results = [
        audit,
        evenhop.inspect(GRAPH),
        evenhop.compare(GRAPH, SCORES, other, fail_if_worse="recall=0.02"),
        evenhop.compare(audits=[STORED / "repair" / "audit.json"] * 2),
    ]
    check(*(result.to_dict() for result in results))


@pytest.mark.parametrize("task", TASKS)
def test_the_audit_of_another_task(task):
    check(evenhop.audit(**TASKS[task](), fail_above=f"degree.{task}=0.05").to_dict())


def test_a_monitor():
    nodes = monthly(0, periods=9, positives=60, fall=lambda after: 0.4, growth=0.1)
    watched = evenhop.monitor(nodes=nodes, **FLAGS, fail_if_worse="recall=0.05")
    assert watched.alerts
    check(watched.to_dict())


def test_the_axes_of_edges_with_types_weights_and_times():
    given = numbers(300)
    place = np.arange(len(given["edges"]))
    edges = given["edges"].assign(kind=np.where(place % 2, "pays", "calls"), amount=place % 9 + 1, day=place % 50)
    options = {"edges": edges, "edge_type_column": "kind", "weight_column": "amount", "time_column": "day"}
    audit = evenhop.audit(**given | options, sensitive="region").to_dict()
    assert {"degree:pays", "homophily:pays", "strength", "tenure"} <= set(audit["axes"])
    check(audit, evenhop.inspect(nodes=given["nodes"], task="number", **options).to_dict())


@pytest.mark.parametrize("fix", ["even-out", "calibrate", "lift"])
def test_a_repair_and_its_rule(fix):
    repair = evenhop.repair(GRAPH, SCORES, fix=fix, axis="degree")
    check(repair.to_dict(), repair.rule)


def test_the_stress_tests():
    results = [evenhop.split(GRAPH, gamma=2), evenhop.rewire(GRAPH, beta=(3, 10)), evenhop.theorem(fits=2)]
    check(*(result.to_dict() for result in results))


def test_what_the_commands_print_and_save(cli):
    graph = STORED / "graph"
    check(
        cli("datasets --json").json,
        cli("export --out exported --json", graph).json,
        cli("train --method constant --out run --json", graph).json,
        *(json.loads(Path(file).read_text(encoding="utf-8")) for file in ("exported/graph.json", "run/model.json")),
    )


def test_a_study_with_its_plan_and_its_runs(tmp_path):
    def fails(graph, seed, **settings):
        raise ValueError("It always does.")

    source = {
        "format": 1,
        "graphs": [{"graph": GRAPH}],
        "rewirings": ["none", {"beta": [3, 10]}],
        "splits": [{"gamma": 0}, {"gamma": 3}],
        "seeds": [0],
        "methods": ["mlp", "gcn", fails],
        "set": {"epochs": 2},
        "search": {"width": [4, 8]},
        "baseline": "mlp",
        "measures": ["low_degree_accuracy", "auc", "macro_f1", "parity_mean_above_chance"],
        "claims": [
            {"text": "Edges help.", "metrics": ["accuracy"], "lower": {"method": "mlp"}, "higher": {"method": "gcn"}}
        ],
    }
    study = evenhop.study(source, out=tmp_path / "study", workers=1, progress=False).to_dict()
    assert study["rewirings"] and study["failures"] and study["claims"]
    check(study, evenhop.list_runs(source).to_dict())

    runs = tmp_path / "study" / "runs"
    with np.load(next(runs.glob("*.npz"))) as archive:
        facts = json.loads(str(archive["facts"]))
    failure = json.loads(next(runs.glob("*.failed.json")).read_text(encoding="utf-8"))
    assert [*faults_of_object(facts, "finished-run", "facts"), *faults_of_object(failure, "failed-run", "run")] == []
