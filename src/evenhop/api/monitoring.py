"""Watching a model period after period."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from evenhop.api.audit_results import Audit, audit_file, load_audit
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.options import gates_of
from evenhop.api.provenance import provenance_of
from evenhop.api.public import claim_out, function_of
from evenhop.api.results import Report
from evenhop.audits import monitor as monitoring
from evenhop.audits.stored_periods import StoredPeriods
from evenhop.datasets.catalog import look_up
from evenhop.measures.settings import AuditSettings
from evenhop.records.document import Document, to_document
from evenhop.records.monitor import MonitorFigures, MonitorRecord
from evenhop.records.provenance import Provenance
from evenhop.reduce.engines import Engine, EngineChoice, Job
from evenhop.reduce.period_cells import PeriodCells
from evenhop.reduce.periods import require_enough_periods, timeline_of
from evenhop.report.provenance_section import recorded_provenance
from evenhop.report.wording.monitor import monitor_in_words
from evenhop.sources import DecisionRule, ExtraInputs, Options
from evenhop.sources.foreign import is_path
from evenhop.sources.input_files import inputs_of
from evenhop.support.errors import InputError, RepeatedIdsError, as_list, listing
from evenhop.support.options import DecisionOptions, MonitorOptions, VerdictOptions, commands
from evenhop.support.options.command import require_given
from evenhop.support.options.monitoring import MAX_PERIODS
from evenhop.support.warning import warn


class Monitor(Report):
    """What has changed since a model's baseline, for whom, and since when: what `monitor` returns."""

    @cached_property
    def _record(self) -> MonitorRecord:
        return msgspec.convert(self._document, MonitorRecord)

    @property
    def verdict(self) -> str:
        """The answer in plain words, as it stands at the top of the page."""
        return self._record.verdict

    @property
    def status(self) -> str:
        """ "changed" if an alert stands, "steady" if none does, and "undecided" if that is no all-clear."""
        return self._record.status

    @property
    def alerts(self) -> list[Document]:
        """Each alert, once for each period in which it stands: with `period`, `axis`, `group`, `measure` and more."""
        return list(map(to_document, self._record.alerts))

    @property
    def periods(self) -> list[Document]:
        """Each period, with its `name`, its `status` and its figures."""
        return list(map(to_document, self._record.periods))

    @property
    def passed(self) -> bool:
        """Whether every gate passed. True if there are none."""
        return all(gate.passed for gate in self._record.gates)


@function_of(commands.MONITOR)
def monitor(graph: GraphLike = None, predictions: NodeValues = None, **options: Any) -> Monitor:
    """Find what has changed since a model's baseline, for whom, and since when.

    Give one table with a column of periods, or a stored audit for each period. The first `baseline` periods fix the
    groups and what is usual for them. A gap that they already had raises nothing until it grows.

    Returns:
        The alerts, and each period's figures. A failed gate raises nothing: see `Monitor.passed`.

    Raises:
        InputError: An input cannot be read, or there is no period after the baseline.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        From month 8 on, a model guesses on the nodes with only two links:

        >>> import evenhop, networkx, numpy as np
        >>> edges = np.array(networkx.barabasi_albert_graph(10_000, 2, seed=0).edges)
        >>> random = np.random.default_rng(0)
        >>> labels, month = random.integers(2, size=10_000), random.integers(1, 11, size=10_000)
        >>> is_failed = (np.bincount(edges.ravel()) == 2) & (month >= 8)
        >>> predicted = np.where(random.random(10_000) < np.where(is_failed, 0.5, 0.1), 1 - labels, labels)
        >>> nodes = {"id": np.arange(10_000), "label": labels, "month": month, "prediction": predicted}
        >>> watched = evenhop.monitor(nodes=nodes, edges=edges, positive=1, period_column="month", baseline=6)
        >>> first = watched.alerts[0]
        >>> watched.status, first["measure"], first["group"], first["since"]
        ('changed', 'recall', '≤ 2', '8')
    """
    require_given([MonitorOptions.baseline], options)
    with claim_out(options) as publish:
        if options.get("audits") is None:
            return publish(_of_a_table(graph, predictions, options))
        return publish(_of_audits(options | {"graph": graph, "predictions": predictions}))


def _of_a_table(graph: GraphLike, predictions: NodeValues, options: Mapping[str, Any]) -> Monitor:
    own, settings, deciding = MonitorOptions.of(options), AuditSettings.of(options), DecisionRule.of(options)
    if own.period_column is None:
        raise InputError(
            f"Name the column of periods with {MonitorOptions.period_column}, or give an audit for each period with "
            f"{MonitorOptions.audits}."
        )
    if deciding.top_k is not None:
        raise InputError(
            f"{DecisionOptions.top_k} would make one queue of all the periods, so a new period would change earlier "
            f"decisions. Give the decisions that were made, as a column, or pass {DecisionOptions.threshold}."
        )
    reading, extras = replace(Options.of(options), period_column=own.period_column), ExtraInputs.of(options)
    gates, tolerance = gates_of(options), VerdictOptions.of(options).tolerance

    def work(engine: Engine) -> Monitor:
        loaded, (answers,) = engine.read_answers(deciding)
        provenance = provenance_of(commands.MONITOR, options, reading, graph=graph, predictions=predictions)
        timeline = timeline_of(loaded, answers, own, reading.values.unlabelled_as)
        observed, held = PeriodCells(timeline).observed(), timeline.audited.graph
        figures = monitoring.monitor(
            observed, own, settings, tolerance, gates, timeline.calendar.every, timeline.maturity
        )
        return _worded(figures, provenance, held.warnings, held.notes)

    try:
        result = EngineChoice.of(options).run(Job(look_up(graph), reading, settings, [predictions], extras), work)
    except RepeatedIdsError as error:
        raise InputError(
            f"{error.message} Where the same nodes are scored in every period, audit each period, and give those to "
            f"{MonitorOptions.audits}."
        ) from error
    return result._made_from(inputs_of(graph, options, predictions, extras.truth))


def _of_audits(options: Mapping[str, Any]) -> Monitor:
    own, given = MonitorOptions.of(options), options["audits"]
    sources = [given] if is_path(given) or isinstance(given, Audit) else as_list(MonitorOptions.audits, given)
    of_nodes = ("graph", "predictions", "period_column", "every", *(option.name for option in ExtraInputs.declared()))
    has_inputs = any(options.get(name) is not None for name in of_nodes) or Options.of(options).given
    if (
        has_inputs
        or own.maturity
        or (DecisionRule.of(options), AuditSettings.of(options)) != (DecisionRule(), AuditSettings())
    ):
        raise InputError(
            f"{MonitorOptions.audits} takes the audits as they were made. Leave out the graph, the predictions and the "
            "flags that read or group them."
        )
    if not 0 < len(sources) <= MAX_PERIODS:
        raise InputError(f"{MonitorOptions.audits} has {len(sources):,} periods; the limit is 2 to {MAX_PERIODS:,}.")
    names = _names_of(sources)
    require_enough_periods(names, own.baseline)
    _require_in_order(names)
    audits = [(each if isinstance(each, Audit) else load_audit(each))._record for each in sources]
    stored, made_with = StoredPeriods(audits, names, own.baseline), audits[0].settings
    for warning in stored.warnings:
        warn(warning)
    settings = AuditSettings(hops=int(made_with.hops), degree=made_with.degree, min_count=int(made_with.min_count))
    figures = monitoring.monitor(
        stored.observed(), own, settings, VerdictOptions.of(options).tolerance, gates_of(options)
    )
    named = {"model_name": options.get("model_name") or recorded_provenance(audits[-1]).model_name, "audits": sources}
    result = _worded(figures, provenance_of(commands.MONITOR, {**options, **named}), stored.warnings, ())
    return result._made_from(inputs_of(None, {}, *map(audit_file, sources)))


def _names_of(sources: Sequence[Any]) -> list[str]:
    """By the last part of their paths in which all differ, or else by their places."""
    if all(map(is_path, sources)):
        paths = [Path(each).absolute() for each in sources]
        parts = [(path.parent if path.name == "audit.json" else path).parts[::-1] for path in paths]
        for names in zip(*parts, strict=False):
            if len(set(names)) == len(names):
                return [name.removesuffix(".json") for name in names]
    return [str(place) for place in range(1, len(sources) + 1)]


def _require_in_order(names: list[str]) -> None:
    """A shell puts month-10 before month-2."""
    numbers = [tuple(map(int, re.findall(r"\d{1,18}", name))) for name in names]
    if names == sorted(names) and len({re.sub(r"\d+", "", name) for name in names}) == 1 and numbers != sorted(numbers):
        raise InputError(
            f"{MonitorOptions.audits} are in the order of the alphabet, and not of their numbers: {listing(names, 5)}. "
            "Give the oldest first."
        )


def _worded(figures: MonitorFigures, provenance: Provenance, warned: Sequence[str], notes: Sequence[str]) -> Monitor:
    """The warnings in `warned` have been raised already."""
    record = monitor_in_words(figures, provenance, warned, notes)
    for warning in record.warnings[len(warned) :]:
        warn(warning)
    return Monitor(to_document(record))
