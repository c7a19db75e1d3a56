"""The terminal's one screen, and the words of a verdict."""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import pytest
from damage import shown
from planted_pages import biased
from planted_tables import audit_of, comparison_of, in_the_south, inputs, people, wrong_where
from samples import FILES, tables, without_provenance, words, write_tables
from task_samples import numbers

import evenhop
from evenhop.report.wording.comparison import shifts
from evenhop.report.wording.slices import slice_text

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("command", ["audit", "compare --against predictions.csv --no-trials", "repair --axis degree"])
def test_the_terminal_has_one_screen_and_says_where_the_rest_is(cli, command):
    write_tables(tables(nodes=3000))
    command += f" {FILES} --predictions predictions.csv"
    ran = cli(command, "--out", "out")
    assert 2 < len(ran.out.splitlines()) <= 23 and ran.err.splitlines()[-1].endswith(str(Path("out/report.html")))
    assert not any(text in ran.out for text in ("A node is one case", "Local homophily comes", "How sure"))
    if not command.startswith("repair"):
        assert cli(command).out.splitlines()[-1].endswith("--out FOLDER writes. --json prints every figure.")


def test_the_terminal_has_the_first_command_and_no_other():
    document = evenhop.audit(*biased()).to_dict()
    for place, finding in enumerate(document["findings"]):
        finding["next"] = [{"text": "Try it.", "command": f"evenhop step-{place}-{step}"} for step in (0, 1)]
    text = words(evenhop.Audit(document))
    assert text.count("evenhop step") == 1 and "step-0-0" in text and "Try it." not in text
    assert text.endswith(".save('report.html') writes, and in .to_dict().")


@pytest.mark.parametrize(
    ("change", "note"),
    [
        (lambda table: table.drop(columns="split"), "No split is known"),
        (lambda table: table.assign(prediction=table.prediction.where(table.id > 99).astype("Int64")), "left out: 100"),
        (lambda table: table.assign(prediction=0), "Never predicted"),
        (lambda table: table.assign(prediction=(table.draw < 0.02).astype(int)), "Balanced accuracy is"),
        (lambda table: table.assign(prediction=(table.draw < 0.02).astype(int)), "Always predicting"),
        (lambda table: table.assign(region="north"), "By region: uninformative"),
    ],
)
def test_a_note_whose_absence_could_mislead_is_in_the_terminal(change, note):
    assert note in words(audit_of(change(people(1000)))) and note not in words(audit_of(people(1000)))


def test_a_constant_number_and_a_protected_attribute_are_in_the_terminal():
    given = numbers()
    assert "one and the same answer" not in words(evenhop.audit(**given))
    given["predictions"]["prediction"] = 50.0
    assert "one and the same answer" in words(evenhop.audit(**given))
    assert "This rule uses region in each decision" in words(evenhop.repair(*biased(), axis="region"))


def test_the_verdict_says_what_the_test_shows_and_nothing_of_causes():
    verdict = audit_of(in_the_south(people(), 1, 0.5)).verdict
    assert "even among nodes with the same true label" in verdict and "class mix" not in verdict


def test_a_slice_of_false_alarms_says_so():
    table = people(8000)
    record = audit_of(wrong_where(table, (table.label == 0) & (table.region == "south") & (table.degree > 5)))._record
    found = record.slices[0]
    inside = msgspec.structs.replace(found.contrast.lower, hits=26, nodes=100, value=0.26)
    outside = msgspec.structs.replace(found.contrast.higher, hits=900, nodes=1000, value=0.9)
    contrast = msgspec.structs.replace(found.contrast, measure="recall", name="0", lower=inside, higher=outside)
    text = slice_text(record, msgspec.structs.replace(found, contrast=contrast))
    assert "false-alarm rate of 74% on those labelled '0' (74 of 100" in text and "against 10% elsewhere" in text


def test_gains_and_losses_are_counted_in_the_audits_groups():
    graph, scores = biased()
    repair = evenhop.repair(replace(graph, split=None), scores, axis="degree")
    was_right, is_right = scores.argmax(axis=1) == graph.labels.codes, (repair.decisions == "yes") == graph.labels.codes
    changes = {(each["axis"], each["group"]): each for each in repair.to_dict()["repair"]["changes_by_axis"]}
    tail = repair.to_dict()["axes"]["degree"]["groups"][0]["name"]
    for key, members in {
        ("attribute:region", "south"): graph.attributes["region"].codes == 1,
        ("degree", tail): graph.degree() <= int(tail.split()[1]),
    }.items():
        expected = [np.sum(members & was_right & ~is_right), np.sum(members & ~was_right & is_right)]
        assert [changes[key]["lost"], changes[key]["gained"]] == expected and sum(expected)


# A comparison's tolerance


def test_the_tolerance_changes_the_words_alone():
    old = people(40_000)
    new = wrong_where(old, (old.label == 1) & (old.draw < 0.03))
    strict, usual = (comparison_of(old, new, tolerance=each, fail_if_worse="recall=0.01") for each in (0.001, 0.05))
    assert "That is minor." in usual.verdict and "minor" not in words(strict)
    assert (usual.status, usual.passed, usual.to_dict()["tolerance"]) == ("worse", False, 0.05)
    reworded = usual.to_dict() | {"verdict": strict.verdict, "tolerance": 0.001}
    assert without_provenance(reworded) == without_provenance(strict.to_dict())


def test_minor_changes_come_last_and_a_multiplied_rate_is_not_one():
    old = people(40_000)
    old = old.assign(prediction=old.label.mask(old.draw > 0.995, 1 - old.label))
    comparison = comparison_of(old, wrong_where(old, (old.label == 0) & (old.draw < 0.03)))
    worse = [each for each in shifts(comparison._record) if each.change.shift == "worse"]
    assert all(max(-each.change.low, each.change.high) < 0.05 for each in worse)
    assert {each.measure for each in worse if not each.is_minor} == {"false_positive_rate"}
    assert [each.is_minor for each in worse] == sorted(each.is_minor for each in worse) and worse[-1].is_minor
    assert "minor" not in comparison.verdict and "**worse, minor** Overall accuracy" in shown(comparison)[0]


def test_an_unchanged_verdict_says_how_large_a_loss_could_hide():
    old = people()
    new = old.assign(prediction=old.label.mask(old.draw < 0.1, 1 - old.label))
    comparison = comparison_of(old, new)
    widest = max(
        change["high"] if name == "false_positive_rate" else -change["low"]
        for axis, changes in comparison.to_dict()["axes"].items()
        for group in changes["groups"]
        for name, change in group["measures"].items()
        if axis != "homophily" and change and name != "selection_rate"
    )
    assert comparison.status == "unchanged" and f"One of up to {100 * widest:.1f} points" in comparison.verdict
    assert "time is ruled out" in comparison_of(old, new, tolerance=widest / 2 + 0.001).verdict
    assert "time is not ruled out" in comparison_of(old, new, tolerance=widest / 2 - 0.001).verdict


def test_no_loss_is_ruled_out_for_a_group_without_labels():
    table = people()
    table = table.assign(label=table.label.where(table.region == "north").astype("Int64"))
    verdict = comparison_of(table, table).verdict
    assert "not ruled out" in verdict and "too few cases to judge accuracy for nodes with region = south" in verdict


def test_two_audits_take_a_tolerance():
    audit = audit_of(people())
    assert "A loss above 40 points" in evenhop.compare(audits=[audit, audit], tolerance=0.2).verdict


def test_files_of_one_name_are_told_apart_without_private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    given, paths = inputs(people(500)), [Path(folder, "predictions.csv") for folder in ("march", "april")]
    for path in paths:
        path.parent.mkdir()
        given["predictions"].to_csv(path, index=False)

    def page(old, new):
        return shown(evenhop.compare(**given | {"predictions": new, "against": old}))[0]

    assert "april/predictions.csv against march/predictions.csv" in page(*paths)
    private = page(*(path.resolve() for path in paths))
    assert "the new predictions.csv against the old predictions.csv" in private and "march" not in private
