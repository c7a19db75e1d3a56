"""Fitting a rule where nodes have their own times, so that no audited node's decision rests on anything later."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from evenhop.fixes.rule import Run
from evenhop.fixes.stage import Decided, Stage, periods
from evenhop.graph import TEST, VAL, Array, Categories, Predictions
from evenhop.graph.classes import log_softmax
from evenhop.support.errors import InputError
from evenhop.support.options import ColumnOptions, EdgeOptions
from evenhop.support.progress import track

_WAY_OUT = "Split by time: mark the latest nodes `test`, and some hundreds before them `val`."


def fit_on_the_past(fit: Callable[..., Run], stage: Stage, given: Predictions) -> Run:
    """One fit, at the first test node's time. If most of what it would learn from came later, one for each period.

    `fit` takes the time, and the class that decision scores must speak of if that is settled.
    """
    graph, is_scored, times = stage.graph, given.predicted.codes >= 0, np.asarray(stage.graph.node_times)
    if graph.label_times is not times and (lacking := np.isnan(np.asarray(graph.label_times)[stage.labels >= 0]).sum()):
        raise InputError(
            f"{ColumnOptions.label_time_column} has no time for {lacking:,} labelled nodes. Give each the time from "
            "which you were sure of its label, also where that is only that nothing was reported."
        )
    if graph.split is None:
        return _by_periods(fit, times, is_scored, "There is no split")
    is_audited, validates = is_scored & (graph.split == TEST), is_scored & (graph.split == VAL)
    first = float(np.fmin.reduce(times[is_audited], initial=np.inf))
    ready = stage.ready_times(np.flatnonzero(validates if validates.any() else is_scored & ~is_audited))
    if 2 * (untimed := int(np.isnan(ready).sum())) > len(ready):
        raise InputError(
            f"{untimed:,} of the nodes to fit on have no time of their own, so they may have come after the test "
            f"nodes. Fill in the column that {EdgeOptions.as_of} names."
        )
    late, part = int((ready >= first).sum()), "validation" if validates.any() else "other"
    overlap = (
        f"Of the {len(ready):,} {part} nodes, {late:,} were scored or labelled no earlier than the first test node"
    )
    if 2 * late >= len(ready) and is_audited.any():
        return _by_periods(fit, times, is_audited, overlap)
    return _noted(fit(first), f"{overlap}. The fit did not read what came so late.") if late else fit(first)


def _by_periods(fit: Callable[..., Run], times: Array, is_audited: Array, reason: str) -> Run:
    if np.isnan(times[is_audited]).all():
        raise InputError("No audited node has a time of its own, so a fit cannot tell what came before it.")
    whole, parts = fit(np.inf), []
    spans = periods(times, is_audited)
    for start, is_due in track(spans, "Fitting forward in time", len(spans)):
        with suppress(InputError):  # Too little came before.
            parts.append((is_due, fit(start, whole.stage.positive).end))
    if not parts:
        raise InputError(f"{reason}, and too few nodes come before the others for a fit on the past. {_WAY_OUT}")
    unchanged = int((is_audited & ~np.any([is_due for is_due, _ in parts], axis=0)).sum())
    # The price of closing a gap was worked out for the last fit alone.
    run = replace(whole, end=_merged(whole, parts), fits=[each._replace(trade_off=None) for each in whole.fits])
    return _noted(
        run,
        f"{reason}, so each of {len(parts)} periods was decided by a fit on what was known at its start. Audited nodes "
        f"with too little before them, which keep the model's decisions: {unchanged:,}. The saved rule learnt from all "
        f"periods, and may decide some of these nodes otherwise. {_WAY_OUT}",
    )


def _merged(whole: Run, parts: list[tuple[Array, Decided]]) -> Decided:
    """Each part's decisions for its own nodes, and the model's for the rest."""
    given = whole.start.predictions
    is_rescored = any(each.predictions.scores is not given.scores for _, each in parts)

    def columns(decided: Decided) -> tuple[Array, Array, Array]:
        scores = np.asarray(decided.predictions.scores)
        scores = np.exp(log_softmax(scores)) if is_rescored and not decided.predictions.are_probabilities else scores
        return decided.predictions.predicted.codes, scores, decided.decision_score

    codes, scores, decision_score = merged = [each.copy() for each in columns(whole.start)]
    for is_due, decided in parts:
        for column, own in zip(merged, columns(decided), strict=True):
            column[is_due] = own[is_due]
    like = whole.end.predictions if is_rescored else given
    return Decided(replace(like, predicted=Categories(codes, given.classes), scores=scores), decision_score)


def _noted(run: Run, note: str) -> Run:
    first, *others = run.fits
    return replace(run, fits=[first._replace(notes=[note, *first.notes]), *others])
