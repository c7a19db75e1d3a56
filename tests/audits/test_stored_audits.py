"""Audits and comparisons that earlier versions stored open whole, in today's shape."""

import re

import pytest
from damage import GONE, STORED, at, changed, paths, read, refusal, shown, write
from samples import words

import evenhop

FIRST_RELEASE = "0.1.0/audits/without-status.json"
AUDITS = [
    FIRST_RELEASE,
    "0.1.0/audits/measured-with-missing-predictions.json",
    "0.2.0/audit.json",
    "0.2.0/audits/measured.json",
    "repair/audit.json",
    "remedy/audit.json",
    *(f"tasks/{name}.json" for name in ("number", "labels", "ranking", "measure", "measured-classes")),
]
COMPARISONS = ["comparison.json", "tasks/comparison.json", "0.1.0/comparisons/measured.json", "0.2.0/comparison.json"]
RATES = ("accuracy", "selection_rate", "recall", "false_positive_rate", "precision", "auc")
ROLES = {"node file": "nodes", "edge file": "edges"}
OF_TRAINING = {
    "method": "method",
    "backbone": "backbone",
    "training seed": "seed",
    "selected epoch": "selected_epoch",
    "method settings": "settings",
}


def values(document):
    return {path: value for path in paths(document) if not isinstance(value := at(document, path), dict | list)}


def value_now(new, old, path):
    """What today's document has for a key of the old one, by the upgrade steps in the changelog."""
    *above, key = path
    if path[0] == "measured":
        if path[1] in ("findings", "gates"):
            first = len(old[path[1]])
            value = at(new, (path[1], first + path[2], *path[3:]))
            return value - first if key == "folded_under" and value is not None else value
        if path[1] == "axes" and path[3:] == ("p_value",):
            return new["axes"][path[2]]["p_value_of_means"]
        return at(new, path[1:])
    if above[-1:] == ["inputs"]:
        provenance = at(new, above[:-1])["provenance"]
        assert provenance["created"] is None
        if key in OF_TRAINING:
            return provenance["settings"][OF_TRAINING[key]]
        return {each["role"]: each["name"] for each in provenance["inputs"]}[ROLES.get(key, key)]
    holder = at(new, above)
    if key in ("accuracy", "balanced_accuracy") and "overall" in holder:
        return holder["overall"][key] and holder["overall"][key]["value"]
    if key in (*RATES, "accuracy_low", "accuracy_high") and "in_gaps" in holder:
        name, end = key.split("_") if key.startswith("accuracy_") else (key, "value")
        return holder["measures"][name] and holder["measures"][name][end]
    return holder[key]


def require_whole(old, new):
    """Only what describes a document itself may differ. Sentences may move, and two statuses become the graver."""
    for path, value in values(old).items():
        of_inner_audit = path[0] == "measured" and path[1] in ("kind", "task", "verdict", "status")
        if path[-1] == "format" or "rule" in path or of_inner_audit:
            continue
        if path[-2:-1] in (("notes",), ("warnings",)):
            holder = new if path[0] == "measured" else at(new, path[:-2])
            assert value in [*holder["notes"], *holder.get("warnings", ())], path
        elif "measured" in old and "axes" in path and path[-1] == "status":
            both = {each["axes"][path[-2]]["status"] for each in (old, old["measured"])}
            graver = next(each for each in ("gaps", "undecided", "clear") if each in both)
            assert new["axes"][path[-2]]["status"] == graver, path
        elif path[0] == "measured" and "unsettled" in path:
            assert value in at(new, path[1:-1]), path
        elif path[:2] == ("measured", "scope") and path[2] in ("has_scores", "positive_is_assumed"):
            assert value is False  # They spoke of a classifier, and the inner audit had none.
        else:
            assert value_now(new, old, path) == value, path


@pytest.mark.parametrize("sample", AUDITS)
def test_a_stored_audit_loses_nothing(sample, tmp_path):
    old, audit = read(STORED / sample), evenhop.load_audit(STORED / sample)
    new = audit.to_dict()
    require_whole(old, new)
    assert new["format"] == 3 and not {"accuracy", "measured"} & set(new)
    assert not set(new["notes"]) & set(new["warnings"])
    assert old["verdict"] in words(audit)
    audit.save(tmp_path / "audit.json")
    assert evenhop.load_audit(tmp_path).to_dict() == new
    assert evenhop.compare(audits=[audit, audit]).status == "unchanged"


@pytest.mark.parametrize("sample", COMPARISONS)
def test_a_stored_comparison_loses_nothing(sample):
    old = read(STORED / sample)
    comparison = evenhop.Comparison(old)
    require_whole(old, comparison.to_dict())
    assert comparison.to_dict()["format"] == 3 and old["verdict"] in words(comparison)


def test_what_the_first_release_did_not_record_is_null():
    audit = evenhop.load_audit(STORED / FIRST_RELEASE).to_dict()
    unknown = [audit["scope"]["due"], audit["settings"]["population"], audit["overall"]["auc"], audit["gates"][0]["on"]]
    assert unknown == [None] * 4 and {each["cause"] for each in audit["findings"]} == {None}
    assert [gate["fails"] for gate in audit["gates"]] == ["above", "below"]


def test_an_audit_of_the_first_release_is_never_clear():
    audit = evenhop.load_audit(STORED / "repair")
    assert {audit.status, *(axis["status"] for axis in audit.to_dict()["axes"].values())} == {"undecided"}


def test_a_finding_of_the_first_release_has_the_figures_that_its_sentence_quotes():
    audit = evenhop.load_audit(STORED / FIRST_RELEASE)
    assert len(audit.findings) == 3
    for finding in audit.findings:
        lower, higher = finding["contrast"]["lower"], finding["contrast"]["higher"]
        quoted = [int(number) for pair in re.findall(r"\((\d+)\)|(\d+)%", finding["text"]) for number in pair if number]
        assert quoted == [lower["nodes"], round(100 * lower["value"]), round(100 * higher["value"]), higher["nodes"]]
        assert finding["value"] == pytest.approx(higher["value"] - lower["value"])
        assert finding["text"] in shown(audit)[0].replace("\\", "")


def test_missing_predictions_still_fail_a_gate_when_only_the_uneven_groups_were_stored():
    sample = STORED / "0.1.0/audits/measured-with-missing-predictions.json"
    (gate,) = evenhop.compare(audits=[sample, sample], fail_if_worse="accuracy=0.5").to_dict()["gates"]
    assert (gate["reason"], gate["coverage"]["group"]) == ("missing_predictions", "≤ 4")


@pytest.mark.parametrize(
    ("path", "value", "key"),
    [
        (("accuracy",), 0.5, "accuracy"),
        (("axes", "degree", "groups", 0, "recall"), 0.1, "recall"),
        (("gates",), GONE, "gates"),
        (("status",), GONE, "status"),
        (("measured", "gates"), GONE, "gates"),
        (("measured", "axes", "degree", "groups", 0, "name"), "other", "measured"),
    ],
)
def test_a_migration_hides_no_damage(path, value, key, tmp_path):
    spoilt = changed(read(STORED / "0.2.0/audits/measured.json"), path, value)
    assert f"`{key}`" in refusal(evenhop.load_audit, write(tmp_path / "audit.json", spoilt))
