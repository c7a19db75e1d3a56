"""Commands on a model that was trained elsewhere."""

from pathlib import Path
from typing import Literal

import evenhop
from evenhop.cli.flags import (
    Assignments,
    AuditFlags,
    Force,
    GraphArgument,
    GraphFlags,
    Json,
    PredictionFlags,
    Seed,
    StructureFlags,
    assignments,
    given,
)
from evenhop.cli.output import DONE, GATE_FAILED, check_folder, save_and_present
from evenhop.support.errors import InputError


def inspect(
    graph: GraphArgument = None,
    /,
    *,
    out: Path | None = None,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    structure: StructureFlags | None = None,
) -> None:
    """Show a graph's structure and whom it puts at risk, before any model exists.

    Example: evenhop inspect --nodes users.csv --edges follows.csv --sensitive region

    Args:
        out: A folder for inspection.json and report.html.
    """
    check_folder(out, force)
    save_and_present(evenhop.inspect(graph, **given(reading, structure)), out, json)


def audit(
    graph: GraphArgument = None,
    /,
    *,
    out: Path | None = None,
    fail_above: list[str] | None = None,
    fail_below: list[str] | None = None,
    gate_on: Literal["interval", "value"] = "interval",
    seed: Seed = 0,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    scores: PredictionFlags | None = None,
    auditing: AuditFlags | None = None,
) -> int:
    """Find whom a model fails, and whether that is more than chance.

    Example: evenhop audit --nodes users.csv --edges follows.csv --predictions scores.csv --out audit

    Args:
        out: A folder for audit.json and report.html.
        fail_above: Exit with 1 if a gap is above a fraction: degree.accuracy=0.1. Repeatable.
        fail_below: Exit with 1 if a ratio is below a fraction: gender.selection_ratio=0.8. Repeatable.
        gate_on: Fail when the whole interval is past the limit, or when the value is.
    """
    check_folder(out, force)
    options = given(reading, scores, auditing)
    result = evenhop.audit(
        graph, fail_above=fail_above or (), fail_below=fail_below or (), gate_on=gate_on, seed=seed, **options
    )
    save_and_present(result, out, json)
    return DONE if result.passed else GATE_FAILED


def repair(
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    axis: list[str] | None = None,
    gap: Literal["parity", "opportunity"] | None = None,
    tolerance: float | None = None,
    fit_on: Literal["held-out", "decided"] | None = None,
    cost: Assignments = None,
    rule: Path | None = None,
    seed: Seed = 0,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    scores: PredictionFlags | None = None,
    auditing: AuditFlags | None = None,
) -> None:
    """Even out a gap with a readable rule on the model's scores, without retraining.

    Example: evenhop repair my-graph --predictions scores.csv --axis degree --out repaired

    Args:
        out: A folder for rule.json, predictions.csv, audit.json and report.html.
        axis: degree, degree_quantiles, homophily or a column. Repeat it to cross several.
        gap: What to even out. By default parity.
        tolerance: The spread allowed, as a fraction. By default the sampling error.
        fit_on: By default held-out where there are validation nodes, and otherwise the nodes being decided.
        cost: What a right prediction of a class is worth: fraud=20.
        rule: Apply this rule.json in place of fitting one.
    """
    check_folder(out, force)
    try:
        costs = {name: float(value) for name, value in assignments("--cost", cost).items()}
    except ValueError as error:
        raise InputError(f"--cost takes CLASS=NUMBER: {error}") from error
    result = evenhop.repair(
        graph,
        axis=axis or (),
        gap=gap,
        tolerance=tolerance,
        fit_on=fit_on,
        costs=costs or None,
        rule=rule,
        seed=seed,
        **given(reading, scores, auditing),
    )
    save_and_present(result, out, json)
