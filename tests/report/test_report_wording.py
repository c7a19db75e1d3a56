"""What the pages and the terminal say, without a browser."""

from pathlib import Path

import msgspec
import numpy as np
import pytest
from planted_pages import biased

import evenhop
from evenhop.api.results import page_of
from evenhop.records.audit import AuditRecord
from evenhop.report.documents import to_markdown
from evenhop.report.terminal import to_text
from evenhop.report.wording.repair_outcome import harm_within

STORED = Path(__file__).parents[1] / "stored"


@pytest.fixture(scope="module")
def audit():
    return evenhop.audit(*biased(), positive="yes")


def flat(page):
    return " ".join(to_text(page).split())


def with_findings(audit, folded_under):
    document = audit.to_dict()
    document["findings"] = [
        document["findings"][0] | {"text": f"Text {place}.", "folded_under": root}
        for place, root in enumerate(folded_under)
    ]
    return document


def test_the_terminal_has_a_line_for_each_other_root_and_the_page_every_finding(audit):
    page = page_of(with_findings(audit, [None, 0, None, None, None]))
    assert flat(page).count("also Nodes with") == 3 and "Text 0." not in flat(page)
    assert all(f"Text {place}." in to_markdown(page) for place in range(5))
    assert "covers 1 related finding" in to_markdown(page) and "Also found" in to_markdown(page)


def test_the_terminal_never_breaks_a_command(audit):
    document, command = with_findings(audit, [None]), "evenhop repair " + " ".join(["--nodes 'a  [b].csv'"] * 9)
    document["findings"][0]["next"] = [{"text": "Repair it.", "command": command}]
    assert command in [line.strip() for line in to_text(page_of(document), width=60).splitlines()]


def test_a_repair_of_the_first_release_says_what_it_lacks():
    assert "without a test of what got worse" in flat(page_of(evenhop.load_audit(STORED / "repair").to_dict()))


@pytest.mark.parametrize(
    ("measure", "after", "expected"),
    [
        ("recall", (0.42, 0.35, 0.5), [("recall for those with region = south fell from 66.0% to 42.0%.", True)]),
        ("recall", (0.42, 0.27, 0.59), [("to 42.0%, though that may be chance.", False)]),
        ("recall", (0.6, 0.5, 0.7), []),
        ("recall", (0.9, 0.85, 0.95), []),
        ("false_positive_rate", (0.9, 0.85, 0.95), [("rose from 66.0% to 90.0%.", True)]),
        ("selection_rate", (0.2, 0.1, 0.3), []),
    ],
)
def test_harm_inside_an_intersection_is_said_as_surely_as_it_is_known(audit, measure, after, expected):
    def record(figures):
        document = audit.to_dict()
        south = document["intersections"][-1]["groups"][1]
        south["measures"][measure] |= dict(zip(("value", "low", "high"), figures, strict=True))
        return msgspec.convert(document, AuditRecord)

    for harm, (ending, is_sure) in zip(harm_within(record(after), record((0.66, 0.53, 0.78))), expected, strict=True):
        assert harm.text.startswith("Among nodes with over") and harm.text.endswith(ending) and harm.is_sure == is_sure


def test_a_gap_in_the_other_class_is_said_as_false_alarms():
    nodes = np.arange(2000)
    is_fraud, is_new = nodes % 5 == 0, nodes % 2 == 0
    is_flagged = is_fraud | (is_new & (nodes % 3 == 0))
    labels, predicted = (np.where(each, "fraud", "honest") for each in (is_fraud, is_flagged))
    ring = np.array([nodes, np.roll(nodes, 1)]).T
    given = {"labels": labels, "sensitive": {"age": np.where(is_new, "new", "old")}, "positive": "fraud"}
    audit = evenhop.audit(ring, predicted, **given, fail_below="age.worst_recall=0.5")
    assert audit.verdict.startswith("The model wrongly flags 'honest' cases more often for nodes with age = new")
    assert audit.findings[0]["text"].startswith(
        "The model has a false-alarm rate of 33% on 'honest' cases among nodes with age = new (267 of 800), against 0%"
    )
    assert "Recall of the worst group, by age" in str(audit)
