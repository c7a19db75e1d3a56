"""Running jobs in local processes or on Ray. Both hand each outcome back to this process as it finishes."""

import inspect
import os
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Any

import loky
import psutil

from evenhop.experiments.jobs import Job, Outcome, run_job
from evenhop.graph import Graph
from evenhop.support.errors import InputError

Finished = Iterator[tuple[str, Outcome]]
_RAY_RETRIES = 3


def _lost(error: BaseException) -> Outcome:
    return Outcome(None, {"error": f"The worker was lost. {type(error).__name__}: {str(error).strip()[:300]}"})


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

    def new_worker() -> Any:
        return loky.ProcessPoolExecutor(1, initializer=_exit_with, initargs=(os.getpid(),))

    count = min(workers or (loky.cpu_count() if device == "cpu" else 1), len(jobs))
    waiting, idle = list(jobs.items())[::-1], [new_worker() for _ in range(count)]
    running: dict[Future[Outcome], tuple[str, Any]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                (key, job), worker = waiting.pop(), idle.pop()
                running[worker.submit(run_job, job, graphs[job.graph_key], device)] = key, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                (key, worker), error = running.pop(future), future.exception()
                if error is not None:
                    worker.shutdown(wait=False, kill_workers=True)
                idle.append(worker if error is None else new_worker())
                yield key, future.result() if error is None else _lost(error)
    finally:
        for worker in (*idle, *(worker for _, worker in running.values())):
            worker.shutdown(kill_workers=True)


def run_on_ray(jobs: Mapping[str, Job], graphs: Mapping[str, Graph], device: str, address: str) -> Finished:
    """Graphs travel through Ray's object store and the user's modules as its runtime environment."""
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray. Install evenhop with its [cluster] extra.") from error
    modules = sorted({path for job in jobs.values() for code in job.own_code if (path := _own_package(code))})
    connected_here = not ray.is_initialized()
    try:
        if connected_here:
            ray.init(address, runtime_env={"py_modules": modules} if modules else None, log_to_driver=False)
    except (ConnectionError, ValueError) as error:
        raise InputError(f"Cannot reach Ray at {address!r}: {error}") from error
    try:
        gpus = int(device != "cpu")
        if gpus and not ray.cluster_resources().get("GPU"):
            raise InputError(f"--device {device} asks for a GPU for each run, and the Ray cluster has none.")
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RAY_RETRIES)(run_job)
        stored = {key: ray.put(graphs[key]) for key in {job.graph_key for job in jobs.values()}}
        running = {
            remote.remote(job, stored[job.graph_key], device.partition(":")[0]): key for key, job in jobs.items()
        }
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(done)
            except ray.exceptions.RayError as error:
                outcome = _lost(error)
            yield running.pop(done), outcome
    finally:
        if connected_here:
            ray.shutdown()


def _own_package(code: Any) -> str | None:
    """The file or package folder of code that is not installed, which workers would not have."""
    module = inspect.getmodule(code)
    top = module and sys.modules[module.__name__.partition(".")[0]]
    file = getattr(top, "__file__", None)
    if top is None or file is None or top.__name__ in ("__main__", "evenhop"):
        return None
    if any(Path(file).is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")):
        return None
    return str(Path(file).parent if hasattr(top, "__path__") else file)
