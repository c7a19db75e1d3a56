"""Studies, and the ready-made study of one graph under shift."""

import errno
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import duckdb

from evenhop.api.graphs import load_with_classes
from evenhop.api.keywords import GraphLike, ReadingKeywords
from evenhop.api.options import require_training_extra
from evenhop.api.results import Report
from evenhop.records.document import Document
from evenhop.report.study_page import study_page
from evenhop.studies.columns import write_table
from evenhop.studies.spec import StudySpec
from evenhop.studies.study_file import read_study
from evenhop.studies.study_results import read_results
from evenhop.support import defaults
from evenhop.support.errors import as_list, as_whole
from evenhop.support.files import PathLike
from evenhop.support.outputs.folders import claim_folder
from evenhop.support.progress import showing


class Study(Report):
    """A study's tables: what `study` and `stress` return."""

    def __init__(self, document: Document, rows: list[Document]) -> None:
        super().__init__(document)
        self.rows: list[Document] = rows
        """One for each graph, split, method, seed and axis, as in results.parquet. `pandas.DataFrame` takes them."""

    @property
    def failures(self) -> list[Document]:
        """Each missing result, with its reason."""
        return [dict(failure) for failure in self._document["failures"]]

    def save_figures(self, folder: PathLike) -> list[Path]:
        """Write each chart of the page as SVG and as PDF.

        Args:
            folder: Where to write them. Files of the same names are replaced.

        Returns:
            The files that were written.
        """
        from evenhop.report.figures import write_figures

        return write_figures(study_page(self._document), Path(folder))

    def _write_folder(self, folder: Path) -> None:
        try:
            write_table(folder / "results.parquet", self.rows)
        except duckdb.IOException as error:
            # DuckDB has no errno, but ends its message with the system's own words.
            raise OSError(errno.EIO, str(error).rpartition(": ")[2]) from error
        self.save(folder / "tables.md")
        self.save(folder / "tables.tex")
        super()._write_folder(folder)


def study(
    source: PathLike | Mapping[str, Any],
    *,
    out: PathLike,
    budget: str = defaults.BUDGET,
    device: str = defaults.DEVICE,
    workers: int | None = None,
    ray: str | None = None,
    force: bool = False,
    finished_only: bool = False,
    progress: bool = True,
) -> Study:
    """Train a grid of graphs, splits, methods and seeds, and write its tables. It needs the `[train]` extra.

    Run again with the same `out`, it trains only what is missing. Interrupted, it first writes the tables of the runs
    that have finished.

    Args:
        source: "contest", "degree-fairness", "homophily-shift", a study's TOML file, or a mapping with its keys.
        out: The folder for the runs and the tables.
        budget: How much of a built-in study to run: "quick", "standard" or "full".
        device: "cpu", "cuda" or "cuda:N".
        workers: How many local processes train. By default, one for each core.
        ray: The address of a Ray cluster, or "local" to start one. It needs the `[cluster]` extra.
        force: Go on in a folder that holds something else.
        finished_only: Train nothing, and make the tables of the runs that `out` holds.
        progress: Show progress on standard error.

    Returns:
        The tables. A run that fails raises nothing: it is in `Study.failures`.

    Raises:
        InputError: The study's file or one of its graphs cannot be used, or `out` holds another study.
        OSError: The disk is full. The finished runs stay.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> grid = {"graphs": [graph], "methods": ["constant", "gcn"], "seeds": [0], "set": {"epochs": 5}}
        >>> result = evenhop.study(grid, out="club-study", workers=1, progress=False)
        >>> sorted({row["method"] for row in result.rows}), result.failures
        (['constant', 'gcn'], [])
    """
    with showing(progress):
        spec = read_study(source, budget)
        return _run(spec, out, device=device, workers=workers, ray=ray, force=force, finished_only=finished_only)


def _run(spec: StudySpec, out: PathLike, *, force: bool, only_extend: bool = False, **how: Any) -> Study:
    require_training_extra()
    from evenhop.studies.runner import Stopped, run_study
    from evenhop.studies.store import write_owner

    def published(result: Study) -> Study:
        with output.publishing() as folder:
            result._write_folder(folder)
            write_owner(folder, spec.name)
        return result

    with claim_folder(out, force, resume=True) as output:
        try:
            return published(Study(*run_study(spec, output, only_extend=only_extend, **how)))
        except Stopped as stop:
            published(Study(*stop.tables))
            raise


def list_runs(
    source: PathLike | Mapping[str, Any], *, out: PathLike | None = None, budget: str = defaults.BUDGET
) -> Report:
    """Check a study and list its runs. Nothing is trained or written. It needs the `[train]` extra.

    Args:
        source: A study, as `study` takes it.
        out: A study's folder. The runs that it holds are marked as done.
        budget: "quick", "standard" or "full".

    Returns:
        The plan, with a row for each run.

    Raises:
        InputError: The study's file or one of its graphs cannot be used.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> plan = evenhop.list_runs({"graphs": [graph], "methods": ["mlp", "gcn"], "seeds": [0, 1, 2]})
        >>> len(plan.to_dict()["runs"])
        6
    """
    require_training_extra()
    from evenhop.studies import runner

    return Report(runner.list_runs(read_study(source, budget), None if out is None else Path(out)))


def load_study(folder: PathLike) -> Study:
    """Open the tables that a study wrote. It needs no PyTorch.

    Args:
        folder: The study's `out`.

    Returns:
        The same result that `study` or `stress` gave.

    Raises:
        InputError: The folder's study.json or results.parquet is missing or damaged, or comes from a later version.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> grid = {"graphs": [graph], "methods": ["constant"], "seeds": [0]}
        >>> written = evenhop.study(grid, out="club-study", workers=1, progress=False)
        >>> evenhop.load_study("club-study").rows == written.rows
        True
    """
    return Study(*read_results(Path(folder)))


def stress(
    graph: GraphLike = None,
    method: Any = "gcn",
    *,
    out: PathLike,
    backbone: str | None = None,
    group: str | None = None,
    settings: Mapping[str, Any] | None = None,
    gammas: Sequence[float] = defaults.STRESS_GAMMAS,
    betas: Sequence[Sequence[float]] = defaults.STRESS_BETAS,
    seeds: int = defaults.STUDY_SEEDS,
    device: str = defaults.DEVICE,
    workers: int | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
    **options: Unpack[ReadingKeywords],
) -> Study:
    """Show how accuracy and gaps degrade as the split shifts, on the graph as it is and rewired.

    It is a ready-made `study` of one graph, and needs the `[train]` extra. Run again in the same `out`, it adds to the
    tables.

    Args:
        graph: Anything that `load` takes. Leave it out to give `nodes` and `edges`.
        method: One method or a list of them. Each is what `train` takes, or a function `(graph, seed)` that gets a
            `Graph` without its test labels and returns a class or a row of scores for each node.
        out: The folder for the runs and the tables.
        backbone: "gcn", "gat", "sage" or "module:Class", where a method takes one.
        group: What a fair method evens out: "degree" or an attribute.
        settings: The methods' own, such as {"epochs": 200}.
        gammas: The strengths of the shift, as `split` takes them.
        betas: The goals to rewire to, as `rewire` takes them. An empty list keeps the graph as it is.
        seeds: How many times each is trained.
        device: "cpu", "cuda" or "cuda:N".
        workers: How many local processes train. By default, one for each core.
        ray: The address of a Ray cluster, or "local" to start one. It needs the `[cluster]` extra.
        force: Go on where that would drop or change a result that `out` holds.
        progress: Show progress on standard error.
        **options: How to read the graph. `load` describes each one.

    Returns:
        The tables, with the constant predictor beside your methods.

    Raises:
        InputError: The graph or a method cannot be used, or a result in `out` would be lost.
        OSError: The disk is full. The finished runs stay.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> graph = evenhop.load(club, label_column="club", features=networkx.to_numpy_array(club))
        >>> small = {"betas": [], "seeds": 1, "settings": {"epochs": 5}, "workers": 1, "progress": False}
        >>> result = evenhop.stress(graph, "gcn", gammas=[0, 3], out="club-stress", **small)
        >>> sorted({row["gamma"] for row in result.rows})
        [0.0, 3.0]
    """
    loaded = load_with_classes(graph, **options)
    methods = method if isinstance(method, list | tuple) else [method]
    arms = [{"method": each, "backbone": backbone} for each in methods if each != "constant"]
    grid = {
        "name": f"{loaded.name} under shift",
        "title": "Accuracy and gaps under shift",
        "graphs": [{"graph": loaded}],
        "rewirings": ["none", *({"beta": as_list("Each of `betas`", beta)} for beta in as_list("`betas`", betas))],
        "splits": [{"gamma": gamma} for gamma in as_list("`gammas`", gammas)],
        "methods": [*arms, "constant"],
        "seeds": list(range(as_whole("--seeds", seeds, 1, 10_000))),
        "set": settings or {},
        "group": group,
        "gaps": ["parity_max", "opportunity_max"],
    }
    spec = read_study(grid, defaults.BUDGET)
    with showing(progress):
        # Every stress test of a graph has the same name, so the name cannot tell whether this is the same one.
        return _run(spec, out, device=device, workers=workers, ray=ray, force=force, only_extend=not force)
