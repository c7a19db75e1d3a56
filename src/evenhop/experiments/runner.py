"""Running a study: only what is missing, with each run stored as it finishes."""

import json
from pathlib import Path

from evenhop.experiments.evaluation import Evaluator
from evenhop.experiments.executors import run_locally, run_on_ray
from evenhop.experiments.extension import require_extension
from evenhop.experiments.plan import Planner
from evenhop.experiments.spec import StudySpec
from evenhop.experiments.store import RunStore
from evenhop.experiments.summary import summarise
from evenhop.methods.loop import choose_device
from evenhop.results.document import Document
from evenhop.support.errors import as_whole, require_choice
from evenhop.support.outputs.folders import OutputFolder
from evenhop.support.progress import say, showing, track


def list_runs(spec: StudySpec, folder: Path | None) -> Document:
    plan, store = Planner(spec).build(), folder and RunStore(folder, spec.name, force=True)
    runs = {
        key: trial.place
        | {"run": key, "settings": json.dumps(settings) if settings else ""}
        | {"state": "done" if store and store.finished(key, trial.graph.nodes) else "to do"}
        for trial in reversed(plan.trials)
        for key, settings in trial.jobs.items()
    }
    return {
        "kind": "plan",
        "format": 1,
        "name": spec.name,
        "runs": [runs[key] for key in plan.jobs],
        "notes": plan.notes,
    }


def run_study(
    spec: StudySpec, output: OutputFolder, *, device: str, workers: int | None, ray: str | None, only_extend: bool
) -> tuple[Document, list[Document]]:
    """The study document and the tidy table. With `only_extend`, it may drop no result from the folder's tables."""
    workers = None if workers is None else as_whole("--workers", workers, 1, 1024)
    if ray is None:
        choose_device(device)
    else:
        require_choice("--device with --ray", device, ("cpu", "cuda"))
    store, plan = RunStore(output.path, spec.name, output.force), Planner(spec).build()
    if only_extend:
        require_extension(output.path, plan)
    store.claim(output)
    missing = {key: job for key, job in plan.jobs.items() if not store.finished(key, len(job.split))}
    say(f"{spec.name}: {len(missing):,} of {len(plan.jobs):,} runs to do")
    if missing:
        finished = (
            run_locally(missing, plan.graphs, device, workers)
            if ray is None
            else run_on_ray(missing, plan.graphs, device, ray)
        )
        for key, outcome in track(finished, "Training", len(missing)):
            store.save(key, outcome)
    evaluator, rows = Evaluator(spec, store), []
    for trial in track(plan.trials, "Scoring", len(plan.trials)):
        with showing(False):
            rows += evaluator.rows(trial)
    return summarise(spec, plan, rows), rows
