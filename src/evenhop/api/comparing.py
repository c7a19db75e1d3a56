"""Comparing two models."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import structs

from evenhop.api.audit_results import Audit, Comparison, audit_file, load_audit
from evenhop.api.audit_steps import compare_answers, compare_saved_audits, refuse_unknown_gates
from evenhop.api.keywords import GraphLike, NodeValues
from evenhop.api.options import gates_of
from evenhop.api.provenance import provenance_of
from evenhop.api.public import claim_out, function_of
from evenhop.datasets.catalog import look_up
from evenhop.measures.settings import AuditSettings
from evenhop.records.comparison import ModelNames
from evenhop.records.document import to_document
from evenhop.records.provenance import Provenance
from evenhop.reduce.engines import Engine, EngineChoice, Job
from evenhop.report.page import is_outside
from evenhop.report.wording.comparison import with_tolerance
from evenhop.sources import DecisionRule, ExtraInputs, Options, task_of
from evenhop.sources.foreign import is_path
from evenhop.sources.input_files import inputs_of
from evenhop.support.errors import InputError, as_list
from evenhop.support.files import is_url, without_folders
from evenhop.support.options import ComparisonOptions, ModelOptions, VerdictOptions, commands


@function_of(commands.COMPARE)
def compare(
    graph: GraphLike = None, predictions: NodeValues = None, against: NodeValues = None, **options: Any
) -> Comparison:
    """Find whether a new model is better than an old one, and for whom.

    Give both models' predictions for the same nodes, or two audits. The first is paired, so it sees smaller changes.

    Returns:
        Each measure and each gap before and after, with the interval of its change.

    Raises:
        InputError: An input cannot be read, or the two models have no audited node in common.
        OSError: The disk, DuckDB or Spark failed.

    Examples:
        The new model has stopped guessing on the nodes with only two links:

        >>> import evenhop, networkx, numpy as np
        >>> graph = networkx.barabasi_albert_graph(3000, 2, seed=0)
        >>> random = np.random.default_rng(0)
        >>> labels = random.integers(2, size=3000)
        >>> has_few_links = np.array([degree == 2 for _, degree in graph.degree])
        >>> new = np.where(random.random(3000) < 0.1, 1 - labels, labels)
        >>> old = np.where(has_few_links, random.integers(2, size=3000), new)
        >>> comparison = evenhop.compare(graph, new, against=old, labels=labels, fail_if_worse="accuracy=0.01")
        >>> comparison.status, comparison.passed
        ('better', True)
        >>> round(comparison.differences["degree.accuracy"]["value"], 1)
        -0.3
    """
    with claim_out(options) as publish:
        tolerance = VerdictOptions.of(options).tolerance
        if options.get("audits") is None:
            compared = _of_models(graph, predictions, against, options)
        else:
            compared = _of_audits(options | {"graph": graph, "predictions": predictions, "against": against})
        document = to_document(with_tolerance(compared._record, tolerance))
        return publish(Comparison(document)._made_from(compared._inputs))


def _recorded(compared: Comparison, provenance: Provenance, names: ModelNames) -> Comparison:
    return Comparison(to_document(structs.replace(compared._record, provenance=provenance, model_names=names)))


def _model_names(options: Mapping[str, Any], sources: Sequence[Any], own: Sequence[str | None] = ()) -> ModelNames:
    """As they were given, or else their `own` if those differ, or else their files'. The old model comes first."""
    given = ComparisonOptions.of(options).against_name, ModelOptions.of(options).model_name
    own = own if len(set(own)) == 2 else (None, None)
    return ModelNames(*(a or b or c for a, b, c in zip(given, own, _file_names(*sources), strict=True)))


def _file_names(old: Any, new: Any) -> list[str | None]:
    """Two that are the same keep their folders, unless those are private."""
    names = [without_folders(each) if is_path(each) else None for each in (old, new)]
    if names[0] != names[1] or names[0] is None:
        return names
    paths = [os.path.normpath(each) for each in (old, new)]
    is_private = is_url(old) or is_url(new) or any(map(is_outside, paths))
    return names if is_private else [Path(path).as_posix() for path in paths]


def _of_models(
    graph: GraphLike, predictions: NodeValues, against: NodeValues, options: Mapping[str, Any]
) -> Comparison:
    reading, settings, deciding = Options.of(options), AuditSettings.of(options), DecisionRule.of(options)
    extras, gates, choice = ExtraInputs.of(options), gates_of(options), EngineChoice.of(options)
    if against is None:
        raise InputError(
            f"Give the old model's predictions with {ComparisonOptions.against}, or an old and a new audit with "
            f"{ComparisonOptions.audits}."
        )
    source = look_up(graph)
    refuse_unknown_gates(gates, task_of(source, reading), has_further_measures=extras.measure is not None)
    names = _model_names(options, (against, predictions))

    def work(engine: Engine) -> Comparison:
        loaded, (after, before) = engine.read_answers(deciding)
        made = provenance_of(commands.COMPARE, options, reading, graph=graph, predictions=predictions, against=against)
        return _recorded(compare_answers(loaded, before, after, gates), made, names)

    result = choice.run(Job(source, reading, settings, [predictions, against], extras), work)
    return result._made_from(inputs_of(graph, options, predictions, against, extras.truth))


def _of_audits(options: Mapping[str, Any]) -> Comparison:
    sources, settings = as_list(ComparisonOptions.audits, options["audits"]), AuditSettings.of(options)
    of_models = ("predictions", "against", *(option.name for option in ExtraInputs.declared()))
    has_inputs = any(options.get(name) is not None for name in of_models) or Options.of(options).given
    as_made = AuditSettings(seed=settings.seed, population=settings.population)
    if len(sources) != 2 or has_inputs or DecisionRule.of(options) != DecisionRule() or settings != as_made:
        raise InputError(
            f"{ComparisonOptions.audits} takes two audits, the old and the new, and compares them as they were made. "
            "Leave out the graph, the predictions and the flags that read or group them."
        )
    old, new = (each if isinstance(each, Audit) else load_audit(each) for each in sources)
    made = provenance_of(commands.COMPARE, options, audits=sources)
    own = [each._record.provenance.model_name if each._record.provenance else None for each in (old, new)]
    made, names = structs.replace(made, model_name=made.model_name or own[1]), _model_names(options, sources, own)
    compared = compare_saved_audits(old, new, settings.population, gates_of(options))
    stored = list(map(audit_file, sources))
    return _recorded(compared, made, names)._made_from(inputs_of(None, {}, *stored))
