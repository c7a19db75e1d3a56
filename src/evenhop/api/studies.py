"""Studies, and the ready-made study of one graph under shift."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from evenhop.api.graphs import load
from evenhop.api.options import require_training_extra
from evenhop.api.results import Report
from evenhop.experiments.columns import STUDY_RESULTS_FORMAT, read_table, write_table
from evenhop.experiments.study_file import read_study
from evenhop.fairness.document import Document
from evenhop.support.files import PathLike, read_versioned_json
from evenhop.support.progress import showing


class Study(Report):
    """A study's tables. `rows` is the tidy table, which `pandas.DataFrame` takes."""

    def __init__(self, document: Document, rows: list[Document]) -> None:
        super().__init__(document)
        self.rows = rows

    @property
    def failures(self) -> list[Document]:
        """Each missing result, with its reason."""
        return [dict(failure) for failure in self._document["failures"]]

    def _write_folder(self, folder: Path) -> None:
        write_table(folder / "results.parquet", self.rows)
        self.save(folder / "tables.md")
        self.save(folder / "tables.tex")
        super()._write_folder(folder)


def study(
    source: PathLike | Mapping[str, Any],
    *,
    out: PathLike,
    budget: str = "standard",
    device: str = "cpu",
    workers: int | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
) -> Study:
    """Run what is missing of a study, and write its tables to the folder `out`.

    Args:
        source: "degree-fairness", "homophily-shift", a TOML file, or a mapping with such a file's keys.
        budget: "quick", "standard" or "full".
        workers: local processes; by default one for each core.
        ray: the address of a Ray cluster, or "local" to start one.
        force: go on in a folder that holds something else.
    """
    require_training_extra()
    from evenhop.experiments.runner import run_study

    with showing(progress):
        result = Study(
            *run_study(read_study(source, budget), Path(out), device=device, workers=workers, ray=ray, force=force)
        )
    result._write_folder(Path(out))
    return result


def list_runs(source: PathLike | Mapping[str, Any], *, out: PathLike | None = None, budget: str = "standard") -> Report:
    """Check a study and list its runs, with those that `out` already holds. Nothing is trained or written."""
    require_training_extra()
    from evenhop.experiments import runner

    return Report(runner.list_runs(read_study(source, budget), None if out is None else Path(out)))


def load_study(folder: PathLike) -> Study:
    """Open the tables of a finished study."""
    document = read_versioned_json(Path(folder) / "study.json", "study", STUDY_RESULTS_FORMAT)
    return Study(document, read_table(Path(folder) / "results.parquet"))


def stress(
    graph: Any = None,
    method: Any = "gcn",
    *,
    out: PathLike,
    backbone: str | None = None,
    group: str | None = None,
    settings: Mapping[str, Any] | None = None,
    gammas: Sequence[float] = (0, 1, 2, 3),
    betas: Sequence[Sequence[float]] = ((3, 10), (10, 3)),
    seeds: int = 3,
    device: str = "cpu",
    workers: int | None = None,
    ray: str | None = None,
    force: bool = False,
    progress: bool = True,
    **options: Any,
) -> Study:
    """Show how accuracy and gaps degrade as the split shifts, on the graph as it is and rewired to each Beta.

    `method` is one or a list of: what `train` takes, or a function `(graph, seed)` that gets a `Graph` without its
    test labels and returns a class or a row of scores for each node.
    """
    loaded = load(graph, **options)
    methods = method if isinstance(method, list | tuple) else [method]
    arms = [{"method": each, "backbone": backbone} for each in methods if each != "constant"]
    grid = {
        "name": f"{loaded.name} under shift",
        "title": "Accuracy and gaps under shift",
        "graphs": [{"graph": loaded}],
        "rewirings": ["none", *({"beta": list(beta)} for beta in betas)],
        "splits": [{"gamma": gamma} for gamma in gammas],
        "methods": [*arms, "constant"],
        "seeds": list(range(seeds)),
        "set": settings or {},
        "group": group,
        "gaps": ["parity_max", "opportunity_max"],
    }
    return study(grid, out=out, device=device, workers=workers, ray=ray, force=force, progress=progress)
