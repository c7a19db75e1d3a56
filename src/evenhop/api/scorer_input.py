"""Checking what a scorer is told of a node. Nothing here changes the scorer."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from evenhop.fixes.lift.features import scaled
from evenhop.fixes.lift.records import Learnt
from evenhop.fixes.serving.known import Edge, New
from evenhop.fixes.serving.steps import Steps
from evenhop.graph import Array, Categories, Graph
from evenhop.graph.classes import SUM_TOLERANCE
from evenhop.graph.columns import as_number, number_name, position_of, value_key, zero_padded_twins
from evenhop.measures.axes import STRENGTH, TENURE, kind_of
from evenhop.sources.ids import id_key
from evenhop.sources.times import Times, in_unit_of, one_time
from evenhop.support.errors import InputError, listing

_LARGEST = 1e30
_OF_A_NEIGHBOUR = {"id", "time", "type", "weight", "direction"}


class NodeReader:
    def __init__(self, steps: Steps, graph: Graph) -> None:
        self._steps, self._known, view = steps, steps.known, graph.every_edge
        names = [axis.name for axis in steps.rule.axes]
        self._types = {value_key(each) for each in (graph.edge_choice.edge_type if graph.edge_choice else ())}
        self._needs_type, self._needs_weight = bool(self._types) or any(map(kind_of, names)), STRENGTH in names
        self._has_tenure, self._only_things = TENURE in names, bool(graph.edge_choice and graph.edge_choice.bipartite)
        span = np.empty(0) if view is None or view.times is None or not len(view.times) else view.times
        self._span = Times(
            np.array([span.min(), span.max()]) if len(span) else span, are_dates=bool(view and view.is_dated)
        )
        learnt = steps.lift and steps.lift.learnt
        self._learnt = learnt if isinstance(learnt, Learnt) else None
        if self._learnt is not None:
            self._encoding = self._learnt.encoding.to_encoding()
            self._places = {
                column["name"]: (
                    zeros := bool(zero_padded_twins(names)),
                    {value_key(n, zeros): at for at, n in enumerate(names)},
                )
                for column in self._encoding.columns
                if (names := column.get("categories", [])) or "categories" in column
            }
            lacks = np.zeros(len(self._known.columns["times"]), bool)
            lacks[: graph.nodes] = self._lacks_features(graph)
            self._known.columns["lacks_features"] = lacks

    def _lacks_features(self, graph: Graph) -> Array:
        if self._encoding.matrix_means is not None and graph.features is not None:
            return np.asarray(~np.isfinite(graph.features.sum(axis=1)))
        columns = (graph.attributes[graph.attribute_name(each["name"])] for each in self._encoding.columns)
        gaps = [each.codes < 0 if isinstance(each, Categories) else ~np.isfinite(each) for each in columns]
        return np.asarray(np.any(gaps, axis=0))

    def row_of(self, name: object) -> int | None:
        return _find(name, self._known.rows)

    def known_row(self, name: object, what: str = "The node") -> int:
        if (row := _find(name, self._known.rows)) is None:
            raise InputError(f"{what} {str(name)!r} is not known to the scorer. Add it with `add_node` first.")
        return row

    def time(self, given: object, what: str) -> float:
        """On the edges' scale. Where the rule needs none and none is given, it is before all others."""
        if given is None:
            if self._known.is_timed or (self._has_tenure and what == "An edge"):
                raise InputError(f"{what} needs a `time`, since the scorer reads only what is older than each node.")
            return -np.inf
        is_number = isinstance(given, int | float | np.integer | np.floating)
        time = Times(np.array(given, float), are_dates=False) if is_number else one_time(str(given))
        if time is None or not np.isfinite(time.values):
            raise InputError(f"`time` is {given!r}. Give a number, a datetime, or a date such as 2024-01-31.")
        return float(in_unit_of(self._span, time, "`time`").values)

    def scores(self, given: object, what: str, kind: str) -> Array:
        """[class], from a mapping by class, a value for each class, or the scored class's alone."""
        classes, positive = self._steps.rule.classes, self._steps.positive
        if isinstance(given, Mapping):
            by_place = {position_of(str(name), classes): score for name, score in given.items()}
            is_whole = len(given) == len(classes) and set(by_place) == set(range(len(classes)))
            given = [by_place[place] for place in range(len(classes))] if is_whole else []
        scores = _numbers(given, what)
        if len(scores) == 1 and positive is not None and (kind == "probabilities" or self._steps.has_one_logit):
            scores = np.array([1 - scores[0] if kind == "probabilities" else 0, scores[0]])[:: 1 if positive else -1]
        if len(scores) != len(classes):
            raise InputError(f"{what} must have one score for each of the classes {listing(classes)}.")
        (least, most), listed = (0, 1) if kind == "probabilities" else (-_LARGEST, _LARGEST), scores.tolist()
        if not all(least <= each <= most for each in listed) or (most == 1 and abs(sum(listed) - 1) > SUM_TOLERANCE):
            needed = "probabilities that add up to 1" if kind == "probabilities" else "finite logits"
            raise InputError(f"{what} are {listing(listed)}, and the rule takes {needed}.")
        return scores

    def values(self, node: Mapping[str, Any], row: int | None, notes: list[str]) -> dict[str, Any]:
        """The columns that change. A node that is scored for the first time must bring all that the rule reads."""
        steps, known, found = self._steps, self._known, dict[str, Any]()
        features, attributes = node["features"], node["attributes"]
        if not isinstance(attributes, Mapping | None):
            raise InputError("`attributes` must be a mapping from each column's name to its value.")
        named = {**(features if isinstance(features, Mapping) else {}), **(attributes or {})}
        named = {str(name).casefold(): value for name, value in named.items()} | named
        is_first = (row is None or not known.columns["is_described"][row]) and node["scores"] is not None
        if node["scores"] is not None:
            found |= steps.of_scores(self.scores(node["scores"], "`scores`", steps.rule.scores))
        if steps.lift is not None and steps.lift.reads_reference and (is_first or node["reference"] is not None):
            kind = steps.lift.calibrations["reference"].scores
            found["reference"] = self.scores(
                () if node["reference"] is None else node["reference"], "`reference`", kind
            )
        for axis in known.axes:
            if (column := known.given.get(axis.name)) is not None and (is_first or column.casefold() in named):
                value = _value(named, column, "attributes")
                found[axis.name] = axis.group_of(value if isinstance(value, str) else _number(value, f"{column!r}"))
                if found[axis.name] < 0:
                    notes.append(f"{column} is {value!r}, which is in none of the rule's groups.")
        if self._learnt is not None and (is_first or features is not None or row is None):
            is_bare = not is_first and features is None
            matrix, lacks = self._encoded(named, features, notes, is_bare=is_bare)
            columns = steps.experts.encoded(scaled(matrix[None], self._learnt.scaling))
            found |= {name: each[0] for name, each in columns.items()} | {"lacks_features": lacks}
        elif self._learnt is not None and known.columns["lacks_features"][row]:
            notes.append("Some of its features are missing, so that the mean, or no category, stood in.")
        return found

    def _encoded(
        self, named: Mapping[str, Any], features: object, notes: list[str], *, is_bare: bool
    ) -> tuple[Array, bool]:
        """One row of `Encoding.apply`, and whether anything was made up."""
        encoding, missing = self._encoding, list[Any]()
        if encoding.matrix_means is not None:
            means = np.array(encoding.matrix_means)
            given = features.toarray() if hasattr(features, "toarray") else features
            row = means if is_bare else _numbers(() if isinstance(given, Mapping | None) else given, "`features`")
            if len(row) != len(means):
                raise InputError(f"`features` must be {len(means):,} numbers, in the order of the graph's matrix.")
            if not (is_given := np.isfinite(row)).all():
                missing, row = np.flatnonzero(~is_given).tolist(), np.where(is_given, row, means)
        else:
            row, at = np.full(encoding.width, float(not encoding.columns)), 0
            for column in encoding.columns:
                name = column["name"]
                value = None if is_bare else _value(named, name, "features")
                if name in self._places:
                    zeros, places = self._places[name]
                    text = value if isinstance(value, str) else number_name(_number(value, f"{name!r}"))
                    if (place := places.get(value_key(text, zeros))) is None:
                        missing.append(name)
                    else:
                        row[at + place] = 1
                elif math.isfinite(number := _number(value, f"The feature {name!r}")):
                    row[at] = (number - column["mean"]) / column["scale"]
                else:
                    missing.append(name)
                at += len(column["categories"]) if name in self._places else 1
        if np.abs(row).max() > _LARGEST:
            raise InputError("One of the `features` is too large to compute with.")
        if missing and not is_bare:
            notes.append(
                f"Features that are missing or of a new category, so that a default stood in: {listing(missing)}."
            )
        return row.astype(np.float32), bool(missing) or is_bare

    def edges(self, row: int, neighbours: Iterable[Any] | None, now: float, new: New) -> list[Edge]:
        """A node's edges. One without a time was made just before the node's. Unseen things go into `new`."""
        if isinstance(neighbours, str | Mapping) or not isinstance(neighbours, Iterable | None):
            raise InputError("`neighbours` must be a list, with an id or a mapping for each.")
        edges, just_before = list[Edge](), math.nextafter(now, -math.inf)
        needs_time = self._has_tenure or math.isnan(now)
        is_plain = not (needs_time or self._needs_type or self._needs_weight) and self._known.things is None
        for each in () if neighbours is None else neighbours:
            if is_plain and isinstance(each, (int, str)) and (other := self._known.rows.get(str(each))) is not None:
                edges.append((row, other, just_before, None, 0.0))  # The commonest case, in a third of the time.
                continue
            given = _checked(each) if hasattr(each, "keys") else {"id": each}
            time = (
                self.time(given.get("time"), "An edge") if needs_time or given.get("time") is not None else just_before
            )
            if (edge := self.edge(row, given["id"], time, given.get("type"), given.get("weight"), new)) is not None:
                edges.append((edge[1], row, *edge[2:]) if given.get("direction") == "in" else edge)
        return edges

    def edge(self, row: int, target: object, time: float, kind: object, weight: object, new: New) -> Edge | None:
        """None for a type that does not count."""
        known = self._known
        if kind is None and self._needs_type:
            raise InputError(f"The edge to {str(target)!r} needs a `type`, which the rule reads.")
        kind = None if kind is None else value_key(str(kind))
        if self._types and kind not in self._types:
            return None
        number = _number(weight, "`weight`") if self._needs_weight else 0.0
        if self._needs_weight and not math.isfinite(number):
            raise InputError(f"The edge to {str(target)!r} needs a finite `weight`, which the rule reads.")
        if known.things is None:
            return row, self.known_row(target, "The neighbour"), time, kind, number
        thing, node = _find(target, known.things), None if self._only_things else self.row_of(target)
        if thing is not None and node is not None:
            raise InputError(f"{str(target)!r} is the id of a node and of a thing. Give things ids of their own.")
        if (end := node if thing is None else thing) is None:
            if (unseen := (id_key(str(target)), True)) not in new:
                new.append(unseen)
            end = len(known.ids) + new.index(unseen)
        return row, end, time, kind, number


def _checked(neighbour: Mapping[str, Any]) -> Mapping[str, Any]:
    if (
        "id" in neighbour
        and _OF_A_NEIGHBOUR.issuperset(neighbour.keys())
        and neighbour.get("direction") in (None, "in", "out")
    ):
        return neighbour
    raise InputError(
        f"A neighbour has an `id`, and may have a `time`, `type`, `weight` and `direction` (in or out): {neighbour!r}."
    )


def _find(name: object, rows: Mapping[str, int]) -> int | None:
    return rows[text] if (text := str(name)) in rows else rows.get(id_key(text))


def _value(named: Mapping[str, Any], column: str, what: str) -> Any:
    if column.casefold() not in named:
        raise InputError(f"The rule reads {column!r}, and `{what}` lack it. If it is not known, give None for it.")
    return named.get(column, named[column.casefold()])


def _number(given: object, what: str) -> float:
    if isinstance(given, float):
        return given
    if len(numbers := _numbers(given, what)) != 1:
        raise InputError(f"{what} must be one value, not {given!r:.80}.")
    return float(numbers[0])


def _numbers(given: object, what: str) -> Array:
    """In one row, with NaN for None."""
    try:
        number = as_number(given) if isinstance(given, str) else None
        return np.array(given if number is None else number, float).ravel()
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{what} must be in numbers, not {given!r:.80}.") from None
