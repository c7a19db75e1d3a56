"""The inspection, split, rewiring and theorem that evenhop 0.1.0 wrote open whole."""

import json

import msgspec
import numpy as np
import pytest
from damage import STORED, read, shown
from samples import read_rows

import evenhop
from evenhop.graph import SPLIT_NAMES, Categories
from evenhop.records.inspection import InspectionRecord
from evenhop.records.rewiring import RewiringRecord
from evenhop.records.split import SplitRecord
from evenhop.records.theorem import TheoremRecord

RELEASED = STORED / "0.1.0"
RECORDS = {"inspection": InspectionRecord, "split": SplitRecord, "rewiring": RewiringRecord, "theorem": TheoremRecord}


def tables(markdown):
    return [line for line in markdown.splitlines() if line.startswith("|")]


@pytest.mark.parametrize("kind", RECORDS)
def test_todays_record_holds_every_key_and_shows_the_same_tables(kind):
    document = read(RELEASED / kind / f"{kind}.json")
    today = json.loads(msgspec.json.encode(msgspec.convert(document, RECORDS[kind])))
    assert today.pop("provenance", None) is None and today == document
    then = (RELEASED / kind / "page.md").read_text(encoding="utf-8")
    assert tables(shown(evenhop.Report(document))[0]) == tables(then) != []


def test_the_split_is_read_as_it_was_written():
    graph = evenhop.load(STORED / "graph", split=RELEASED / "split" / "split.csv")
    written = {row["id"]: row["split"] for row in read_rows(RELEASED / "split" / "split.csv")}
    assert {node: SPLIT_NAMES[part] for node, part in zip(graph.ids, graph.split, strict=True)} == written


def test_the_rewired_graph_has_what_its_sidecar_says():
    graph, account = evenhop.load(RELEASED / "rewiring"), read(RELEASED / "rewiring" / "rewiring.json")
    assert graph.edges == account["edges"] - account["edges_removed"] + account["edges_added"]
    assert graph.sensitive == ("ward",) and graph.feature_columns == ()
    assert isinstance(graph.attributes["ward"], Categories) and not isinstance(graph.attributes["age"], Categories)
    np.testing.assert_array_equal(graph.features.toarray(), np.eye(2)[np.arange(34) % 2])
