"""What the benchmarks share."""

import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# As evenhop's verbs do. It holds for the peers in the same process too.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def interleaved_medians(
    calls: Mapping[str, Callable[[], object]], rounds: int = 9, seconds_each: float = 0.25
) -> dict[str, float]:
    """Median seconds per call. Candidates take turns, so a slow spell of the machine hits them all."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(rounds):
        for name, call in calls.items():
            call()
            deadline = time.perf_counter() + seconds_each
            while time.perf_counter() < deadline:
                times[name].append(seconds(call))
    return {name: statistics.median(values) for name, values in times.items()}


def alone(function: Callable[..., T], *arguments: object) -> T:
    """Call it in a fresh process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_gigabytes() -> float:
    """Of this process, on Linux. `getrusage` would inherit the parent's."""
    return _status("VmHWM")


def restart_peak() -> float:
    """Forget the peak so far, and return what is in use now."""
    Path("/proc/self/clear_refs").write_text("5")
    return _status("VmRSS")


def _status(key: str) -> float:
    return int(Path("/proc/self/status").read_text().partition(f"{key}:")[2].split()[0]) * 1024 / 1e9


def run_tables(tables: Mapping[str, tuple[Sequence[str], Callable[[], Iterable[Sequence[object]]]]]) -> None:
    """Print the tables named on the command line, or all of them."""
    for part in sys.argv[1:] or tables:
        header, rows = tables[part]
        print_table(header, rows())
        print()


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_row(header)
    print("|" + "---|" * len(header))
    for row in rows:
        print_row(row)


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
