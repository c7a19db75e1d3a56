"""Every run of a study, with the work that they share (loading, rewiring, splitting) done once."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from evenhop.datasets.catalog import is_on_disk, look_up, standard_split
from evenhop.graph import TEST, VAL, Array, Graph
from evenhop.methods.fitting import with_split
from evenhop.methods.groups import TrainingGroups, default_axis
from evenhop.records.document import Document
from evenhop.shift.goals import goal_histogram
from evenhop.shift.rewiring import rewire
from evenhop.shift.splits import shifted_split
from evenhop.sources import Options, read_graph
from evenhop.studies.jobs import Job, graph_key, resolve
from evenhop.studies.spec import Arm, GridSpec, RewiringSpec, ShiftSpec, StudySpec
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
        self._rewired: dict[tuple[str, str], tuple[Graph, str]] = {}
        self._splits: dict[tuple[str, ShiftSpec | str, int], Array] = {}

    def build(self) -> Plan:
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
        return self.plan

    def _add_trials(self, grid: GridSpec, label: str, original: Graph, rewiring: RewiringSpec | None) -> None:
        graph, key = self._rewire(label, original, rewiring)
        axis = TrainingGroups.choose(graph, grid.group or default_axis(graph)).axis
        known_axes = ["group", "degree", "degree_quantiles", "homophily"]
        known_axes += [f"attribute:{name}" for name in graph.sensitive]
        for shown in grid.axes:
            require_choice(f"An axis of {label}", shown, [*known_axes, *self.spec.variations, axis])
        for split, arm, seed in itertools.product(grid.splits, grid.methods, grid.seeds):
            codes = self._split(graph, key, original, split, seed)
            jobs, repair = self._add_jobs(grid, arm, original, key, codes, seed)
            if not (codes == TEST).any() or (len(jobs) > 1 and not (codes == VAL).any()):
                raise InputError(f"A split of {label} has no test nodes, or no validation nodes for the search.")
            place = Place(
                grid=grid.title,
                graph=label,
                rewiring=rewiring.label if rewiring else "none",
                split=split.label if isinstance(split, ShiftSpec) else split,
                gamma=float(split.gamma) if isinstance(split, ShiftSpec) else None,
                method=arm.name,
                seed=seed,
            )
            split_graph = replace(graph, split=codes)
            trial = Trial(grid=grid, arm=arm, place=place, graph=split_graph, axis=axis, repair=repair, jobs=jobs)
            self.plan.trials.append(trial)

    def _add_jobs(
        self, grid: GridSpec, arm: Arm, original: Graph, key: str, split: Array, seed: int
    ) -> tuple[dict[str, dict[str, Any]], str]:
        """One for each of the arm's candidates. Returns `Trial.jobs`, and the repair that they all ask for."""
        jobs, repairs = {}, set()
        for candidate in grid.candidates(arm):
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
                split=split,
                graph_key=key,
            )
            job_key = job.key()
            self.plan.jobs.setdefault(job_key, job)
            jobs[job_key] = candidate
        if len(repairs) > 1:
            raise InputError("`repair` cannot be searched: validation accuracy would never choose it.")
        return jobs, repairs.pop()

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

    def _rewire(self, label: str, graph: Graph, rewiring: RewiringSpec | None) -> tuple[Graph, str]:
        """The rewired graph and its key."""
        identity = (label, rewiring.label if rewiring else "none")
        if identity not in self._rewired:
            if rewiring is not None:
                goal = goal_histogram(rewiring.beta, rewiring.histogram, rewiring.bins)
                graph, account = rewire(graph, goal, rewiring.mode, rewiring.seed)
                self.plan.rewirings.append(account | {"graph": label, "rewiring": rewiring.label})
            key = graph_key(graph)
            self._rewired[identity] = graph, key
            self.plan.graphs[key] = graph
        return self._rewired[identity]

    def _split(self, graph: Graph, key: str, original: Graph, split: ShiftSpec | str, seed: int) -> Array:
        identity = (f"{key}{id(original)}", split, seed)
        if identity not in self._splits:
            codes: Array | None
            if isinstance(split, ShiftSpec):
                codes, _ = shifted_split(
                    graph, split.gamma, by=split.by, bins=split.bins, scaled=split.scaled, seed=seed
                )
            elif split == "standard":
                codes = standard_split(original.benchmark or original.name, seed)
            else:
                codes = with_split(replace(graph, split=None) if split == "random" else graph, seed).split
            assert codes is not None
            self._splits[identity] = codes
        return self._splits[identity]
