"""The first printed sheet stands alone. Its text is read back from the PDF that a browser prints."""

import hashlib
import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pypdfium2
import pytest
from damage import shown
from monthly import FLAGS, monthly
from planted_pages import biased
from planted_tables import audit_of, comparison_of, people
from samples import AUDIT, tables, write_tables
from task_samples import TASKS

import evenhop
from evenhop.api.results import page_of
from evenhop.graph import Categories

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

STORED = Path(__file__).parents[1] / "stored"
HEADINGS = ["Verdict", "Model", "Population", "Gates", "Findings that count", "What was tried", "Main limits"]
HEADINGS += ["Made from"]
LONG = " of the Wide Western Marches" * 7
GATES = {"fail_below": ["accuracy=0.1", "recall=0.99"]}


def planted():
    graph, scores = biased()
    region = Categories(graph.attributes["region"].codes, (f"north{LONG}", f"south{LONG}"))
    return replace(graph, attributes={"region": region}), scores


@cache
def audit():
    result = evenhop.audit(*planted(), model_name=f"Scorer 7{LONG}", **GATES)
    return result, {
        "Verdict": "catches 'yes' cases less often",
        "Population": f"{result.to_dict()['audited']:,} test nodes",
        "Gates": "failed recall must not be below 0.99",
        "Findings that count": "neighbours are missed more often",
        "What was tried": "labelled nodes. None has been applied",
    }


@cache
def comparison():
    graph, scores = planted()
    labelled = np.eye(2)[graph.labels.codes]
    gates = {"fail_if_worse": ["false_positive_rate=0.9", "recall=0.01"]}
    result = evenhop.compare(graph, scores, against=labelled, model_name=f"Scorer 7{LONG}", **gates)
    return result, {
        "Verdict": "The new predictions (Scorer 7",
        "Population": f"The same {result.to_dict()['audited']['after']:,} nodes",
        "Gates": "failed recall must not be worse by more than 0.01",
        "Findings that count": "worse Recall for nodes with",
        "What was tried": "No fix was tried",
    }


@cache
def repair():
    result = evenhop.repair(*planted(), axis="degree_quantiles", model_name=f"Scorer 7{LONG}")
    return result, {
        "Verdict": "What got worse",
        "Population": f"{result.to_dict()['audited']:,} test nodes",
        "Gates": "No gate was set",
        "Findings that count": "are missed more often",
        "What was tried": "Even-out raises the bar",
    }


@cache
def monitor():
    nodes = monthly(0, periods=9, positives=80, fall=lambda after: 0.4)
    nodes["region"] = np.char.add(nodes["region"], LONG)
    gates = {"fail_if_worse": ["false_positive_rate=0.9", "recall=0.01"]}
    return evenhop.monitor(nodes=nodes, **FLAGS, model_name=f"Scorer 7{LONG}", **gates), {
        "Verdict": "Changed since period 7",
        "Population": "14,400 nodes",
        "Gates": "failed recall must not be worse by more than 0.01",
        "Findings that count": "alert For nodes with at most 2 neighbours, the recall fell",
        "What was tried": "No fix was tried",
    }


PAGES = pytest.mark.parametrize("make", [audit, comparison, repair, monitor])
"""Each makes a result of "Scorer 7", and says what its parts hold."""


def crowded(result):
    document = result.to_dict()
    document["warnings"] = [f"Doubt {number}: {'the input may be wrong. ' * 12}" for number in range(15)]
    document["gates"] = audit()[0].to_dict()["gates"] * 6
    document["provenance"]["inputs"] *= 4
    if document.get("findings"):
        first = document["findings"][0]
        document["findings"] += [first | {"text": f"{first['text']} ({number})"} for number in range(20)]
    return evenhop.Report(document)


def tight(text):
    """A PDF breaks lines anywhere, and marks a hyphen at the end of one."""
    return re.sub(r"[\s\x02\ufffe-]", "", text)


@pytest.fixture
def printed(opened, tmp_path):
    """The first sheet's text by its headings, and the page. What stands above the headings is under "".

    It checks that the sheet ends on the first piece of paper, and that the page starts on the second.
    """

    def sheet(result, paper="A4"):
        result.save(tmp_path / "report.html")
        page = opened(tmp_path / "report.html")
        assert not page.locator(".sheet").is_visible()
        with pypdfium2.PdfDocument(page.pdf(format=paper, page_ranges="1-2")) as pdf:
            first, second = (tight(each.get_textpage().get_text_range()) for each in pdf)
        assert first.endswith(tight("A gate is a limit that was set for the model."))
        assert second.startswith(tight(page.inner_text("h1"))[:100])
        parts = re.fullmatch("(.*?)".join(["", *map(tight, HEADINGS), ""]), first)
        return dict(zip(["", *HEADINGS], parts.groups(), strict=True)), page

    return sheet


def assert_holds(sheet, expected):
    assert {heading: sheet[heading] for heading, text in expected.items() if tight(text) not in sheet[heading]} == {}


@PAGES
def test_the_first_sheet_holds_the_seven_things(printed, make):
    result, expected = make()
    (sheet, page), provenance = printed(result), result.to_dict()["provenance"]
    assert_holds(sheet, expected | {"Model": "Scorer 7", "Main limits": "No other attribute"})
    assert sheet["Gates"].startswith(tight(expected["Gates"]))
    assert sheet[""].endswith(tight("No gate was set." if make is repair else "1 of 2 gates failed."))
    digests = [each["sha256"][:12] for each in provenance["inputs"]]
    assert all(tight(each) in sheet["Made from"] for each in (provenance["created"][:10], *digests))

    # The screen and Markdown open with the answer, and have the model, the population and the limits once.
    assert page.locator(".lead").bounding_box()["y"] < page.locator("header dl").bounding_box()["y"] < 800
    for text in (page.inner_text("body"), shown(result)[0]):
        assert text.count(expected["Population"]) == text.count("No other attribute") == 1 and "Scorer 7" in text


@PAGES
def test_a_crowded_sheet_fits_and_counts_what_it_leaves_out(printed, make):
    result, expected = make()
    result = crowded(result)
    sheet, _ = printed(result, "Letter" if make is audit else "A4")
    of_crowd = {"": "6 of 12 gates failed. Read the 15 warnings", "Gates": "failed recall", "Model": "Scorer 7"}
    assert_holds(sheet, expected | of_crowd)
    assert sheet["Main limits"].startswith("warningDoubt0") and "(warning:" in sheet["Main limits"]
    failed, left_out = sheet["Gates"].count("failedrecall"), re.search(r"failed:(\d+)", sheet["Gates"])
    assert failed > 0 and failed + int(left_out[1] if left_out else 0) == 6 and "passed:6" in sheet["Gates"]
    for heading, part in page_of(result.to_dict()).sheet_parts().items():
        more = re.search(r"And(\d+)more,onthenextsheets", sheet[heading])
        kept = part.items[: len(part.items) - int(more[1] if more else 0)]
        assert kept and all(tight(text[:40]) in sheet[heading] for text in kept)
        assert all(tight(text) in sheet[heading] or "infullonthenextsheets" in sheet[heading] for text in kept)


def test_a_sheet_fits_however_long_its_sentences(printed):
    document = crowded(audit()[0]).to_dict()
    document["graph"]["name"] = document["provenance"]["model_name"] = "W" * 3000
    document["warnings"][0] = f"First {'W ' * 3000} last."
    sheet, _ = printed(evenhop.Audit(document), "Letter")
    assert re.match(r"warningFirstW+\[…infullonthenextsheets…\]W+last\.And", sheet["Main limits"])


def parts_of(result):
    page = page_of(result.to_dict())
    return {"": page.sheet_status()} | {title: " ".join(part.items) for title, part in page.sheet_parts().items()}


def test_a_sheet_says_what_was_not_done():
    sheet = parts_of(audit_of(people(200)))
    assert sheet[""] == "Undecided. No gate was set." and sheet["Main limits"].startswith("Undecided is not a pass")
    assert sheet["Gates"].startswith("No gate was set") and sheet["What was tried"] == "No fix was tried."
    assert sheet["Model"].startswith("Not named") and sheet["Findings that count"].startswith("None was found")
    assert "given --no-trials" in parts_of(evenhop.audit(*biased(), no_trials=True))["What was tried"]


def test_missing_predictions_and_doubted_labels_are_among_the_limits():
    table = people()
    lacking = table.assign(prediction=table.prediction.where(table.id >= 500).astype("Int64"))
    sheet = parts_of(audit_of(lacking))
    assert "Some predictions are missing" in sheet[""] and "left out: 500" in sheet["Main limits"]
    sheet = parts_of(comparison_of(table, lacking))
    assert "Some predictions are missing" in sheet[""]
    assert "The new model has no prediction for 500 of 4,000" in sheet["Main limits"]
    assert sheet["Population"].startswith("The same 3,500 nodes")

    reviewed = table.assign(label=table.label.where(table.prediction == 1).astype("Int64"))
    for result in (audit_of(reviewed), comparison_of(table, reviewed)):
        sheet = parts_of(result)
        assert "The labels are in doubt" in sheet[""] and "cannot be known" in sheet["Main limits"]


@pytest.mark.parametrize(
    ("measure", "model"),
    [("mae", "a number"), ("f1", "a set of labels"), ("recall_at_k", "ranks items"), ("wait", "measured")],
)
def test_every_task_has_a_sheet(measure, model):
    result = evenhop.audit(**TASKS[measure]())
    sheet = parts_of(result)
    assert model in sheet["Model"] and result.findings[0]["text"] in sheet["Findings that count"]
    assert sheet[""].startswith("Gaps were found") and sheet["What was tried"].startswith("No fix was tried")


@pytest.mark.parametrize("name", ["0.1.0/audits/without-status.json", "0.2.0/audit.json", "repair/audit.json"])
def test_an_audit_that_was_stored_without_provenance_has_a_sheet(name):
    sheet = parts_of(evenhop.load_audit(STORED / name))
    assert sheet["Made from"].startswith("Made at a time that was not recorded") and all(sheet.values())
    assert name.startswith("repair") or sheet["What was tried"] == "No fix was tried."


def test_the_page_has_each_inputs_full_digest(cli):
    write_tables(tables(nodes=300))
    document = json.loads(cli(AUDIT).out)
    markdown = shown(evenhop.Audit(document))[0].partition("## What this was made from")[2]
    for name in ("nodes", "predictions"):
        digest = hashlib.sha256(Path(f"{name}.csv").read_bytes()).hexdigest()
        assert f"| {name} | {name}.csv | 300 | {digest} |" in markdown
    assert "| min count | 3 |" in markdown
