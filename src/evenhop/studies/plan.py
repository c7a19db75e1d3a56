"""Every run of a study, with the work that they share (loading, rewiring, splitting) done once."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evenhop.datasets.catalog import is_on_disk, look_up
from evenhop.graph import VAL, Graph
from evenhop.methods.groups import TrainingGroups, default_axis
from evenhop.records.document import Document
from evenhop.sources import Options, read_graph
from evenhop.studies.jobs import Job, resolve, takes_setting, target_of
from evenhop.studies.spec import Arm, GridSpec, RewiringSpec, StudySpec
from evenhop.studies.splitting import SplitGraph, Splitter
from evenhop.support.conversion import require_keys
from evenhop.support.errors import InputError, listing, require_choice
from evenhop.support.options.commands import LOAD


class Place(NamedTuple):
    """Which trial a row of the tidy table is of. Each field is a column."""

    grid: str
    graph: str
    rewiring: str
    split: str
    gamma: float | None
    method: str
    seed: int


@dataclass(frozen=True, eq=False, kw_only=True)
class Trial:
    """One method on one split of one graph, with one seed. Validation nodes choose among its jobs."""

    grid: GridSpec
    arm: Arm
    place: Place
    graph: Graph
    """Rewired and split."""
    tested: Graph | None
    """The graph with the test nodes, where training does not see them."""
    axis: str
    """What a fair method or a repair evens out."""
    repair: str
    jobs: dict[str, dict[str, Any]]
    """The settings that were asked for, by job key."""


@dataclass(eq=False)
class Plan:
    trials: list[Trial] = field(default_factory=list)
    jobs: dict[str, Job] = field(default_factory=dict)
    """By their keys, as are the `graphs`."""
    graphs: dict[str, Graph] = field(default_factory=dict)
    rewirings: list[Document] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def describe_place(place: Document) -> str:
    """Such as "cora, γ=3, gcn, seed 0", from a row of the tidy table."""
    parts = [place["graph"], place["rewiring"], place["split"], place["method"], f"seed {place['seed']}"]
    return ", ".join(part for part in parts if part not in ("none", "default"))


class Planner:
    def __init__(self, spec: StudySpec) -> None:
        self.spec, self.plan = spec, Plan()
        self._loaded: dict[str, tuple[str, Graph | None]] = {}
        self._splitters: dict[tuple[str, str, bool], Splitter] = {}

    def build(self) -> Plan:
        self._check_shared_settings()
        for grid in self.spec.grids:
            labels = set()
            for entry in grid.graphs:
                label, original = self._load(entry)
                # Taken twice, a graph's seeds would count as twice as many.
                if original is None or label in labels:
                    continue
                labels.add(label)
                for rewiring in grid.rewirings:
                    self._add_trials(grid, label, original, rewiring)
            if not grid.validation_as_input:
                self.plan.notes.append(f"{grid.title}: validation labels only choose and weigh, and are no input.")
        accounts: dict[tuple[str, str], list[Document]] = defaultdict(list)
        for (label, goal, _), splitter in self._splitters.items():
            accounts[label, goal] += [each | {"graph": label, "rewiring": goal} for each in splitter.accounts]
        self.plan.rewirings = [max(each, key=itemgetter("emd")) for each in accounts.values() if each]
        self.plan.notes = list(dict.fromkeys(self.plan.notes))
        return self.plan

    def _check_shared_settings(self) -> None:
        """A function gets only those of a grid's `set` that it takes. One that no method takes is a slip."""
        pairs = [(arm, name) for grid in self.spec.grids for arm in grid.methods for name in grid.set]
        pairs = [(arm, name) for arm, name in pairs if arm.method != "constant"]
        left_out = [(arm, name) for arm, name in pairs if not takes_setting(arm.method, name)]
        taken = {name for arm, name in pairs if takes_setting(arm.method, name)}
        if unused := {name for _, name in left_out} - taken:
            raise InputError(f"The study sets {listing(unused)}, which none of its methods takes.")
        self.plan.notes += [f"{arm.name} takes no `{name}`, and runs without it." for arm, name in left_out]

    def _add_trials(self, grid: GridSpec, label: str, original: Graph, rewiring: RewiringSpec | None) -> None:
        goal = rewiring.label if rewiring else "none"
        identity = (label, goal, grid.validation_as_input)
        if identity not in self._splitters:
            graph = replace(original, validation_as_input=grid.validation_as_input)
            self._splitters[identity] = Splitter(graph, rewiring)
        axis = TrainingGroups.choose(original, grid.group or default_axis(original)).axis
        known_axes = ["group", "degree", "degree_quantiles", "homophily"]
        known_axes += [f"attribute:{name}" for name in original.sensitive]
        for shown in grid.axes:
            require_choice(f"An axis of {label}", shown, [*known_axes, *self.spec.variations, axis])
        for split in grid.splits:
            other = None if split.test_on is None else self._load(split.test_on)[1]
            if split.test_on is not None and other is None:
                continue
            if other is not None:
                TrainingGroups.choose(other, axis)  # Only to refuse it now, if it lacks the column.
            made = {seed: self._splitters[identity].split(split, seed, other) for seed in grid.seeds}
            for arm, seed in itertools.product(grid.methods, grid.seeds):
                jobs, repair = self._add_jobs(grid, arm, original, made[seed], seed)
                graph, _, tested = made[seed]
                if len(jobs) > 1 and not np.any(graph.split == VAL):
                    raise InputError(f"A split of {label} has no validation nodes for the search.")
                place = Place(grid.title, label, goal, split.label, split.gamma, arm.name, seed)
                self.plan.trials.append(
                    Trial(
                        grid=grid, arm=arm, place=place, graph=graph, tested=tested, axis=axis, repair=repair, jobs=jobs
                    )
                )

    def _add_jobs(
        self, grid: GridSpec, arm: Arm, original: Graph, on: SplitGraph, seed: int
    ) -> tuple[dict[str, dict[str, Any]], str]:
        """One for each of the arm's candidates. Returns `Trial.jobs`, and the repair that they all ask for."""
        if on.tested is not None:
            _require_inductive(arm)
        assert on.graph.split is not None
        self.plan.graphs.setdefault(on.key, on.graph)
        jobs, repairs = {}, set()
        shared = {name: value for name, value in grid.set.items() if takes_setting(arm.method, name)}
        for candidate in replace(grid, set=shared).candidates(arm):
            method, backbone, settings = resolve(arm.method, arm.backbone, candidate, original)
            repairs.add(settings.get("repair", "none"))
            if "repair" in settings:
                # A repair is made from the stored scores, so arms that differ only in it share their training.
                settings["repair"] = "none"
            job = Job(
                method=method,
                backbone=backbone,
                settings=settings,
                group=grid.group,
                seed=seed,
                split=on.graph.split,
                graph_key=on.key,
                tested=on.tested,
            )
            job_key = job.key()
            self.plan.jobs.setdefault(job_key, job)
            jobs[job_key] = candidate
        if len(repairs) > 1:
            raise InputError("`repair` cannot be searched: validation accuracy would never choose it.")
        if (repair := repairs.pop()) != "none" and "repair" not in arm.set:
            self.plan.notes.append(f"{grid.title}: the rows of {arm.name} have the repair {repair}.")
        return jobs, repair

    def _load(self, entry: Mapping[str, Any]) -> tuple[str, Graph | None]:
        """The label and graph of an entry of `graphs`, read once. None for one that is `if_on_disk`, and is not."""
        # An object in memory, such as a `Graph`, is known by its identity.
        identity = repr(
            [(key, value if isinstance(value, str | list | int) else id(value)) for key, value in entry.items()]
        )
        if identity not in self._loaded:
            self._loaded[identity] = self._read(entry)
        return self._loaded[identity]

    def _read(self, entry: Mapping[str, Any]) -> tuple[str, Graph | None]:
        source = entry.get("graph")
        if entry.get("if_on_disk") and not is_on_disk(str(source)):
            self.plan.notes.append(f"{source} was left out: its files are not on this machine.")
            return str(source), None
        options = {key: value for key, value in entry.items() if key not in ("graph", "label", "if_on_disk")}
        options |= {key: self._path(options[key]) for key in ("nodes", "edges", "split") if key in options}
        require_keys("A graph", options, LOAD.options)
        graph = read_graph(look_up(source, self.spec.folder), Options.of(options))
        graph.require_edges("A study")
        label = entry.get("label", graph.name)
        if label in (other for other, _ in self._loaded.values()):
            raise InputError(f"Two different graphs are called {listing([label])}. Give each a `label`.")
        return label, graph

    def _path(self, value: Any) -> Any:
        return self.spec.folder / value if isinstance(value, str | Path) else value


def _require_inductive(arm: Arm) -> None:
    target = target_of(arm.method)
    if not isinstance(target, type):
        reason = "a function returns scores, and no model to apply"
    elif getattr(target, "tied_to_nodes", False):
        reason = "it has weights for each node"
    elif arm.fit_on == "decided":
        reason = "its repair is to be fitted on them"
    else:
        return
    raise InputError(f"{arm.name} cannot be tested on nodes that training does not see, because {reason}.")
