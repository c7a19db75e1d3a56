"""Running jobs on Ray, which hands each outcome back to this process as it finishes.

Graphs travel through Ray's object store. The user's modules travel as Ray's runtime environment, which carries a
package's data files too, and is unpacked once on each node. But Ray takes local folders only in `ray.init`. So where
the caller has already connected, the modules' Python files go with each run, as a zip archive.
"""

import inspect
import io
import sys
import sysconfig
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import cloudpickle

from evenhop.graph import Graph
from evenhop.studies.executors import Finished, lost
from evenhop.studies.jobs import Job, RunOutcome, run_job
from evenhop.support.errors import InputError
from evenhop.support.options import RunnerOptions, TrainingOptions

_RAY_RETRIES = 3


def run_on_ray(jobs: Mapping[str, Job], graphs: Mapping[str, Graph], device: str, address: str) -> Finished:
    try:
        import ray
    except ImportError as error:
        raise InputError(f"{RunnerOptions.ray} needs Ray. Install evenhop with its [cluster] extra.") from error
    modules = sorted({path for job in jobs.values() for code in job.own_code if (path := _own_package(code))})
    connected_here = not ray.is_initialized()
    try:
        if connected_here:
            ray.init(address, runtime_env={"py_modules": modules} if modules else None, log_to_driver=False)
    except (ConnectionError, ImportError, RuntimeError, ValueError) as error:
        # Another version of Ray or Python on the cluster is a RuntimeError.
        ray.shutdown()
        raise InputError(f"Cannot reach Ray at {address!r}: {error}") from error
    try:
        gpus = int(device != "cpu")
        if gpus and not ray.cluster_resources().get("GPU"):
            raise InputError(
                f"{TrainingOptions.device(device)} asks for a GPU for each run, and the Ray cluster has none."
            )
        archive = ray.put(b"" if connected_here else _zipped(modules))
        remote = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=_RAY_RETRIES)(run_job_with_modules)
        stored = {key: ray.put(graphs[key]) for key in {job.graph_key for job in jobs.values()}}
        running = {
            remote.remote(archive, cloudpickle.dumps(job), stored[job.graph_key], device.partition(":")[0]): key
            for key, job in jobs.items()
        }
        while running:
            (done,), _ = ray.wait(list(running))
            try:
                outcome = ray.get(done)
            except ray.exceptions.RayError as error:
                outcome = lost(error)
            yield running.pop(done), outcome
    finally:
        if connected_here:
            ray.shutdown()


def _zipped(modules: Sequence[str]) -> bytes:
    if not modules:
        return b""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for module in map(Path, modules):
            for file in module.rglob("*.py") if module.is_dir() else [module]:
                archive.write(file, file.relative_to(module.parent))
    return content.getvalue()


def run_job_with_modules(archive: bytes, pickled_job: bytes, graph: Graph, device: str) -> RunOutcome:
    """The job is unpickled last, since it may name those modules."""
    if not archive:
        return run_job(cloudpickle.loads(pickled_job), graph, device)
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(io.BytesIO(archive)) as files:
        files.extractall(folder)
        sys.path.insert(0, folder)
        try:
            return run_job(cloudpickle.loads(pickled_job), graph, device)
        finally:
            sys.path.remove(folder)
            # The worker outlives the study, and the next one may bring an edited module.
            for name, module in list(sys.modules.items()):
                if str(getattr(module, "__file__", "")).startswith(folder):
                    del sys.modules[name]


def _own_package(code: object) -> str | None:
    """The file or package folder of code that is not installed, which workers would not have."""
    module = inspect.getmodule(code)
    top = module and sys.modules[module.__name__.partition(".")[0]]
    file = getattr(top, "__file__", None)
    if top is None or file is None or top.__name__ in ("__main__", "evenhop"):
        return None
    if any(Path(file).is_relative_to(sysconfig.get_path(kind)) for kind in ("purelib", "platlib")):
        return None
    return str(Path(file).parent if hasattr(top, "__path__") else file)
