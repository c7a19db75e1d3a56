"""The audit on disk and on Spark, against the audit in memory. Each run has a process of its own.

python benchmarks/engines.py [local] [local-spark] [disk] [largest] [spark] [hub]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import urllib.request
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import bare_query
import duckdb
from processes import SPARK_EXECUTOR, descendants_running
from timing import alone, peak_gigabytes, run_tables, seconds

import evenhop
from evenhop.support.progress import showing

LIMIT = "1GB"
EDGES = int(float(os.environ.get("EDGES", 0)))
"""In place of each table's own size."""
ROUNDS = int(os.environ.get("ROUNDS", 3))


class Run(NamedTuple):
    seconds: float
    gigabytes: float
    audit: dict[str, Any] = {}  # noqa: RUF012
    more: dict[str, float] = {}  # noqa: RUF012


def write_graph(folder: str, edges: int, hub_share: float = 0, lean: float = 0.05) -> None:
    """Sparse 64-bit ids, ten edges for a node, skewed degrees, 5% positives and a split.

    With a `lean`, low degrees score lower, which makes a finding.
    """
    nodes = edges // 10
    with duckdb.connect(config={"memory_limit": "2GB"}) as database:
        database.execute("SET enable_progress_bar = false")
        database.sql(f"""
            SELECT 1000003 * i AS id, (hash(i, 1) % 20 = 0)::INTEGER AS label,
                   ['train', 'train', 'train', 'val', 'test'][1 + (hash(i, 5) % 5)::INTEGER] AS split,
                   (0.35 * label + 0.6 * hash(i, 2) / 2 ** 64 + {lean} * (1 - i / {nodes})) AS score
            FROM range({nodes}) AS t(i)""").write_parquet(f"{folder}/nodes.parquet")
        database.sql(f"""
            SELECT 1000003 * CASE WHEN i < {hub_share * edges} THEN 0
                       ELSE floor({nodes - 1} * (hash(i, 3) / 2 ** 64) ** 2)::BIGINT END AS source,
                   1000003 * CASE WHEN i < {hub_share * edges} THEN i ELSE (hash(i, 4) % {nodes})::BIGINT END AS target
            FROM range({edges}) AS t(i)""").write_parquet(f"{folder}/edges.parquet")


def audited(folder: str, options: dict[str, Any]) -> Run:
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as spill, showing():
        tempfile.tempdir, most = spill, Watcher(lambda: size_of(Path(spill)))
        start = time.perf_counter()
        audit = evenhop.audit(folder, threshold=0.5, no_trials=True, **options).to_dict()
        return Run(time.perf_counter() - start, peak_gigabytes(), audit, {"disk": most.value / 1e9})


def bare(folder: str) -> Run:
    return Run(seconds(lambda: bare_query.on_duckdb(folder, LIMIT)), peak_gigabytes())


def on_spark(folder: str, kill_after: float | None) -> Run:
    """On DataFrames, with two executors of one core and 2 GB each."""
    from pyspark.sql import SparkSession

    warnings.simplefilter("ignore")
    settings = {
        "spark.master": "local-cluster[2,1,2048]",
        "spark.executor.memory": "2g",
        "spark.driver.memory": "1g",
        "spark.driver.host": "127.0.0.1",
        "spark.sql.shuffle.partitions": "16",
        "spark.sql.ui.retainedExecutions": "5",
        "spark.ui.retainedStages": "20",
        "spark.log.level": "OFF",
        "spark.ui.showConsoleProgress": "false",
    }
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    spark = SparkSession.builder.config(map=settings).getOrCreate()
    tables = {name: spark.read.parquet(f"{folder}/{name}.parquet") for name in ("nodes", "edges")}
    killed: list[int] = []
    if kill_after is not None:
        threading.Timer(kill_after, lambda: killed.append(kill_an_executor())).start()
    pools = spark._jvm.java.lang.management.ManagementFactory.getMemoryPoolMXBeans()
    old = next(pool for pool in pools if "Old" in pool.getName() or "Tenured" in pool.getName())

    def live_heap() -> int:
        spark._jvm.System.gc()
        return old.getUsage().getUsed()

    heap, start = Watcher(live_heap, every=60), time.perf_counter()
    with showing():
        audit = evenhop.audit(**tables, threshold=0.5, no_trials=True).to_dict()
    took = time.perf_counter() - start
    context = spark.sparkContext
    with urllib.request.urlopen(f"{context.uiWebUrl}/api/v1/applications/{context.applicationId}/allexecutors") as page:
        shuffled = sum(each["totalShuffleWrite"] for each in json.load(page))
    spark.stop()
    return Run(took, peak_gigabytes(), audit, {"heap": heap.value / 1e9, "shuffled": shuffled, "killed": len(killed)})


def kill_an_executor() -> int:
    """One of this process's own."""
    executor = descendants_running(SPARK_EXECUTOR)[0]
    executor.kill()
    return executor.pid


class Watcher:
    """The largest value that a function has given so far."""

    def __init__(self, measure: Any, every: float = 2) -> None:
        self.value = 0

        def watch() -> None:
            while True:
                with suppress(Exception):
                    self.value = max(self.value, measure())
                time.sleep(every)

        threading.Thread(target=watch, daemon=True).start()


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def differences(found: Any, expected: Any, path: str = "") -> Iterator[tuple[float, str]]:
    """Of each figure, with its place. A count or a word that differs is infinitely far off."""
    # DataFrames have no file names, and so no command to suggest.
    if path.endswith(".graph.name"):
        return
    if isinstance(expected, dict):
        found, expected = ({key: each[key] for key in each if key != "command"} for each in (found, expected))
    if isinstance(expected, dict | list) and len(found) == len(expected):
        for key in expected if isinstance(expected, dict) else range(len(expected)):
            yield from differences(found[key], expected[key], f"{path}.{key}")
    elif found != expected:
        yield abs(found - expected) if isinstance(expected, float) else float("inf"), f"{path}: {found!r}, {expected!r}"


def largest_difference(found: Any, expected: Any) -> str:
    each = sorted(differences(found, expected), reverse=True)
    unequal = [place for size, place in each if size == float("inf")]
    rounding = next((size for size, _ in each if size < float("inf")), 0)
    return "; ".join([f"{rounding:.0e}", *unequal])


def against_the_bare_query(database: str, engines: dict[str, list[str]], rounds: int) -> Iterator[list[object]]:
    """Whole processes, which take turns. A graph without a finding gets no second look."""
    for lean in (0.05, 0):
        with tempfile.TemporaryDirectory() as folder:
            write_graph(folder, EDGES or 10**7, lean=lean)
            audit = [
                "-m",
                "evenhop",
                "audit",
                folder,
                "--threshold",
                "0.5",
                "--no-trials",
                "--out",
                f"{folder}/audit",
                "--force",
            ]
            commands = {"bare": [bare_query.__file__, database, folder]}
            commands |= {name: [*audit, *flags] for name, flags in engines.items()}
            times: dict[str, list[float]] = {name: [] for name in commands}
            for _ in range(rounds):
                for name, command in commands.items():
                    run = partial(subprocess.run, [sys.executable, *command], check=True, capture_output=True)
                    times[name].append(seconds(run))
            findings = len(evenhop.load_audit(f"{folder}/audit").findings)
        took = {name: statistics.median(each) for name, each in times.items()}
        for name in engines:
            yield [name, findings, f"{took[name]:.1f}", f"{took['bare']:.1f}", f"{took[name] / took['bare']:.2f}×"]


def local() -> Iterator[list[object]]:
    return against_the_bare_query("duckdb", {name: ["--engine", name] for name in ("duckdb", "memory", "auto")}, ROUNDS)


def local_spark() -> Iterator[list[object]]:
    return against_the_bare_query("spark", {"spark": ["--spark-master", "local[2]"]}, 1)


def disk() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        write_graph(folder, EDGES or 10**8)
        memory = alone(audited, folder, {"engine": "memory"})
        ours, theirs = alone(audited, folder, {"engine": "duckdb", "memory_limit": LIMIT}), alone(bare, folder)
    for name, run in (("In memory", memory), ("The bare SQL", theirs), ("On disk", ours)):
        yield [name, f"{run.seconds:.0f}", f"{run.gigabytes:.2f}", f"{ours.seconds / run.seconds:.2f}×"]
    yield [f"It spills {ours.more['disk']:.1f} GB, and differs by {largest_difference(ours.audit, memory.audit)}"]


def largest() -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        write_graph(folder, edges := EDGES or 5 * 10**8)
        run = alone(audited, folder, {"engine": "duckdb", "memory_limit": "2GB"})
    yield [f"{edges:,}", f"{run.seconds:.0f}", f"{run.gigabytes:.2f}", f"{run.more['disk']:.0f}"]


def spark_rows(
    edges: int, hub_share: float = 0, kill_after: float | None = None, lean: float = 0.05
) -> Iterator[list[object]]:
    with tempfile.TemporaryDirectory() as folder:
        write_graph(folder, edges, hub_share, lean)
        expected, run = alone(audited, folder, {"engine": "memory"}), alone(on_spark, folder, kill_after)
    yield [
        f"{edges:,}",
        f"{hub_share:.0%}",
        run.more["killed"],
        len(run.audit["findings"]),
        f"{run.seconds:.0f}",
        f"{run.gigabytes:.2f}",
        f"{run.more['heap']:.2f}",
        f"{run.more['shuffled'] / edges:.0f}",
        largest_difference(run.audit, expected.audit),
    ]


_OF_PROCESSES = ["Engine", "Findings", "Seconds", "Bare query, s", "Ratio"]
_OF_SPARK = [
    "Edges",
    "In the hub",
    "Killed",
    "Findings",
    "Seconds",
    "Python GB",
    "Live heap GB",
    "Shuffled B/edge",
    "Difference",
]

if __name__ == "__main__":
    run_tables(
        {
            "local": (_OF_PROCESSES, local),
            "local-spark": (_OF_PROCESSES, local_spark),
            "disk": (["What", "Seconds", "Peak GB", "On disk ÷ this"], disk),
            "largest": (["Edges", "Seconds", "Peak GB", "GB of disk"], largest),
            "spark": (_OF_SPARK, lambda: spark_rows(EDGES or 3 * 10**7, lean=0)),
            "hub": (_OF_SPARK, lambda: spark_rows(EDGES or 3 * 10**7, hub_share=0.1, kill_after=400)),
        }
    )
