"""Running jobs in local processes, which hand each outcome back to this process as it finishes."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import TypeVar

import loky
import psutil
from threadpoolctl import threadpool_limits

from evenhop.graph import Graph
from evenhop.studies.jobs import Job, RunOutcome, run_job

Item = TypeVar("Item")
T = TypeVar("T")
Finished = Generator[tuple[str, RunOutcome], None, None]
"""Each job's key and outcome, as it finishes."""


def lost(error: BaseException) -> RunOutcome:
    """The outcome of a run whose process died."""
    return RunOutcome(None, {"error": f"The worker was lost. {type(error).__name__}: {str(error).strip()[:300]}"})


def _exit_with(parent: int) -> None:
    """A worker whose study was killed must not go on using a core."""

    def watch() -> None:
        while psutil.Process().ppid() == parent:
            time.sleep(1)
        os._exit(1)

    if sys.platform != "win32":
        threading.Thread(target=watch, daemon=True).start()


def run_locally(jobs: Mapping[str, Job], graphs: Mapping[str, Graph], device: str, workers: int | None) -> Finished:
    """Each worker is a pool of its own, so one that dies takes only its own run with it."""

    def new_worker() -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(1, initializer=_exit_with, initargs=(os.getpid(),))

    count = min(workers or (loky.cpu_count() if device == "cpu" else 1), len(jobs))
    waiting = deque(jobs.items())
    idle = [new_worker() for _ in range(count)]
    running: dict[Future[RunOutcome], tuple[str, loky.ProcessPoolExecutor]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                key, job = waiting.popleft()
                worker = idle.pop()
                running[worker.submit(run_job, job, graphs[job.graph_key], device)] = key, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, worker = running.pop(future)
                if (error := future.exception()) is None:
                    idle.append(worker)
                    yield key, future.result()
                else:
                    worker.shutdown(wait=False, kill_workers=True)
                    idle.append(new_worker())
                    yield key, lost(error)
    finally:
        for worker in (*idle, *(worker for _, worker in running.values())):
            worker.shutdown(kill_workers=True)


def map_locally(function: Callable[[Item], T], items: Sequence[Item], workers: int | None) -> Iterator[T]:
    """In order, and on one thread each, so that the number of workers changes no sum."""
    count = min(workers or loky.cpu_count(), len(items))
    if count <= 1:
        yield from (_on_one_thread(function, item) for item in items)
        return
    pool = loky.ProcessPoolExecutor(count, initializer=_exit_with, initargs=(os.getpid(),))
    try:
        yield from pool.map(_on_one_thread, [function] * len(items), items)
    finally:
        pool.shutdown(kill_workers=True)


def _on_one_thread(function: Callable[[Item], T], item: Item) -> T:
    with threadpool_limits(1):
        return function(item)
