"""What rule.sql says, for any dialect. Users' text is quoted, and never in a comment."""

import itertools
import unicodedata
from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlglot import exp

from evenhop.fixes.applied import Applied
from evenhop.fixes.base import Formula
from evenhop.fixes.groups import RuleAxis
from evenhop.fixes.sql.dialects import Sql, Writer, as_double, as_text, call, case, double, joined, over, text
from evenhop.fixes.thresholds import Thresholds
from evenhop.graph.columns import Array, as_number, value_key, zero_padded_twins
from evenhop.graph.decisions import SMALLEST_PROBABILITY, TIED
from evenhop.measures.axes import STRENGTH, TENURE, is_of_edge_view, kind_of
from evenhop.reduce import HeldGraph
from evenhop.reduce.reducer import Named

_NEIGHBOURS = {"both": "linked to it either way", "in": "that link to it", "out": "that it links to"}
_BOOLEANS = {"1": "true", "0": "false"}
_ABOVE_AND_AT_MOST: tuple[type[Sql], ...] = (exp.GT, exp.LTE)
_WIDEST = 300
"""Of the exponents. Postgres aborts where EXP would overflow or underflow."""


def rule_text(applied: Applied, formula: Formula, writer: Writer) -> str:
    rule, graph, thresholds = applied.rule, applied.graph, applied.thresholds
    columns = list(map(writer.column, applied.before.score_columns or [f"score_{name}" for name in rule.classes]))
    scores, are_usable = list(map(as_double, columns)), list(map(writer.is_number, columns))
    if thresholds:
        *of_groups, of_others = _by_threshold(applied, thresholds, list(map(writer.as_read, columns)))
    else:
        *of_groups, of_others = _by_largest_value(applied, formula, scores, writer)
    if thresholds and thresholds.form == "share":
        are_usable.append(exp.GT(this=joined(exp.Add, scores), expression=double(0)))
    conditions = itertools.product(*(_conditions(axis, graph, writer) for axis in rule.axes))

    lines = [*_header(applied), f"CASE WHEN {writer.written(joined(exp.And, are_usable))} THEN CASE"]
    for parts, decision in zip(conditions, of_groups, strict=True):
        lines += [f"  WHEN {writer.written(joined(exp.And, parts))}", f"    THEN {writer.written(decision)}"]
    return "\n".join([*lines, f"  ELSE {writer.written(of_others)}", "END END", ""])


def _header(applied: Applied) -> Iterator[str]:
    yield "-- The predicted class, from the model's own scores: SELECT <this file> AS prediction FROM <your nodes>"
    structural = [axis for axis in applied.rule.axes if axis.attribute is None]
    yield from dict.fromkeys(_meaning(axis, applied.graph) for axis in structural)
    if structural and applied.rule.edges:
        yield "-- Count only the edges that the rule was fitted on, which `edges` in rule.json describes."
    if applied.before.top_k is not None:
        yield "-- The thresholds are those at which the queue was full. On other nodes, its length will vary."


def _meaning(axis: RuleAxis, graph: HeldGraph[Any]) -> str:
    counted = f"other nodes {_NEIGHBOURS[axis.direction]}"
    if kind_of(axis.name) is not None:
        return f"-- degree:TYPE is each node's number of {counted}, by edges of that type."
    counted = counted if axis.hops == 1 else f"walks of {axis.hops} steps, over the {counted}"
    meanings = {
        TENURE: f"time since its first edge{', in days' if axis.in_days else ''}",
        STRENGTH: f"total weight of edges with the {counted}",
    }
    return f"-- {_column_of(axis, graph)} is each node's {meanings.get(axis.name, f'number of {counted}')}."


def _column_of(axis: RuleAxis, graph: HeldGraph[Any]) -> str:
    """The name by which the SQL reads an axis. The user may have another `degree`, such as a diploma."""
    if axis.attribute is not None:
        return graph.attribute_name(axis.attribute)
    name = axis.name if is_of_edge_view(axis.name) else "degree"
    is_counted = name != "degree" or (graph.edges is not None and graph.is_one_graph)
    return f"graph_{name}" if is_counted and name.casefold() in map(str.casefold, graph.attribute_names) else name


def _by_threshold(applied: Applied, thresholds: Thresholds, scores: list[Sql]) -> Iterator[Sql]:
    """Each group's decision, for two classes. `scores` are the one or two score columns."""
    positive = applied.positive or 0
    yes, no = (text(applied.before.classes[code]) for code in (positive, 1 - positive))
    own, other = (scores[code % len(scores)] for code in (positive, 1 - positive))
    score = {"own": own, "share": over(own, [own, other]), "difference": joined(exp.Sub, [own, other])}[thresholds.form]
    for least in thresholds.values.tolist():
        below = float(np.nextafter(least, -np.inf))
        if np.isinf(least):
            yield yes if least < 0 else no
        elif len(repr(below)) < len(repr(least)):
            # `> 0.5` reads better than `>= 0.5000000000000001`.
            yield case([(exp.GT(this=score, expression=double(below)), yes)], no)
        else:
            yield case([(exp.GTE(this=score, expression=double(least)), yes)], no)


def _by_largest_value(applied: Applied, formula: Formula, scores: list[Sql], writer: Writer) -> Iterator[Sql]:
    """Each group's decision: the class with the largest gain · p + offset, where p = softmax(slope · logit + bias)."""
    are_logits, codes = applied.rule.scores == "logits", range(len(scores))
    logits = scores if are_logits else [call("LN", writer.clipped(each, SMALLEST_PROBABILITY)) for each in scores]

    def line(slope: float, logit: Sql, bias: float) -> Sql:
        return joined(exp.Add, [joined(exp.Mul, [double(slope), logit]), double(bias)])

    def odds(slope: float, biases: Array, other: int, own: int) -> Sql:
        if other == own:
            return double(1)
        power = line(slope, exp.Paren(this=joined(exp.Sub, [logits[other], logits[own]])), biases[other] - biases[own])
        may_be_wide = are_logits or np.ptp(biases) - slope * np.log(SMALLEST_PROBABILITY) > _WIDEST
        return call("EXP", writer.clipped(power, -_WIDEST, _WIDEST) if may_be_wide else power)

    # A slope that is a hair steeper settles a tie for the model's own class, as the rule does.
    slopes = formula.slopes[:, 0] * (1 + 10 * TIED)
    for slope, biases, gains, offsets in zip(slopes, formula.biases, formula.gains, formula.offsets, strict=True):
        if offsets.any() or gains.min() <= 0:
            shares = [over(double(gains[own]), (odds(slope, biases, other, own) for other in codes)) for own in codes]
            values = [joined(exp.Add, [shares[own], double(offsets[own])]) for own in codes]
        else:
            values = [line(slope, logits[own], biases[own] + np.log(gains[own])) for own in codes]
        yield writer.name_of_largest(applied.before.classes, values)


def _conditions(axis: RuleAxis, graph: HeldGraph[Any], writer: Writer) -> Iterator[Sql]:
    """A condition for each of the axis's groups."""
    name, values = _column_of(axis, graph), axis.grouping.names
    # Our own names go unquoted, so that they are found in whichever case the database keeps them.
    column = exp.column(name) if axis.attribute is None and name.isidentifier() else writer.column(name)
    number = writer.as_read(column)
    if axis.grouping.ranges is not None:
        for ends in axis.grouping.ranges:
            sides = zip(_ABOVE_AND_AT_MOST, ends, strict=True)
            bounds = [joined(side, [number, double(end)]) for side, end in sides if end is not None]
            yield joined(exp.And, [writer.is_number(column), *bounds])
    elif isinstance(graph.attributes[name], Named):
        lowered, keeps_zeros = call("LOWER", call("TRIM", as_text(column))), bool(zero_padded_twins(values))
        yield from (exp.In(this=lowered, expressions=list(map(text, _spellings(v, keeps_zeros)))) for v in values)
    else:
        checks = [writer.is_number(column)] if writer.dialect == "sqlite" else []
        for value in map(as_number, values):
            own = number if (value or 0) % 1 else as_double(column)  # A Boolean is 0 or 1, but not as text.
            yield exp.false() if value is None else joined(exp.And, [*checks, joined(exp.EQ, [own, double(value)])])


def _spellings(name: str, keeps_zeros: bool) -> list[str]:
    """The ways in which one value may read after LOWER. SQLite lowers only ASCII, and keeps Booleans as numbers."""
    key = value_key(name, keeps_zeros)
    cases = [name, name.lower(), name.upper(), name.capitalize()]
    forms = {unicodedata.normalize(form, each) for each in cases for form in ("NFC", "NFD")}
    found = {name.lower(), key} | {each.encode().lower().decode() for each in forms} | {each.lower() for each in forms}
    if key.removeprefix("-").isdigit() and key == value_key(name):
        found |= {f"{key}.0", _BOOLEANS.get(key, key)}
    return sorted(found)
