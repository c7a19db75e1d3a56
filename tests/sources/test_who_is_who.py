"""Which node a value belongs to, which class a score is for, and when two spellings are one value."""

import os
import re
import shlex
import unicodedata
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from samples import FILES, rate, read_rows, write_rows
from sklearn.tree import DecisionTreeClassifier
from toy import ACCURACY, EDGES, FROM_ZERO, IDS, LABELS, PREDICTED

import evenhop

pytestmark = pytest.mark.usefixtures("toy")
AUDIT = f"audit {FILES} --predictions predictions.csv --min-count 1 --json"


def advice_in(message, flag):
    """Each way in which a message says to pass `flag`, as arguments."""
    return [shlex.split(found) for found in re.findall(rf"{flag}[ =][^\s;]*[^\s;.,]", message)]


def write_nodes(**columns):
    columns = {"id": IDS, "label": LABELS, **columns}
    write_rows("nodes.csv", [columns, *zip(*columns.values(), strict=True)])


def group_sizes(audit, name):
    return {group["name"]: group["nodes"] for group in audit["axes"][f"attribute:{name}"]["groups"]}


def test_anything_with_a_named_index_is_joined_by_id():
    frame = pd.DataFrame({"label": LABELS, "g": ["a"] * 10 + ["b"] * 20, "x": np.arange(30.0)}).rename_axis("id")
    nodes, parts = {"id": list(range(30))[::-1]}, frame["g"].map({"a": "train", "b": "test"})
    graph = evenhop.load(
        nodes=nodes, edges=FROM_ZERO, labels=frame["label"], sensitive=frame[["g"]], features=frame[["x"]], split=parts
    )
    assert graph.labels.codes.tolist() == LABELS[::-1] and graph.features[:, 0].tolist() == nodes["id"]
    assert graph.attributes["g"].texts().tolist() == ["b"] * 20 + ["a"] * 10
    assert graph.split.tolist() == [2] * 20 + [0] * 10
    assert evenhop.audit(graph, frame["label"]).accuracy == 1


@pytest.mark.parametrize("names", [["Spam", "ham"], ["Spam", "bot", "ham"], [str(i) for i in range(12)]])
def test_score_columns_in_the_order_of_scikit_learn(names):
    x = (np.arange(30) % len(names))[:, None]
    labels = np.array(names)[x[:, 0]]
    model = DecisionTreeClassifier().fit(x, labels)
    scores, graph = model.predict_proba(x), evenhop.load(FROM_ZERO, labels=labels)
    assert evenhop.audit(graph, scores, classes=model.classes_).accuracy == 1
    assert evenhop.audit(graph, pd.DataFrame(scores, columns=model.classes_).rename_axis("id")).accuracy == 1
    for model_or_its_opposite in (scores, scores[:, ::-1]):
        for given in ({"graph": graph}, {"graph": FROM_ZERO, "labels": labels}):
            with pytest.raises(evenhop.InputError, match=r"may stand for .*, or for .*model.classes_"):
                evenhop.audit(predictions=model_or_its_opposite, **given)


def test_numbered_classes_keep_their_order_however_they_fit():
    codes = np.arange(30) % 12
    assert evenhop.audit(FROM_ZERO, np.eye(12)[codes], labels=codes).accuracy == 1
    assert evenhop.audit(FROM_ZERO, np.eye(12)[codes][:, ::-1], labels=codes).accuracy == 0


def test_a_bare_array_for_networkx_nodes_that_were_added_out_of_order():
    graph = nx.Graph()
    graph.add_nodes_from((node, {"label": LABELS[node]}) for node in np.roll(np.arange(30), 2).tolist())
    graph.add_edges_from(FROM_ZERO.tolist())
    assert evenhop.audit(graph, dict(enumerate(LABELS))).accuracy == 1
    in_its_order = [LABELS[node] for node in graph]
    with pytest.raises(evenhop.InputError, match=r"out of order.*dict\(zip"):
        evenhop.audit(graph, in_its_order)
    assert evenhop.audit(graph, dict(zip(graph, in_its_order, strict=True))).accuracy == 1
    with pytest.raises(evenhop.InputError, match=r"far better by id.*dict\(enumerate"):
        evenhop.audit(evenhop.load(graph), LABELS)


def flagged(cli, rows, header=("score_0", "score_1")):
    write_rows("predictions.csv", [["id", *header], *([node, *row] for node, row in zip(IDS, rows, strict=True))])
    ran = cli(AUDIT, "--threshold", 0.8)
    if ran.status:
        return ran
    return round(
        sum(g["nodes"] * (rate(g, "selection_rate") or 0) for g in ran.json["axes"]["degree_quantiles"]["groups"])
    )


SCORES = [(0.1, 0.9) if node % 3 else (0.3, 0.7) for node in IDS]


@pytest.mark.parametrize("last", [(0, 1.0000001), (-1e-7, 1), (0.11, 0.9)])
def test_rounding_in_probabilities_is_accepted(cli, last):
    assert flagged(cli, [*SCORES[:-1], last]) == 21


@pytest.mark.parametrize("last", [(0, 0), (0.9, 0.9), (-1, 2)])
def test_a_row_that_is_not_probabilities_is_refused_by_line(cli, last):
    flagged(cli, [*SCORES[:-1], last]).refused("predictions.csv", "line 31")


def test_logits_and_separate_sigmoids_are_read_as_such(cli):
    assert flagged(cli, [*np.log(SCORES[:-1]) + 3, (0.5, 0.5)]) == 20
    assert flagged(cli, [(0.6, high) for _, high in SCORES]) == 20


def test_probabilities_with_one_decimal_may_miss_their_sum_by_more():
    scores = np.tile([0.3, 0.3, 0.3], (30, 1))
    scores[3:] = [0.1, 0.1, 0.8]
    assert evenhop.audit(FROM_ZERO, scores, labels=[0, 1, 0] + [2] * 27).accuracy == 29 / 30


def test_a_rule_sees_probabilities_despite_rounding():
    score = np.linspace(0.02, 1.0000001, 30)
    for scores, threshold in ((score, 0.5), (np.column_stack([1 - score, score]), None)):
        repaired = evenhop.repair(FROM_ZERO, scores, labels=LABELS, threshold=threshold, axis="degree", min_count=1)
        assert repaired.rule["scores"] == "probabilities"


@pytest.mark.parametrize("form", ["probability({})", "score[{}]", "Prob ({})"])
def test_score_names_in_brackets(cli, form):
    rows = [[node, 1 - predicted, predicted] for node, predicted in zip(IDS, PREDICTED, strict=True)]
    write_rows("predictions.csv", [["id", form.format(0), form.format(1)], *rows])
    assert rate(cli(AUDIT).json, "accuracy") == ACCURACY


def test_predictions_with_their_own_name_for_the_ids(cli):
    write_rows("predictions.csv", [["nodeId", "prediction"], *zip(IDS, PREDICTED, strict=True)])
    (advised,) = advice_in(cli(AUDIT).err, "--prediction-id-column")
    for flags in (advised, ["--id-column", "nodeId"]):
        ran = cli(AUDIT, *flags)
        assert rate(ran.json, "accuracy") == ACCURACY and not ran.err
    cli(AUDIT, "--id-column", "typo").refused("'typo'")
    write_rows("predictions.csv", zip(PREDICTED, IDS, strict=True))
    assert rate(cli(AUDIT, "--prediction-id-column", 2, "--prediction-column", 1).json, "accuracy") == ACCURACY


@pytest.mark.parametrize("label", ["unknown", "awaiting", "none", "NA", "-1"])
def test_each_advice_about_a_doubtful_label_does_what_it_says(cli, label):
    write_nodes(label=[own if node % 5 else label for node, own in zip(IDS, LABELS, strict=True)])
    no_label, a_class = (cli(AUDIT, *flags) for flags in advice_in(cli(AUDIT).err, "--unlabelled"))
    assert (no_label.json["labelled"], rate(no_label.json, "accuracy"), no_label.err) == (24, 1, "")
    assert (a_class.json["labelled"], rate(a_class.json, "accuracy"), a_class.err) == (30, 0.8, "")


def test_a_warning_stands_above_the_verdict(cli):
    write_nodes(label=["unknown", *LABELS[1:]])
    ran = cli(AUDIT.removesuffix("--json"), "--out", "out")
    audit = evenhop.load_audit("out")
    (warning,) = audit.to_dict()["warnings"]
    assert ran.err.startswith(f"evenhop: warning: {warning}\n") and warning not in audit.to_dict()["notes"]
    before_verdict, after_verdict = Path("out/report.html").read_text().split(audit.verdict[:20], 1)
    assert "Read the 1 warning" in before_verdict
    # The printed sheet comes first, and has the warning among its limits.
    _, on_screen = after_verdict.split("--unlabelled unknown", 1)
    for text in (" ".join(ran.out.split()), on_screen):
        assert text.count("--unlabelled unknown") == 1
        assert text.index("--unlabelled unknown") < text.index(audit.verdict[:20])


def test_na_among_the_values_of_an_attribute(cli):
    write_nodes(sex=["f", "m", "NA"] * 10, age=[30, 40, -999] * 10)
    assert not cli(AUDIT).err
    warned = cli(AUDIT, "--sensitive", "sex")
    assert group_sizes(warned.json, "sex") == {"f": 10, "m": 10, "NA": 10}
    for flag, third in (("--missing", "missing"), ("--categorical", "NA")):
        ran = cli(AUDIT, "--sensitive", "sex", *advice_in(warned.err, flag)[0])
        assert group_sizes(ran.json, "sex") == {"f": 10, "m": 10, third: 10} and not ran.err
    assert group_sizes(cli(AUDIT, "--sensitive", "age", "--missing", "-999").json, "age")["missing"] == 10
    assert "--missing NA" in cli(f"train {FILES} --method constant --group sex --out run").err


@pytest.mark.parametrize("other", ["2", "north"])
def test_values_that_differ_in_leading_zeros(cli, other):
    write_nodes(zone=["01", "1", "001", other, other] * 6)
    warned = cli(AUDIT, "--sensitive", "zone")
    assert group_sizes(warned.json, "zone") == {"1": 18, other: 12}
    apart, advised = {"001": 6, "01": 6, "1": 6, other: 12}, advice_in(warned.err, "--categorical")[0]
    assert group_sizes(cli(AUDIT, "--sensitive", "zone", *advised).json, "zone") == apart
    assert cli(f"export {FILES} --sensitive zone --out exported", *advised).status == 0
    assert group_sizes(evenhop.audit("exported", "predictions.csv").to_dict(), "zone") == apart


def test_classes_that_differ_in_leading_zeros(cli):
    write_nodes(label=[["01", "1"][label] for label in LABELS])
    write_rows("predictions.csv", [["id", "prediction"], *zip(IDS, [["01", "1"][p] for p in PREDICTED], strict=True)])
    (advised,) = advice_in(cli(AUDIT).err, "--categorical")
    audit = cli(AUDIT, *advised).json
    assert (audit["classes"], rate(audit, "accuracy")) == (["01", "1"], ACCURACY)
    assert cli(f"train {FILES} --method gcn --set epochs=2 --out run", *advised).status == 0
    assert cli(f"predict run {FILES} --out again.csv", *advised).status == 0
    assert list(read_rows("again.csv")[0])[-2:] == ["score_01", "score_1"]


def test_padded_codes_still_match_plain_numbers(cli):
    write_nodes(label=[f"0{label}" for label in LABELS])
    ran = cli(AUDIT)
    assert rate(ran.json, "accuracy") == ACCURACY and not ran.err


def test_two_unicode_forms_are_one_value(cli):
    composed, apart = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))
    write_nodes(label=[["tea", composed][label] for label in LABELS], shop=[composed, apart] * 15)
    write_rows(
        "predictions.csv", [["id", "prediction"], *zip(IDS, [["tea", apart][p] for p in PREDICTED], strict=True)]
    )
    audit = cli(AUDIT, "--sensitive", "shop").json
    assert rate(audit, "accuracy") == ACCURACY and group_sizes(audit, "shop") == {composed: 30}


@pytest.mark.parametrize(
    ("names", "warns"),
    [(("user_id", "item_id"), True), (("customerId", "merchantId"), True), (("user", "movie"), True)]
    + [(names, False) for names in (("id_1", "id_2"), ("from_user", "to_user"), ("u", "v"), ("txId1", "txId2"))],
)
def test_edge_columns_named_for_different_things(cli, names, warns):
    write_rows("edges.csv", [names, *EDGES])
    assert ("one kind of node" in cli(AUDIT).err) == warns


@pytest.mark.parametrize("more", [[], ["--add-unknown-nodes"]])
def test_ends_that_another_column_holds(cli, more):
    write_nodes(id=[9000 + node for node in IDS], row_id=IDS)
    ran = cli(f"inspect {FILES}", *more)
    ran.refused("'row_id'")
    assert "--add-unknown-nodes" not in ran.err
    assert cli(f"inspect {FILES} --json", *advice_in(ran.err, "--id-column")[0]).json["graph"]["edges"] == 42


@pytest.mark.parametrize("more", [[], ["--add-unknown-nodes"]])
def test_ends_that_count_from_one(cli, more):
    write_rows("nodes.csv", [["label"], *([label] for label in LABELS)])
    cli(f"inspect {FILES}", *more).refused("edges seem to count from 1")


def test_ends_that_are_row_numbers(cli):
    write_nodes(id=[f"user{node}" for node in IDS])
    write_rows("edges.csv", FROM_ZERO)
    (advised,) = advice_in(cli(f"inspect {FILES}").err, "--id-column")
    assert cli(f"inspect {FILES} --json", *advised).json["graph"]["edges"] == 42


def test_twitch_as_published(cli, needs):
    folder = Path(os.environ.get("EVENHOP_DATA", "")) / "twitch_de"
    needs(folder.exists(), "Twitch DE")
    flags = ["--nodes", folder / "DE_target.csv", "--edges", folder / "DE_edges.csv", "--label-column", "mature"]
    (advised,) = advice_in(cli("inspect", *flags).err, "--id-column")
    assert advised == ["--id-column", "new_id"]
    audit = cli("audit --prediction-column partner --json", *flags, *advised).json
    nodes, edges = pd.read_csv(folder / "DE_target.csv", index_col="new_id"), pd.read_csv(folder / "DE_edges.csv")
    alike = nodes["mature"][edges["from"]].to_numpy() == nodes["mature"][edges["to"]].to_numpy()
    assert rate(audit, "accuracy") == (nodes["mature"] == nodes["partner"]).mean()
    assert (audit["graph"]["edges"], audit["graph"]["homophily"]) == (len(edges), alike.mean())
