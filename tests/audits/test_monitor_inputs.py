"""Periods as users write them, stored audits as periods, and what a monitor refuses."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from monthly import FAILED, FLAGS, monthly

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
OF_AN_AUDIT = {"sensitive": "region", "threshold": 0.5, "positive": 1, "no_trials": True}


@cache
def table():
    return pd.DataFrame(monthly(3, periods=8, positives=80, fall=lambda _: 0.35))


def watch(nodes, **flags):
    return evenhop.monitor(nodes=nodes, **FLAGS | flags)


def recalls(monitor):
    return [period["overall"]["recall"]["value"] for period in monitor.periods]


@cache
def by_number():
    return watch(table())


MONTHS = pd.date_range("2023-09-01", periods=8, freq="MS")
WEEKS = pd.date_range("2024-12-02", periods=8, freq="7D")
SPELLINGS = {
    "2023-09": MONTHS.strftime("%Y-%m"),
    "Sep-23": MONTHS.strftime("%b-%y"),
    "September 2023": MONTHS.strftime("%B %Y"),
    "2023-09 as a number": MONTHS.strftime("%Y%m"),
    "2023-09 by its last day": (MONTHS + pd.offsets.MonthEnd()).strftime("%d/%m/%Y"),
    "2023-09 in seconds": MONTHS.as_unit("s").astype("int64"),
    "2023Q3": pd.period_range("2023Q3", periods=8, freq="Q").astype(str),
    "2024-W49": WEEKS.strftime("%G-W%V"),
    "2024-W49 by its Monday": WEEKS.strftime("%Y%m%d"),
    "2024-12-02/2024-12-08": WEEKS.to_period("W").astype(str),
    "week5": [f"week{each}" for each in range(5, 13)],
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_periods_are_read_in_their_order_however_they_are_written(name, tmp_path):
    nodes = table().assign(month=np.array(SPELLINGS[name])[table().month - 1]).iloc[::-1]
    nodes.to_csv(tmp_path / "nodes.csv", index=False)
    monitor = watch(tmp_path / "nodes.csv", engine="duckdb" if len(name) % 3 == 1 else "memory")
    assert recalls(monitor) == recalls(by_number()) and name.startswith(monitor.periods[0]["name"])


def test_times_fall_into_calendar_periods_and_may_stand_among_the_predictions():
    seconds = np.random.default_rng(0).integers(28 * 86_400, size=len(table()))
    times = MONTHS[table().month - 1] + pd.to_timedelta(seconds, "s")
    predictions = table()[["id", "score"]].assign(month=times).iloc[::-1]
    nodes = table().drop(columns=["month", "score"])
    assert recalls(watch(nodes, predictions=predictions, every="month")) == recalls(by_number())
    quarters = watch(nodes, predictions=predictions, every="quarter", baseline=3)
    assert [(each["name"], each["nodes"]) for each in quarters.periods] == [
        ("2023-Q3", 1600), ("2023-Q4", 4800), ("2024-Q1", 4800), ("2024-Q2", 1600),
    ]  # fmt: skip


def test_a_missing_period_is_shown_as_missing():
    nodes = table().assign(month=MONTHS.strftime("%Y-%m")[table().month - 1])
    monitor = watch(nodes[nodes.month != "2024-03"])
    assert [monitor.periods[6][key] for key in ("name", "status", "nodes", "overall")] == ["2024-03", "missing", 0, {}]
    assert "No node has a prediction in 2024-03" in " ".join(str(monitor).split())


REFUSED = {
    "is empty for 1,600 of the 12,800 nodes": lambda nodes: {
        "nodes": nodes.assign(month=nodes.month.where(nodes.month != 2))
    },
    "has no period for any node": lambda nodes: {"nodes": nodes.assign(month=np.nan)},
    "only one period, 1,": lambda nodes: {"nodes": nodes.assign(month=1)},
    "leaves no period to judge: there are 8": lambda _: {"baseline": 8},
    "spans 7,001 periods; the limit is 1,000": lambda nodes: {"nodes": nodes.assign(month=1000 * nodes.month)},
    "A period is a date, a whole number": lambda nodes: {"nodes": nodes.assign(month=nodes.month / 2)},
    "'north' .* which is not a time|which is not a time": lambda _: {"period_column": "region"},
    "has no column 'week'": lambda _: {"period_column": "week"},
    "Name the column of periods": lambda _: {"period_column": None},
    "`baseline` is required": lambda _: {"baseline": None},
    "needs dates": lambda _: {"every": "month"},
    "several times on one day": lambda nodes: {"nodes": nodes.assign(month=pd.to_datetime(nodes.id * 999, unit="s"))},
    "one queue of all the periods": lambda _: {"threshold": None, "top_k": 50},
    "audit each period": lambda nodes: {"nodes": nodes.assign(id=nodes.id % 1600)},
    "does not tell how late a label is": lambda nodes: {
        "nodes": nodes.assign(came="2024-01-31"),
        "label_time_column": "came",
    },
    "do not seem to say which edges": lambda _: {
        "edges": {"source": [0], "target": [1], "day": [200]},
        "time_column": "day",
    },
    "choose from .*'recall'": lambda _: {"fail_if_worse": "each_group.recal=0.05"},
}


@pytest.mark.parametrize("words", REFUSED)
def test_bad_input_gets_a_message(words):
    with pytest.raises(evenhop.InputError, match=words):
        watch(**{"nodes": table()} | REFUSED[words](table()))


def test_the_command_exits_with_1_while_an_alert_stands(cli):
    table().to_csv("nodes.csv", index=False)
    command = "monitor --nodes nodes.csv --period-column month --baseline 6 --threshold 0.5 --positive 1 --json"
    ran = cli(f"{command} --model-name Scorer --fail-if-worse each_group.recall=0.05 --out watched")
    assert ran.status == 1 and ran.json["provenance"]["model_name"] == "Scorer"
    assert [(each["name"], each["rows"]) for each in ran.json["provenance"]["inputs"]] == [("nodes.csv", 12_800)]
    assert cli(f"{command} --fail-if-worse each_group.recall=0.6 --out watched --force").status == 0
    assert sorted(each.name for each in Path("watched").iterdir()) == ["monitor.json", "report.html"]


@cache
def audits():
    return [evenhop.audit(nodes=rows, **OF_AN_AUDIT, cuts=[0, 3, 15]) for _, rows in table().groupby("month")]


def test_stored_audits_give_the_tables_figures_and_alert(tmp_path):
    for month, audit in enumerate(audits(), 1):
        (tmp_path / f"month-{month}").mkdir()
        audit.save(tmp_path / f"month-{month}" / "audit.json")
    stored = evenhop.monitor(audits=sorted(tmp_path.iterdir()), baseline=6, fail_if_worse="each_group.recall=0.1")
    of_table = watch(table(), cuts=[0, 3, 15])
    for name in ("recall", "precision", "selection_rate", "auc"):
        found, expected = (each.periods[-1]["overall"][name] for each in (stored, of_table))
        assert [found[key] for key in ("value", "low", "high")] == pytest.approx(
            [expected[key] for key in ("value", "low", "high")], abs=1e-3
        )
    first = next(each for each in stored.alerts if each["measure"] == "recall")
    assert (first["group"], first["since"]) == ("0–2", "month-7") and not stored.passed
    assert first["value"] == pytest.approx(
        next(each["value"] for each in of_table.alerts if each["group"] in ("0–2", FAILED))
    )
    assert len(stored.to_dict()["provenance"]["inputs"]) == 8


def test_audits_that_are_not_alike_are_refused(tmp_path):
    rows = table()[table().month == 8]
    others = {
        r"other cut points of degree.*cuts=\[0, 3, 15\]": {"nodes": rows, "cuts": [0, 5, 15]},
        "different classes": {"nodes": rows.assign(label=rows.label.map({0: "no", 1: "yes"})), "positive": "yes"},
        "different positive classes": {"nodes": rows, "positive": 0},
        "bins=5.* and .*bins=3": {"nodes": rows, "bins": 3, "cuts": [0, 3, 15]},
    }
    for words, flags in others.items():
        with pytest.raises(evenhop.InputError, match=words):
            evenhop.monitor(audits=[*audits()[:2], evenhop.audit(**OF_AN_AUDIT | flags)], baseline=2)
    refused = {
        "only one period": {"audits": audits()[:1]},
        "the limit is 2 to 1,000": {"audits": audits()[:1] * 1001},
        "order of the alphabet": {"audits": [tmp_path / f"m{each}" for each in (1, 10, 2)]},
        "as they were made": {"audits": audits(), "threshold": 0.5},
    }
    for words, flags in refused.items():
        with pytest.raises(evenhop.InputError, match=words):
            evenhop.monitor(**flags, baseline=1)
