"""What the benchmarks share."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence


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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_row(header)
    print("|" + "---|" * len(header))
    for row in rows:
        print_row(row)


def print_row(cells: Sequence[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
