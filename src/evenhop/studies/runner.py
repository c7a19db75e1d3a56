"""Running a study: only what is missing, with each run stored as it finishes."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from evenhop.methods.loop import choose_device
from evenhop.records.document import Document, to_document
from evenhop.records.runs import PlannedRun, PlanRecord
from evenhop.studies.evaluation import score_trials
from evenhop.studies.executors import map_locally, run_locally
from evenhop.studies.extension import require_extension
from evenhop.studies.jobs import Job
from evenhop.studies.on_ray import run_on_ray
from evenhop.studies.plan import Plan, Planner, Trial
from evenhop.studies.spec import StudySpec
from evenhop.studies.store import RunStore
from evenhop.studies.summary import summarise
from evenhop.support.errors import InputError, require_choice
from evenhop.support.options import RunnerOptions, StudyOptions, TrainingOptions
from evenhop.support.outputs.folders import OutputFolder
from evenhop.support.progress import say, track


class Stopped(KeyboardInterrupt):
    """An interruption, with the tables of the runs that had finished."""

    def __init__(self, tables: tuple[Document, list[Document]]) -> None:
        super().__init__()
        self.tables = tables


def list_runs(spec: StudySpec, folder: Path | None) -> Document:
    """The document of `--list`. A run that several trials share is listed under the first."""
    plan = Planner(spec).build()
    store = RunStore(folder, spec.name, force=True) if folder else None
    runs: dict[str, PlannedRun] = {}
    for trial in plan.trials:
        for key, settings in trial.jobs.items():
            if key not in runs:
                runs[key] = PlannedRun(
                    **trial.place._asdict(),
                    run=key,
                    settings=json.dumps(settings) if settings else "",
                    state="done" if store and store.finished(key, plan.jobs[key].rows) else "to do",
                )
    return to_document(PlanRecord(name=spec.name, runs=list(runs.values()), notes=plan.notes))


def run_study(
    spec: StudySpec,
    output: OutputFolder,
    *,
    device: str,
    workers: int | None,
    ray: str | None,
    only_extend: bool = False,
    finished_only: bool = False,
) -> tuple[Document, list[Document]]:
    """The study document and the tidy table. With `only_extend`, it may drop no result from the folder's tables."""
    if ray is None:
        choose_device(device)
    else:
        require_choice(f"{TrainingOptions.device} with {RunnerOptions.ray}", device, ("cpu", "cuda"))
    store, plan = RunStore(output.path, spec.name, output.force), Planner(spec).build()
    if only_extend:
        require_extension(output.path, plan)
    missing = {key: job for key, job in plan.jobs.items() if not store.finished(key, job.rows)}
    if finished_only and len(missing) == len(plan.jobs):
        raise InputError(
            f"{output.path} holds no finished run of this study. Leave out {StudyOptions.finished_only(True)} to train."
        )
    store.claim(output)
    say(f"{spec.name}: {len(missing):,} of {len(plan.jobs):,} runs to do")
    if missing and not finished_only:
        if ray is None:
            finished = run_locally(dict(missing), plan.graphs, device, workers)
        else:
            finished = run_on_ray(dict(missing), plan.graphs, device, ray)
        try:
            with closing(finished):
                for key, outcome in track(finished, "Training", len(missing)):
                    store.save(key, outcome)
                    del missing[key]
        except KeyboardInterrupt:
            if any(missing.keys().isdisjoint(trial.jobs) for trial in plan.trials):
                say("Stopped. Making tables of the finished runs; interrupt again to leave without them.")
                raise Stopped(_tables(spec, plan, store, missing, workers)) from None
            raise
    return _tables(spec, plan, store, missing, workers)


def _tables(
    spec: StudySpec, plan: Plan, store: RunStore, unfinished: Mapping[str, Job], workers: int | None
) -> tuple[Document, list[Document]]:
    """Trials on one split of one graph are scored together, since their lifts share most of their work."""
    trials = [trial for trial in plan.trials if unfinished.keys().isdisjoint(trial.jobs)]
    batches: dict[tuple[object, ...], list[Trial]] = defaultdict(list)
    for trial in trials:
        place = trial.place
        batches[place.grid, place.graph, place.rewiring, place.split, place.seed].append(trial)
    # Only lifts take long enough to be worth starting processes for.
    processes = workers if any(trial.repair == "lift" for trial in trials) else 1
    scored = map_locally(partial(score_trials, spec, store), list(batches.values()), processes)
    rows_of: dict[Trial, list[Document]] = {}
    for found, batch in zip(track(scored, "Scoring", len(batches)), batches.values(), strict=True):
        rows_of.update(zip(batch, found, strict=True))
    rows = [row for trial in trials for row in rows_of[trial]]
    return summarise(spec, plan, rows, len(unfinished)), rows
