"""Studies, and the ready-made study of one graph under shift."""

import errno
from collections.abc import Mapping
from pathlib import Path
from typing import Any, cast

import duckdb

from evenhop.api.graphs import load_with_classes
from evenhop.api.keywords import GraphLike
from evenhop.api.options import require_training_extra
from evenhop.api.public import function_of
from evenhop.api.results import Report
from evenhop.records.document import Document
from evenhop.report.study_page import study_page
from evenhop.studies.columns import write_table
from evenhop.studies.spec import StudySpec
from evenhop.studies.study_file import read_study
from evenhop.studies.study_results import read_results
from evenhop.support.errors import as_list
from evenhop.support.files import PathLike
from evenhop.support.options import RunnerOptions, RunOptions, StressOptions, StudyOptions, TrainingOptions, commands
from evenhop.support.options.command import require_given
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


@function_of(commands.STUDY)
def study(source: PathLike | Mapping[str, Any], **options: Any) -> Study:
    """Train a grid of graphs, splits, methods and seeds, and write its tables. It needs the `[train]` extra.

    Run again with the same `out`, it trains only what is missing. Interrupted, it first writes the tables of the runs
    that have finished.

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
    own = StudyOptions.of(options)
    if own.list:
        return cast(Study, list_runs(source, out=options.get("out"), budget=own.budget))
    with showing(RunOptions.of(options).progress):
        result = _run(read_study(source, own.budget), options, finished_only=own.finished_only)
    if own.figures is not None:
        result.save_figures(own.figures)
    return result


def _run(spec: StudySpec, options: Mapping[str, Any], **how: bool) -> Study:
    run, runner, device = RunOptions.of(options), RunnerOptions.of(options), TrainingOptions.of(options).device
    require_given([RunOptions.out], options)
    require_training_extra()
    from evenhop.studies.runner import Stopped, run_study
    from evenhop.studies.store import write_owner

    def published(result: Study) -> Study:
        with output.publishing() as folder:
            result._write_folder(folder)
            write_owner(folder, spec.name)
        return result

    with claim_folder(run.out, run.force, resume=True) as output:
        try:
            return published(
                Study(*run_study(spec, output, device=device, workers=runner.workers, ray=runner.ray, **how))
            )
        except Stopped as stop:
            published(Study(*stop.tables))
            raise


def list_runs(
    source: PathLike | Mapping[str, Any], *, out: PathLike | None = None, budget: str = StudyOptions.budget.default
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


@function_of(commands.STRESS)
def stress(
    graph: GraphLike = None, method: Any = StressOptions.method.default, *, out: PathLike, **options: Any
) -> Study:
    """Show how accuracy and gaps degrade as the split shifts, on the graph as it is and rewired.

    It is a ready-made `study` of one graph, and needs the `[train]` extra. Run again in the same `out`, it adds to the
    tables.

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
    own, training, run = StressOptions.of(options), TrainingOptions.of(options), RunOptions.of(options)
    loaded = load_with_classes(graph, options)
    methods = method if isinstance(method, list | tuple) else [method]
    arms = [{"method": each, "backbone": training.backbone} for each in methods if each != "constant"]
    betas = [] if own.no_rewiring else as_list(StressOptions.betas, own.betas)
    grid = {
        "name": f"{loaded.name} under shift",
        "title": "Accuracy and gaps under shift",
        "graphs": [{"graph": loaded}],
        "rewirings": ["none", *({"beta": as_list(f"Each of {StressOptions.betas}", beta)} for beta in betas)],
        "splits": [{"gamma": gamma} for gamma in as_list(StressOptions.gammas, own.gammas)],
        "methods": [*arms, "constant"],
        "seeds": list(range(own.seeds)),
        "set": training.settings or {},
        "group": training.group,
        "gaps": ["parity_max", "opportunity_max"],
    }
    spec = read_study(grid, StudyOptions.budget.default)
    with showing(run.progress):
        # Every stress test of a graph has the same name, so the name cannot tell whether this is the same one.
        return _run(spec, options | {"out": out}, only_extend=not run.force)
