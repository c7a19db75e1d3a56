"""Choosing the nodes to label next."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import UNSET, structs

from evenhop.api.invocation import invocation_of
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.provenance import provenance_of
from evenhop.api.public import function_of
from evenhop.api.results import Report
from evenhop.audits.sample_outlook import outlook
from evenhop.audits.sampling import Plan
from evenhop.datasets.catalog import look_up
from evenhop.graph import Array, Column
from evenhop.measures.settings import AuditSettings
from evenhop.records.document import Document, to_document
from evenhop.records.sample import SampleRecord
from evenhop.reduce import AnyAnswers, HeldGraph
from evenhop.reduce.engines import Engine, EngineChoice, Job
from evenhop.sources import DecisionRule, Options, task_of
from evenhop.sources.input_files import inputs_of
from evenhop.sources.options import NONE, SAMPLE_WEIGHT
from evenhop.sources.write import write_csv
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike
from evenhop.support.options import ColumnOptions, RunOptions, SampleOptions, VerdictOptions, commands
from evenhop.support.options.command import require_given
from evenhop.support.options.tasks import form_of
from evenhop.support.outputs.tables import claim_table
from evenhop.support.warning import warn

_WIDER = 1.02


class Sample(Report):
    """The nodes to label next, and the intervals to expect: what `sample` returns."""

    def __init__(self, document: Document, columns: dict[str, Column], ids: Array, weights: Array) -> None:
        super().__init__(document)
        self._columns = columns
        self.ids: Array = ids
        """The nodes that were drawn, shuffled."""
        self.sample_weights: Array = weights
        """How many of the unlabelled nodes each stands for."""

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the sample.

        Args:
            path: As for `Report.save`. A name that ends in .csv gets the columns id and sample_weight.
            force: Replace a .csv file, which may hold labels by now, or write to a folder that holds files.
        """
        if Path(path).suffix.lower() != ".csv":
            return super().save(path, force=force)
        with claim_table(Path(path), force, self._inputs) as output, output.publishing() as folder:
            return self._write_csv(folder / output.table.name)

    def _write_csv(self, path: Path) -> None:
        write_csv(path, self._columns)

    def _write_folder(self, folder: Path) -> None:
        self._write_csv(folder / "to-label.csv")
        super()._write_folder(folder)


@function_of(commands.SAMPLE)
def sample(graph: GraphLike = None, predictions: NodeValues = None, *, budget: int, **options: Any) -> Sample:
    """Draw the audited nodes to label next, where a label tells most about the recall and its gaps.

    Every audited node without a label has some chance, and the weights undo the differences. So an audit of the new
    labels is fair to the model, however the earlier ones came about.

    Returns:
        The nodes' `ids` and `sample_weights`, and the intervals to expect. Give them to `audit` as `new_labels`.

    Raises:
        InputError: An input cannot be read, or the budget is too small, or more than the nodes without a label.

    Examples:
        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(3000, 2, seed=0)
        >>> scores = np.random.default_rng(0).beta(0.2, 3, size=3000)
        >>> drawn = evenhop.sample(graph, scores, label_column="none", threshold=0.5, budget=300)
        >>> len(drawn.ids), int(drawn.sample_weights.sum())
        (300, 3000)
        >>> drawn.save("to-label.csv")
    """
    options["budget"] = budget
    require_given([SampleOptions.budget], options)
    reading, settings, deciding = Options.of(options), AuditSettings.of(options), DecisionRule.of(options)
    size, run, tolerance = (
        SampleOptions.of(options).budget,
        RunOptions.of(options),
        VerdictOptions.of(options).tolerance,
    )
    source, inputs = look_up(graph), inputs_of(graph, options, predictions)
    if (form := form_of(task_of(source, reading))) not in ("classes", "number"):
        raise InputError(
            f"A sample is for classes or numbers, and the task here is {form!r}. Label some nodes at random instead, "
            "or for a ranking, hold out more edges."
        )

    def work(engine: Engine) -> Sample:
        loaded, (answers,) = _read(engine, deciding)
        plan = Plan(loaded.model(answers))
        rows, weights = plan.draw(size, run.seed)
        is_second = reading.values.new_labels is not None
        of_the_audit = options | {"predictions": predictions, "new_labels": run.out}
        if plan.graph.sample_weights is not None and not is_second:
            of_the_audit["sample_weight_column"] = NONE
        invocation = invocation_of(graph, of_the_audit, loaded.count) if run.out else None
        more = [] if tolerance == VerdictOptions.tolerance.default else VerdictOptions.tolerance.words(tolerance)
        record = SampleRecord(
            graph=loaded.name,
            budget=size,
            unlabelled=plan.unlabelled,
            labelled=len(plan.rows) - plan.unlabelled,
            ruled_out=2 * tolerance,
            command=UNSET if invocation is None else invocation.command("audit", *more),
            provenance=provenance_of(commands.SAMPLE, options, reading, graph=graph, predictions=predictions),
            **outlook(plan, size, 2 * tolerance),
        )
        doubts = _doubts(record, plan)
        for doubt in doubts:
            warn(doubt)
        document = to_document(structs.replace(record, warnings=[*loaded.warnings, *doubts]))
        return Sample(document, _columns(plan, rows, weights, is_second), loaded.ids[rows], weights)._made_from(inputs)

    job = Job(source, reading, settings, [predictions], needs_memory="the drawing of a sample")
    if run.out is None:
        return EngineChoice.of(options).run(job, work)
    with claim_table(Path(run.out), run.force, inputs) as output:
        result = EngineChoice.of(options).run(job, work)
        with output.publishing() as folder:
            result._write_csv(folder / output.table.name)
    return result


def _read(engine: Engine, deciding: DecisionRule) -> tuple[HeldGraph[Any], Sequence[AnyAnswers]]:
    """Before the first sample, there may be no column of labels."""
    job = engine.job
    try:
        return engine.read_answers(deciding)
    except InputError as error:
        if job.options.columns.label_column is not None or ColumnOptions.label_column(NONE) not in error.message:
            raise
    engine.job = replace(job, options=replace(job.options, columns=replace(job.options.columns, label_column=NONE)))
    engine.warn(f"No column is called 'label', so no node has one. Name any with {ColumnOptions.label_column}.")
    return engine.read_answers(deciding)


def _columns(plan: Plan, rows: Array, weights: Array, is_second: bool) -> dict[str, Column]:
    """An audit reads one file of new labels, so a second sample's file goes on with the labels that are known."""
    graph = plan.graph
    if not is_second:
        return {"id": graph.ids[rows], SAMPLE_WEIGHT: weights}
    known = np.flatnonzero(plan.model.is_labelled & plan.audited.is_audited)
    rows, weights = np.append(rows, known), np.append(weights, np.ones_like(known))
    labels = graph.target if isinstance(graph.target, np.ndarray) else graph.labels
    return {"id": graph.ids[rows], SAMPLE_WEIGHT: weights, "label": labels[rows]}


def _doubts(record: SampleRecord, plan: Plan) -> list[str]:
    """A small sample may not make up for what the present labels cease to stand for."""
    if record.recall is None:
        loses = not plan.weighing.doubt and (plan.weighing.effective_labels or record.labelled) > record.budget
    else:
        loses = any(
            each.half_width > _WIDER * (each.half_width_now or 1) for each in (record.recall, *record.gaps.values())
        )
    warning = (
        f"This sample may widen the intervals. Your {record.labelled:,} labels now stand for the other nodes, and "
        f"beside it each will count only for itself. Raise {SampleOptions.budget}, or audit as you do."
    )
    return [warning] if loses else []
