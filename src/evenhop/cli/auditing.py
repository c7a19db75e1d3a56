"""Commands that judge a model that was trained elsewhere."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import evenhop
from evenhop.cli.flags import (
    AuditFlags,
    EngineFlags,
    Force,
    GateOn,
    GraphArgument,
    GraphFlags,
    Json,
    Measures,
    Places,
    PredictionFlags,
    Seed,
    StructureFlags,
    Table,
    TopK,
    Truth,
    given,
)
from evenhop.cli.output import DONE, GATE_FAILED, run_and_present
from evenhop.support import defaults
from evenhop.support.files import atomic, check_output_file


def inspect(
    graph: GraphArgument = None,
    /,
    *,
    out: Path | None = None,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    structure: StructureFlags | None = None,
    where: EngineFlags | None = None,
) -> None:
    """Show a graph's structure and whom it puts at risk, before any model exists.

    Example: evenhop inspect --nodes nodes.csv --edges edges.csv --sensitive region

    Args:
        out: A folder for inspection.json and report.html.
    """
    options = given(reading, structure, where)
    run_and_present(partial(evenhop.inspect, graph, **options), out, force, json)


def audit(
    graph: GraphArgument = None,
    /,
    *,
    out: Path | None = None,
    fail_above: list[str] | None = None,
    fail_below: list[str] | None = None,
    gate_on: GateOn = defaults.GATE_ON,
    top_k: TopK = None,
    measure: Measures = None,
    truth: Truth = None,
    k: Places = None,
    control: list[str] | None = None,
    export_nodes: Table = None,
    seed: Seed = defaults.SEED,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    scores: PredictionFlags | None = None,
    auditing: AuditFlags | None = None,
    where: EngineFlags | None = None,
) -> int:
    """Find whom a model fails, and whether that is more than chance.

    Example: evenhop audit --nodes nodes.csv --edges edges.csv --predictions predictions.csv --out audit

    Args:
        out: A folder for audit.json and report.html.
        fail_above: Exit with 1 if a gap is above a fraction: degree.accuracy=0.1. Repeatable.
        fail_below: Exit with 1 if a measure, a worst group or a ratio is below a fraction: recall=0.6, coverage=0.95,
            degree.worst_recall=0.5, gender.selection_ratio=0.8. Repeatable.
        control: Further columns that may explain a gap or define a slice, and are not audited themselves.
        export_nodes: A .csv or .parquet file for each audited node's degree, homophily, groups and findings.
    """
    options = given(reading, scores, auditing, where)
    work = partial(
        evenhop.audit,
        graph,
        fail_above=fail_above or (),
        fail_below=fail_below or (),
        gate_on=gate_on,
        top_k=top_k,
        measure=measure,
        truth=truth,
        k=k,
        control=control,
        seed=seed,
        **options,
    )
    with _written_last(export_nodes, force, graph, options, truth) as scratch:
        result = run_and_present(partial(work, export_nodes=scratch), out, force, json)
    return DONE if result.passed else GATE_FAILED


@contextmanager
def _written_last(
    path: Path | None, force: bool, graph: object, options: dict[str, Any], truth: object
) -> Iterator[Path | None]:
    """The file may be meant for the folder `--out`, which must appear first."""
    if not isinstance(path, Path):
        yield path
        return
    from evenhop.api.node_export import check_export
    from evenhop.sources.input_files import inputs_of

    check_export(path, inputs_of(graph, options, options.get("predictions"), truth))
    check_output_file(path, force, "--export-nodes")
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder) / path.name
        with atomic(path) as scratch:
            shutil.copyfile(Path(folder) / path.name, scratch)


def compare(
    graph: GraphArgument = None,
    /,
    *,
    against: Table = None,
    audits: tuple[Path, Path] | None = None,
    out: Path | None = None,
    fail_if_worse: list[str] | None = None,
    gate_on: GateOn = defaults.GATE_ON,
    top_k: TopK = None,
    measure: Measures = None,
    truth: Truth = None,
    k: Places = None,
    seed: Seed = defaults.SEED,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    scores: PredictionFlags | None = None,
    auditing: AuditFlags | None = None,
    where: EngineFlags | None = None,
) -> int:
    """Is the new model better than the old one, and for whom?

    Example: evenhop compare my-graph --predictions next-week.csv --against predictions.csv --out comparison

    Args:
        against: The old model's predictions, on the same nodes. They are read as --predictions are.
        audits: Two stored audits, the old and the new, in place of a graph and predictions.
        out: A folder for comparison.json and report.html.
        fail_if_worse: Exit with 1 if a figure is worse by more than a fraction: each_group.recall=0.05, recall=0.02,
            degree.accuracy=0.02, degree.worst_recall=0.05. Repeatable.
    """
    work = partial(
        evenhop.compare,
        graph,
        against=against,
        audits=audits,
        fail_if_worse=fail_if_worse or (),
        gate_on=gate_on,
        top_k=top_k,
        measure=measure,
        truth=truth,
        k=k,
        seed=seed,
        **given(reading, scores, auditing, where),
    )
    result = run_and_present(work, out, force, json)
    return DONE if result.passed else GATE_FAILED
