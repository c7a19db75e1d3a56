"""A rule's formula, as one expression in plain SQL. Users' text is quoted, and never in a comment."""

import itertools
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np

from evenhop.fixes.applied import Applied
from evenhop.fixes.base import Formula
from evenhop.fixes.groups import RuleAxis
from evenhop.fixes.thresholds import Thresholds
from evenhop.graph.columns import as_number, value_key, zero_padded_twins
from evenhop.measures.axes import is_homophily, is_of_edge_view
from evenhop.reduce import HeldGraph
from evenhop.reduce.reducer import Named

MAX_SQL_CLASSES = 20
_NEIGHBOURS = {"both": "linked to it either way", "in": "that link to it", "out": "that it links to"}
_BOOLEANS = {"1": "true", "0": "false"}


def sql_of(applied: Applied) -> str | None:
    """What rule.sql holds. None where a decision needs the neighbours' scores or labels, or classes are too many."""
    rule, graph, thresholds, formula = applied.rule, applied.graph, applied.thresholds, applied.rule.formula()
    by_homophily = any(is_homophily(axis.name) for axis in rule.axes)
    if formula is None or by_homophily or len(rule.classes) > MAX_SQL_CLASSES:
        return None
    columns = applied.before.score_columns or [f"score_{name}" for name in rule.classes]
    scores = [_as_double(name) for name in columns]
    decisions = (
        _by_threshold(applied, thresholds, scores) if thresholds else _by_largest_value(applied, formula, scores)
    )
    degree = _degree_column(graph)
    conditions = itertools.product(*(_conditions(axis, graph, degree) for axis in rule.axes))
    lacks_a_score = " OR ".join(f"{_name(column)} IS NULL" for column in columns)
    *of_groups, of_others = decisions

    lines = [*_header(applied, degree), "CASE", f"  WHEN {lacks_a_score} THEN NULL"]
    for parts, decision in zip(conditions, of_groups, strict=True):
        lines += [f"  WHEN {' AND '.join(parts)}", f"    THEN {decision}"]
    lines += [f"  ELSE {of_others}", "END"]
    return "\n".join(lines) + "\n"


def _header(applied: Applied, degree: str) -> Iterator[str]:
    yield "-- The predicted class, from the model's own scores: SELECT <this file> AS prediction FROM <your nodes>"
    if any(is_of_edge_view(axis.name) for axis in applied.rule.axes):
        yield "-- A column named for an axis, such as tenure, holds that figure as `audit --export-nodes` writes it."
    for axis in applied.rule.axes:
        if axis.attribute is None and not is_of_edge_view(axis.name):
            counted = f"other nodes {_NEIGHBOURS[axis.direction]}"
            counted = counted if axis.hops == 1 else f"walks of {axis.hops} steps, over the {counted}"
            yield f"-- {degree} is each node's number of {counted}."
            if applied.rule.edges:
                yield "-- It counts only the edges that the rule was fitted on, which `edges` in rule.json describes."
            break
    if applied.before.top_k is not None:
        yield "-- The thresholds are those at which the queue was full. On other nodes, its length will vary."


def _degree_column(graph: HeldGraph[Any]) -> str:
    """The name by which the SQL reads the degree. The user may have another `degree`, such as a diploma."""
    is_taken = graph.edges is not None and graph.is_one_graph and "degree" in map(str.casefold, graph.attribute_names)
    return "graph_degree" if is_taken else "degree"


def _by_threshold(applied: Applied, thresholds: Thresholds, scores: list[str]) -> list[str]:
    """Each group's decision, for two classes. `scores` are the expressions of the one or two score columns."""
    positive = applied.positive or 0
    yes, no = (_text(applied.before.classes[code]) for code in (positive, 1 - positive))
    own, other = (scores[code % len(scores)] for code in (positive, 1 - positive))
    score = {"own": own, "share": f"{own} / ({own} + {other})", "difference": f"{own} - {other}"}[thresholds.form]

    def decision(least: float) -> str:
        if np.isinf(least):
            return yes if least < 0 else no
        below = float(np.nextafter(least, -np.inf))
        if len(repr(below)) < len(repr(least)):
            # `> 0.5` reads better than `>= 0.5000000000000001`.
            flagged = f"{score} > {_double(below)}"
        else:
            flagged = f"{score} >= {_double(least)}"
        return f"CASE WHEN {flagged} THEN {yes} ELSE {no} END"

    return [decision(least) for least in thresholds.values.tolist()]


def _by_largest_value(applied: Applied, formula: Formula, scores: list[str]) -> list[str]:
    """Each group's decision, as the class with the largest value.

    A class's value is gain · e + offset · Σ e, where e = exp(slope · logit + bias) is its probability, up to a factor.
    """
    slopes, biases, gains, offsets = formula.slopes[:, 0], formula.biases, formula.gains, formula.offsets

    def decision(group: int) -> str:
        slope = _double(slopes[group])
        powers = [f"POWER({score} + 1e-15, {slope})" for score in scores]
        if applied.rule.scores == "logits":
            powers = [f"EXP({slope} * ({score} - {scores[0]}))" for score in scores]
        factors = np.exp(biases[group] - biases[group].max())
        total = " + ".join(f"{_double(factor)} * {power}" for factor, power in zip(factors, powers, strict=True))
        rows = []
        for code, name in enumerate(applied.before.classes):
            value = f"{_double(gains[group, code] * factors[code])} * {powers[code]}"
            if offsets[group, code]:
                value += f" + {_double(offsets[group, code])} * ({total})"
            rows.append(f"\n      SELECT {_text(name)} AS _class, {code} AS _place, {value} AS _value")
        return (
            f"(SELECT _class FROM ({' UNION ALL'.join(rows)}\n    ) AS _classes ORDER BY _value DESC, _place LIMIT 1)"
        )

    return [decision(group) for group in range(len(slopes))]


def _conditions(axis: RuleAxis, graph: HeldGraph[Any], degree: str) -> list[str]:
    """A condition for each of the axis's groups. `degree` is the name of the degree's column."""
    column = degree if axis.attribute is None else graph.attribute_name(axis.attribute)
    column, names = axis.name if is_of_edge_view(axis.name) else column, axis.grouping.names
    number = _as_double(column)
    if axis.grouping.ranges is not None:
        return [_within(number, above, at_most) for above, at_most in axis.grouping.ranges]
    if not isinstance(graph.attributes[column], Named):
        return ["1 = 0" if value is None else f"{number} = {_double(value)}" for value in map(as_number, names)]
    text = f"LOWER(TRIM(CAST({_name(column)} AS VARCHAR)))"
    keeps_zeros = bool(zero_padded_twins(names))
    return [f"{text} IN ({', '.join(map(_text, _spellings(name, keeps_zeros)))})" for name in names]


def _within(number: str, above: float | None, at_most: float | None) -> str:
    bounds = []
    if above is not None:
        bounds.append(f"{number} > {_double(above)}")
    if at_most is not None:
        bounds.append(f"{number} <= {_double(at_most)}")
    return " AND ".join(bounds) or f"{number} IS NOT NULL"


def _spellings(name: str, keeps_zeros: bool) -> list[str]:
    """The ways in which one value may read after LOWER. SQLite lowers only ASCII, and keeps Booleans as numbers."""
    key = value_key(name, keeps_zeros)
    cases = [name, name.lower(), name.upper(), name.capitalize()]
    forms = {unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD")}
    found = {name.lower(), key} | {each.encode().lower().decode() for each in forms} | {each.lower() for each in forms}
    if key.removeprefix("-").isdigit() and key == value_key(name):
        found |= {f"{key}.0", _BOOLEANS.get(key, key)}
    return sorted(found)


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _as_double(column: str) -> str:
    return f"CAST({_name(column)} AS DOUBLE PRECISION)"


def _double(value: float) -> str:
    """A literal. Without an exponent, DuckDB would read a decimal, and round it to another double."""
    text = repr(float(value))
    if text.endswith(".0"):
        return text.removesuffix(".0")
    return text if "e" in text else f"{text}e0"
