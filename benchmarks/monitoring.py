"""How often a monitor raises a false alarm, how soon it finds a decay, and how long it takes.

python benchmarks/monitoring.py [steady] [found] [speed] [--runs 500] [--first-seed 0] [--only WORD]
"""

import argparse
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from engines import write_graph
from timing import alone, print_table, seconds

import evenhop

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from monthly import BASELINE, FAILED, FLAGS, growing, labelled_by_flags, monthly, with_late_labels

Rows = Iterator[list[object]]
Inputs = dict[str, Any]
PERIODS = BASELINE + 24


def table(seed: int, **settings: Any) -> Inputs:
    return {"nodes": monthly(seed, **{"periods": PERIODS, "base_rate": 1 / 3} | settings)}


def graph(seed: int, **settings: Any) -> Inputs:
    nodes, edges = growing(seed, PERIODS, **settings)
    return {"nodes": nodes, "edges": edges, "time_column": "time", "as_of": "at"}


def late(seed: int, **flags: Any) -> Inputs:
    return {"nodes": with_late_labels(table(seed)["nodes"], seed)} | flags


def by_flags(seed: int) -> Inputs:
    return {"nodes": labelled_by_flags(table(seed)["nodes"], seed, lambda month: 0.3 - 0.005 * month), "maturity": 0}


def heavy_tailed(random: np.random.Generator, rings: int) -> np.ndarray:
    return np.minimum(2 * (1 + random.pareto(1.5, rings)), 80).astype(int)


STEADY: dict[str, Callable[[int], Inputs]] = {
    "independent errors": table,
    "rings of 10": partial(table, ring=10),
    "15% of the nodes in rings of 5": partial(table, ring=5, in_rings=0.15),
    "rings of 2 to 80, heavy-tailed": partial(table, ring=heavy_tailed),
    "a shock to each whole period": partial(table, shock=0.25),
    "a graph that grows, with ever more links": partial(graph, first=600, more_links=0.15),
    "a graph that grows, with ever fewer links": partial(graph, first=600, more_links=-0.08),
    "late labels, with their times": partial(late, label_time_column="came"),
    "late labels, without times": late,
    "labels on the flagged, and on ever fewer others": by_flags,
}


def watched(inputs: Inputs) -> dict[str, Any]:
    return evenhop.monitor(**FLAGS, **inputs)._document


def worst_z(monitor: dict[str, Any], period: int, group: str | None = None) -> float:
    """A fixed band's statistic: how far a recall is below its baseline, in standard errors of one period."""

    def recalls(each: dict[str, Any]) -> dict[tuple[str, str], dict[str, float]]:
        found = {(own["axis"], own["group"]): own["measures"].get("recall") for own in each["groups"]}
        return {key: figure for key, figure in (found | {("", ""): each["overall"].get("recall")}).items() if figure}

    baseline, scores = list(map(recalls, monitor["periods"][:BASELINE])), [0.0]
    for key, now in recalls(monitor["periods"][period]).items():
        if group in (None, key[1]) and (before := [each[key] for each in baseline if key in each]):
            usual = np.average([each["value"] for each in before], weights=[each["cases"] for each in before])
            scores.append((usual - now["value"]) / np.sqrt(max(usual * (1 - usual), 1e-9) / now["cases"]))
    return max(scores)


def seeds_of(arguments: argparse.Namespace) -> range:
    return range(arguments.first_seed, arguments.first_seed + arguments.runs)


def steady(arguments: argparse.Namespace) -> Rows:
    for name, inputs in STEADY.items():
        if arguments.only in name:
            found = []
            for seed in seeds_of(arguments):
                monitor = watched(inputs(seed))
                z = max(worst_z(monitor, period) for period in range(BASELINE, PERIODS))
                found.append([bool(monitor["alerts"]), bool(monitor["known"]), z])
            alerts, known, z = np.transpose(found)
            band = [f"{(z > 3).mean():.1%}", f"{np.quantile(z, 1 - alerts.mean()):.2f}", f"{np.quantile(z, 0.95):.2f}"]
            yield [name, f"{alerts.mean():.1%}", f"{known.mean():.0%}", *band]


def broken(seed: int, score: Callable[[np.ndarray], np.ndarray]) -> Inputs:
    nodes = table(seed, periods=BASELINE + 2)["nodes"]
    is_broken = (nodes["degree"] <= 2) & (nodes["month"] > BASELINE)
    nodes["score"] = np.where(is_broken, score(nodes["score"]), nodes["score"])
    return {"nodes": nodes, "label_column": "none"}


def found(arguments: argparse.Namespace) -> Rows:
    falls = {"falls by 15 points": (2, lambda after: 0.15), "loses 3 points a period": (6, lambda after: 0.03 * after)}
    for name, (within, fall) in falls.items():
        for recall in (0.8, 0.7, 0.6) if arguments.only in name else ():
            outcomes = []
            for seed in seeds_of(arguments):
                monitor = watched(table(seed, periods=BASELINE + within, fall=fall, recall=recall))
                z = max(worst_z(monitor, period, FAILED) for period in range(BASELINE, BASELINE + within))
                is_found = any((each["group"], each["measure"]) == (FAILED, "recall") for each in monitor["alerts"])
                outcomes.append([is_found, z > 3, z > arguments.band])
            yield [f"a recall of {recall:.0%} {name}", within, *(f"{each:.1%}" for each in np.mean(outcomes, axis=0))]
    faults = {"halved": lambda score: score / 2, "stuck at their mean": lambda score: 0 * score + 0.25}
    for name, score in faults.items():
        if arguments.only in f"no labels, {name}":
            monitors = (watched(broken(seed, score)) for seed in seeds_of(arguments))
            share = np.mean([any(each["group"] == FAILED for each in monitor["alerts"]) for monitor in monitors])
            yield [f"no labels, and the scores are {name}", 2, f"{share:.1%}", "", ""]


def write_timed_graph(folder: str, edges: int) -> None:
    """As `engines.write_graph`, with 24 months and times. From the 13th, positives of low degree score lower."""
    write_graph(folder, edges)
    with duckdb.connect() as database:
        database.execute(f"""
            CREATE TABLE nodes AS SELECT id, label,
                TIMESTAMP '2024-01-01' + to_seconds((hash(id, 7) % 63100000)::BIGINT) AS scored,
                score - if(scored >= '2025-01-01' AND id > {800_000 * edges // 10}, 0.1 * label, 0) AS score
            FROM '{folder}/nodes.parquet';
            CREATE TABLE edges AS SELECT *,
                TIMESTAMP '2020-01-01' + to_seconds((hash(source, target) % 180000000)::BIGINT) AS time
            FROM '{folder}/edges.parquet';
            COPY (SELECT *, if(score >= 0.5 OR hash(id, 8) % 10 = 0, label, NULL) AS reviewed FROM nodes)
                TO '{folder}/nodes.parquet';
            COPY edges TO '{folder}/edges.parquet'""")


def timed(verb: str, folder: str, flags: Inputs) -> tuple[float, dict[str, Any]]:
    warnings.simplefilter("ignore")
    own = {"period_column": "scored", "every": "month", "baseline": BASELINE}
    results, flags = [], flags | {"threshold": 0.5} | (own if verb == "monitor" else {"no_trials": True})
    return seconds(lambda: results.append(getattr(evenhop, verb)(folder, **flags))), results[0].to_dict()


def largest_difference(first: Any, second: Any) -> float:
    """Infinite if anything but a number differs."""
    if isinstance(first, dict) and first.keys() == second.keys():
        return max((largest_difference(first[key], second[key]) for key in first if key != "provenance"), default=0)
    if isinstance(first, list) and len(first) == len(second):
        return max(map(largest_difference, first, second), default=0)
    return abs(first - second) if isinstance(first, float) else 0 if first == second else np.inf


def speed(arguments: argparse.Namespace) -> Rows:
    settings = {
        "timed edges": ({"time_column": "time", "as_of": "scored"}, ("memory", "duckdb", "spark")),
        "plain edges": ({"time_column": "none"}, ("memory", "duckdb")),
        "plain edges, labels by the flags": ({"time_column": "none", "label_column": "reviewed"}, ("memory", "duckdb")),
    }
    with tempfile.TemporaryDirectory() as folder:
        write_timed_graph(folder, int(arguments.edges))
        for name, (flags, engines) in settings.items():
            first = None
            for engine in engines if arguments.only in name else ():
                runs = (alone(timed, verb, folder, flags | {"engine": engine}) for verb in ("audit", "monitor"))
                (audit, _), (monitor, result) = runs
                first = first or result
                same = [len(result["alerts"]), f"{largest_difference(first, result):.0e}"]
                yield [name, engine, f"{audit:.1f}", f"{monitor:.1f}", f"{monitor / audit:.2f}", *same]


TABLES = {
    "steady": (
        ["A steady model, with", "Any alert", "Gap listed as known", "3σ band", "σ, as rarely", "σ, for 5%"],
        steady,
    ),
    "found": (["In the failed group", "Periods", "Found", "3σ band", "Wider band"], found),
    "speed": (
        ["Input", "Engine", "Audit, s", "Monitor, s", "Ratio", "Alerts", "Largest difference from memory"],
        speed,
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=list(TABLES))
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="Only the settings whose names have this.")
    parser.add_argument(
        "--band", type=float, default=4.52, help="The width of the wider band, from the table `steady`."
    )
    parser.add_argument("--edges", type=float, default=1e7)
    given = parser.parse_args()
    warnings.simplefilter("ignore")
    for part in given.tables:
        header, rows = TABLES[part]
        print_table(header, rows(given))
        print()
