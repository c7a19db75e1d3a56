"""Files that parse well, and whose columns could be taken for something else."""

import re
import shlex
import warnings
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import torch
from samples import rate
from scipy.special import softmax
from sklearn.metrics import roc_auc_score
from torch_geometric.data import HeteroData, TemporalData

import evenhop
from evenhop.sources import Options
from evenhop.sources.sizing import bytes_needed
from evenhop.sources.values import widened

BOTH_ENGINES = pytest.mark.parametrize("engine", ["memory", "duckdb"])
IDS = np.arange(2970, 3030)
LABELS = (IDS % 3 == 0).astype(int)
SCORE = (0.3 * LABELS + np.random.default_rng(0).uniform(0.02, 0.68, 60)).round(3)
AUDIT = "audit --nodes nodes.csv --edges edges.csv --json"


@pytest.fixture(autouse=True)
def ring(cli):
    pd.DataFrame({"id": IDS, "label": LABELS, "age": IDS % 2, "region": IDS % 5}).to_csv("nodes.csv", index=False)
    write_edges()


def write_edges(**columns):
    pd.DataFrame({"source": IDS, "target": np.roll(IDS, 1)} | columns).to_csv("edges.csv", index=False)


def judge(cli, columns, *flags):
    pd.DataFrame({"id": IDS} | columns).to_csv("model.csv", index=False)
    return cli(AUDIT, "--predictions", "model.csv", *flags)


def advice(ran, flag):
    """Each use of a flag that a refusal gives, as arguments."""
    assert ran.status == 2, ran.out
    return [shlex.split(each) for each in re.findall(rf"{flag} (?:'[^']*'|\w+)", ran.err)]


def accuracy(decisions):
    return pytest.approx((decisions == LABELS).mean())


# Decisions beside scores


@BOTH_ENGINES
@pytest.mark.parametrize("name", ["predicted_label", "y_hat", "our call", "Label"])
def test_decisions_under_any_name_are_not_passed_over(cli, name, engine):
    columns = {name: SCORE >= 0.3, "prob_0": 1 - SCORE, "prob_1": SCORE}
    own, none = advice(judge(cli, columns, "--engine", engine), "--prediction-column")
    assert rate(judge(cli, columns, *own).json, "accuracy") == accuracy(SCORE >= 0.3)
    assert rate(judge(cli, columns, *none).json, "accuracy") == accuracy(SCORE > 0.5)
    assert rate(judge(cli, columns, "--threshold", 0.3).json, "accuracy") == accuracy(SCORE >= 0.3)


def test_nor_are_those_in_other_words_or_by_a_threshold_for_each_group_or_among_the_nodes(cli):
    judge(cli, {"action": np.where(SCORE > 0.3, "block", "pass"), "score": SCORE}, "--threshold", 0.5).refused(
        "'action'"
    )
    by_group = SCORE > np.where(IDS % 2, 0.4, 0.55)
    judge(cli, {"final": by_group * 1, "score": SCORE}, "--threshold", 0.5).refused("--prediction-column final")
    pd.read_csv("nodes.csv").assign(score=SCORE, call=SCORE > 0.3).to_csv("nodes.csv", index=False)
    cli(AUDIT, "--threshold", 0.5).refused("--prediction-column call")


def test_nor_are_those_beside_a_time_for_each_node(cli):
    ids = np.arange(20_000)
    score = np.random.default_rng(0).random(len(ids))
    at = pd.Timestamp("2024-01-01") + pd.to_timedelta(ids, "s")
    call = np.where(score > 0.3, "block", "pass")
    nodes = {"id": ids, "label": ids % 2, "degree": ids % 9, "at": at, "call": call, "score": score}
    pl.DataFrame({name: np.asarray(cells) for name, cells in nodes.items()}).write_parquet("timed.parquet")
    cli("audit --nodes timed.parquet --threshold 0.5").refused("'call'")


def test_true_labels_and_attributes_are_no_decisions(cli):
    columns = {"y_true": LABELS, "label": LABELS, "member": IDS % 2, "score": SCORE}
    assert rate(judge(cli, columns, "--threshold", 0.5).json, "accuracy") == accuracy(SCORE >= 0.5)
    perfect = columns | {"score": 0.2 + 0.1 * LABELS}
    assert rate(judge(cli, perfect, "--threshold", 0.5).json, "accuracy") == accuracy(0)


@BOTH_ENGINES
@pytest.mark.parametrize("score", [np.maximum(SCORE, 1 - SCORE), 1 - SCORE, SCORE], ids=["confidence", "other", "own"])
def test_one_score_is_read_as_the_decisions_show(cli, score, engine):
    columns = {"prediction": (SCORE > 0.5) * 1, "score": score}
    overall = judge(cli, columns, "--engine", engine).json["overall"]
    assert overall["auc"]["value"] == pytest.approx(roc_auc_score(LABELS, SCORE))
    by_scores = judge(cli, columns, "--threshold", 0.35, "--prediction-column", "none", "--engine", engine)
    assert rate(by_scores.json, "accuracy") == accuracy(SCORE >= 0.35)


def test_a_score_that_is_no_classs_gives_no_auc(cli):
    columns = {"prediction": (SCORE > 0.5) * 1, "score": 100 * np.maximum(SCORE, 1 - SCORE)}
    ran = judge(cli, columns)
    assert ran.json["overall"].get("auc") is None and "score_1" in ran.err
    judge(cli, columns, "--top-k", 10).refused("does not rise")


def test_a_code_among_probabilities_is_refused_and_a_long_tail_is_not():
    scores, labels = np.linspace(0, 1, 200), np.arange(200) >= 100
    with pytest.raises(evenhop.InputError, match="such as -1"):
        evenhop.audit(np.c_[:199, 1:200], np.append(-1, scores[1:]), labels=labels, threshold=0.5)
    assert evenhop.audit(np.c_[:199, 1:200], np.append(scores[:-1], 3.7), labels=labels, threshold=0.5).accuracy == 1


def test_features_with_a_shuffled_index_are_refused():
    features = pd.DataFrame({"x": np.arange(60.0)}).iloc[::-1]
    with pytest.raises(evenhop.InputError, match="rename_axis"):
        evenhop.load(np.c_[:59, 1:60], labels=LABELS, features=features)
    assert evenhop.load(np.c_[:59, 1:60], labels=LABELS, features=features.rename_axis("id")).features[0, 0] == 0


@pytest.mark.parametrize("options", [{}, {"top_k": 20}, {"threshold": 0.5}])
def test_confident_logits_keep_their_order(options):
    labels = np.arange(60) % 3
    logits = np.zeros((60, 3))
    logits[:, 1] = np.where(labels == 1, 41, 40)
    with warnings.catch_warnings(action="ignore"):
        result = evenhop.audit(np.c_[:59, 1:60], logits, labels=labels, positive=1, **options)
    assert result.to_dict()["overall"]["auc"]["value"] == 1 and softmax(logits, axis=1)[:, 1].min() == 1


def test_single_precision_becomes_the_decimal_that_numpy_prints():
    random = np.random.default_rng(0)
    for kind in (np.float32, np.float16):
        numbers = np.append(random.normal(size=5000) * 10.0 ** random.integers(-4, 3, 5000), [0, 0.7, np.inf]).astype(
            kind
        )
        assert widened(numbers).astype(kind).tolist() == numbers.tolist()
        assert np.mean(widened(numbers) == numbers.astype(str).astype(float)) > 0.97 and widened(numbers)[-2] == 0.7


# Ids


@BOTH_ENGINES
@pytest.mark.parametrize("spoilt", [["edges.csv"], ["nodes.csv"], ["edges.csv", "nodes.csv"]])
def test_3e3_is_3000_among_numbers(cli, spoilt, engine):
    for name in spoilt:
        Path(name).write_text(Path(name).read_text().replace("3000", "3e3"))
    graph = judge(cli, {"prediction": LABELS}, "--add-unknown-nodes", "--engine", engine).json["graph"]
    assert (graph["nodes"], graph["edges"]) == (60, 60)


def test_and_is_not_among_hexadecimal_ids():
    graph = evenhop.load(
        nodes={"id": ["3e3", "3000", "3af"], "label": [0, 1, 0]}, edges={"from": ["3e3"], "to": ["3af"]}
    )
    assert graph.degree().tolist() == [1, 0, 1]


@BOTH_ENGINES
@pytest.mark.parametrize("kind", ["DECIMAL(38, 0)", "HUGEINT", "parquet", "Int128", "Decimal"])
def test_ids_of_128_bits_stay_apart(kind, engine):
    ids = [10**30 + place for place in range(60)]
    pd.DataFrame({"source": map(str, ids), "target": map(str, np.roll(ids, 1))}).to_csv("edges.csv", index=False)
    if kind in ("Int128", "Decimal"):
        column = pl.Series(ids, dtype=pl.Int128) if kind == "Int128" else pl.Series(list(map(Decimal, ids)))
        nodes = pl.DataFrame({"id": column, "label": LABELS})
    else:
        own = "DECIMAL(38, 0)" if kind == "parquet" else kind
        nodes = duckdb.sql(f"SELECT ({10**30} + range)::{own} AS id, range % 2 AS label FROM range(60)")
    if kind == "parquet":
        nodes.write_parquet(nodes := "nodes.parquet")
    graph = evenhop.inspect(nodes=nodes, edges="edges.csv", engine=engine).to_dict()["graph"]
    assert (graph["nodes"], graph["edges"]) == (60, 60)


# Times

DAYS = pd.date_range("2024-02-01 01:00", periods=60)


@BOTH_ENGINES
@pytest.mark.parametrize(
    ("form", "as_of"),
    [
        ("%Y%m%d", "20240311"),
        ("%Y%m%d", "2024-03-11"),
        ("%Y%m%d%H%M%S", "20240311"),
        *((form, "11 March 2024") for form in ("%d %b %Y %H:%M:%S", "%B %d, %Y %I:%M %p", "%d-%b-%Y", "%d%b%Y:%H:%M")),
        ("%a, %d %b %Y %H:%M:%S GMT", "2024-03-11"),
        ("%a %b %d %H:%M:%S +0000 %Y", "2024-03-11"),
    ],
)
def test_dates_as_people_and_programs_write_them(cli, form, as_of, engine):
    write_edges(day=DAYS.strftime(form))
    ran = judge(
        cli,
        {"prediction": LABELS},
        "--time-column",
        "day",
        "--as-of",
        as_of,
        "--export-nodes",
        "out.csv",
        "--engine",
        engine,
    )
    assert ran.json["graph"]["edges"] == 39 and pd.read_csv("out.csv").tenure.max() == pytest.approx(39, abs=0.05)


@pytest.mark.parametrize(
    ("zone", "hours"), [("PST", -8), ("CEST", 2), ("Europe/Berlin", 1), ("GMT+3", 3), ("+05:30[Asia/Kolkata]", 5.5)]
)
def test_a_zones_name(zone, hours):
    edges = {"source": [0], "target": [1], "at": [f"2024-01-31 12:00:00 {zone}"]}
    graph = evenhop.load(nodes={"label": [0, 1]}, edges=edges, time_column="at")
    assert graph.view.times[0] == datetime(2024, 1, 31, 12, tzinfo=UTC).timestamp() - 3600 * hours


SECONDS = 1_706_749_200 + 86_400 * np.arange(60)


@BOTH_ENGINES
@pytest.mark.parametrize(
    ("times", "flags", "words"),
    [
        (SECONDS, "--as-of 20240301", ["1706749200", "20240301", "one unit"]),
        (SECONDS, "--since 20240301", ["1706749200", "20240301"]),
        (SECONDS, "--as-of 1709251200000", ["1709251200000", "one unit"]),
        (1000 * SECONDS, "--since 1709251200", ["one unit"]),
        (np.arange(60), "--as-of 20240301", ["from 0 to 59"]),
        (DAYS, "--as-of 20240301", ["2024-02-01", "20240301"]),
        (DAYS, "--as-of 2023-03-01", ["No edge is left", "2024-02-01", "2023-03-01"]),
        (np.arange(60) + 10, "--as-of region", ["No edge is left", "from 0 to 4"]),
        (SECONDS * np.where(IDS % 2, 1, 1000), "", ["'day'", "one unit"]),
        (DAYS.strftime("%Y-%m-%d %H:%M CST"), "", ["CST"]),
    ],
)
def test_times_that_cannot_be_in_one_unit(cli, times, flags, words, engine):
    write_edges(day=times)
    judge(cli, {"prediction": LABELS}, "--time-column", "day", *flags.split(), "--engine", engine).refused(*words)


def test_a_date_goes_with_seconds_as_the_refusal_advises(cli):
    write_edges(day=SECONDS)
    assert (
        judge(cli, {"prediction": LABELS}, "--time-column", "day", "--as-of", "2024-03-01").json["graph"]["edges"] == 29
    )


# Relations


@BOTH_ENGINES
@pytest.mark.parametrize(("back", "strength"), [(lambda amount: amount, 2), (lambda amount: amount[::-1], 4)])
def test_a_mirrored_type_of_edge_counts_once(cli, back, strength, engine):
    amount = np.linspace(0.5, 1.5, 60)
    there = pd.read_csv("edges.csv").assign(kind="pays", amount=amount)
    mirror = there.assign(source=there.target, target=there.source, kind="paid_by", amount=back(amount))
    pd.concat([mirror, there]).to_csv("edges.csv", index=False)
    flags = f"--edge-type-column kind --weight-column amount --export-nodes out.csv --engine {engine}"
    notes = judge(cli, {"prediction": LABELS}, *flags.split()).json["notes"]
    assert pd.read_csv("out.csv").strength.mean() == pytest.approx(strength)
    assert any("'paid_by' mirror those of 'pays'" in note for note in notes) == (strength == 2)


def test_a_heterodata_with_its_own_reverse_and_a_type_that_is_only_in_its_edges():
    rows, data = torch.arange(12), HeteroData()
    data["account"].y = rows % 2
    data["device", "has", "account"].edge_index = torch.stack([rows % 3, rows])
    data["account", "uses", "device"].edge_index = torch.stack([rows, rows % 3])
    graph = evenhop.load(data)
    assert (graph.nodes, len(graph.view.things), graph.view.kinds.names) == (12, 3, ("uses",))
    assert data.node_types == ["account"]


def test_temporal_data():
    rows = torch.arange(24)
    events = TemporalData(src=rows, dst=(rows + 1) % 24, t=rows, y=torch.ones(24))
    graph = evenhop.load(events, labels=rows % 2, time_column="t", as_of=10)
    assert (graph.nodes, graph.edges) == (24, 10)


# Tables that keep deleted rows, and workbooks


@pytest.mark.parametrize("mark", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("given", ["lake", "lake/data", "lake/**/*.parquet", "lake/data/day=1/part.parquet", "link"])
def test_the_raw_parts_of_a_table_format_are_never_read(cli, mark, given):
    for file in (Path("lake", mark), Path("lake/data/day=1/part.parquet")):
        file.parent.mkdir(parents=True)
        file.write_text("{}")
    pd.read_csv("edges.csv").to_parquet(file)
    Path("link").symlink_to("lake/data")
    ran = cli("inspect --nodes nodes.csv --edges", given)
    ran.refused("deleted rows", "own reader")
    assert "pattern" not in ran.err


def test_brackets_in_a_path_are_no_pattern_when_its_size_is_judged():
    Path("a[1]").mkdir()
    pd.read_csv("edges.csv").to_parquet("a[1]/e.parquet")
    pd.read_csv("edges.csv").to_parquet("e.parquet")
    sizes = [bytes_needed(None, Options.of({"edges": path}), [], 1) for path in ("a[1]/e.parquet", "e.parquet")]
    assert sizes[0] == sizes[1] > 0


@pytest.mark.parametrize("cell", ["#DIV/0!", "#N/A", "=1/0"])
def test_a_workbooks_errors_are_no_empty_cells(cli, cell):
    book = openpyxl.Workbook()
    book.active.sheet_state, sheet = "hidden", book.create_sheet()
    book.active = sheet
    for row in [
        ("id", "label", "region", "spare"),
        *zip(IDS.tolist(), LABELS.tolist(), ["a", "b"] * 30, [cell] * 60, strict=True),
    ]:
        sheet.append(row)
    command = "inspect --nodes nodes.xlsx --edges edges.csv --json --sensitive region"
    for column, flag, labelled in ((None, None, 60), ("C", "--missing", 60), ("B", "--unlabelled", 59)):
        if column:
            sheet["C2"], sheet[f"{column}2"] = "a", cell
        book.save("nodes.xlsx")
        (way_out,) = advice(cli(command), flag) if column else [[]]
        assert cli(command, *way_out).json["graph"]["labelled"] == labelled


@pytest.mark.parametrize("make", [Path.touch, Path.mkdir])
def test_a_file_called_as_a_column_changes_no_command(cli, make):
    make(Path("region"))
    pd.DataFrame({"id": IDS, "prediction": LABELS}).to_csv("model.csv", index=False)
    Path("graph.toml").write_text('graph = "."')
    for command in ("--nodes nodes.csv --edges edges.csv {}", ". {}", "--config graph.toml {}"):
        axes = cli("audit --predictions model.csv", *command.format("--sensitive age region").split(), "--json").json[
            "axes"
        ]
        assert list(axes)[-2:] == ["attribute:age", "attribute:region"]
