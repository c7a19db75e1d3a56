"""The names by which a gate, or a user, points at a figure: MEASURE, AXIS.GAP, AXIS.worst_MEASURE and so on."""

from collections.abc import Collection, Container, Iterator
from typing import Literal, NamedTuple

from evenhop.audits.gates import Gate
from evenhop.measures.axes import find_axis
from evenhop.measures.measure import Direction
from evenhop.records.gates import EACH_GROUP, WORST
from evenhop.records.measures import RATES, Measures, describe_gap, gaps_in, with_a_worst
from evenhop.support.errors import InputError, listing

_POINTLESS: dict[str, Direction] = {"above": "higher", "below": "lower"}
"""A figure that is better when higher takes no ceiling, and one that is better when lower takes no floor."""


class Named(NamedTuple):
    """One figure of an audit or of a comparison."""

    of: Literal["overall", "gap", "worst", "each_group"]
    axis: str | None
    name: str
    """What follows the axis."""
    measure: str
    better: Direction | None

    @property
    def prefix(self) -> str | None:
        return EACH_GROUP if self.of == "each_group" else self.axis

    @property
    def path(self) -> str:
        return self.name if self.prefix is None else f"{self.prefix}.{self.name}"


def named_figures(measures: Measures, axes: Collection[str], paths: Container[str]) -> Iterator[Named]:
    """`paths` has each overall measure, and each AXIS.GAP, that there is. A rate can be named where it is undefined."""

    def exists(path: str, measure: str) -> bool:
        return measures[measure].family == "rate" or path in paths

    for axis in axes:
        for measure, better in with_a_worst(measures, measures).items():
            if exists(f"{axis}.{measure}", measure):
                yield Named("worst", axis, WORST + measure, measure, better)
        for name in gaps_in(measures):
            gap = describe_gap(name, measures)
            if exists(f"{axis}.{name}", gap.measure):
                yield Named("gap", axis, name, gap.measure, gap.better or "lower")
    for measure, about in measures.items():
        yield Named("each_group", None, measure, measure, about.better)
        if exists(measure, measure):
            yield Named("overall", None, measure, measure, about.better)


def figure_of(gate: Gate, measures: Measures, axes: Collection[str], paths: Container[str]) -> Named:
    figures = [each for each in named_figures(measures, axes, paths) if _can_be_held(each, gate)]
    return look_up(gate.path, figures, axes, str(gate))


def require_gate_on_rate(gate: Gate) -> None:
    """For a classifier, whose measures are known before anything is read. Any axis will do until then."""
    gate.limit()
    figure_of(gate, RATES, [gate.path.rpartition(".")[0] or "degree"], ())


def _can_be_held(figure: Named, gate: Gate) -> bool:
    if gate.is_of_comparison:
        return figure.of != "overall" or figure.better is not None
    return figure.of != "each_group" and figure.better != _POINTLESS[gate.fails]


def look_up(path: str, figures: Collection[Named], axes: Collection[str], source: str) -> Named:
    """The names of axes and of measures may have dots of their own. `source` is where the user wrote the path."""
    by_path = {each.path: each for each in figures}
    if (found := find_axis(path, by_path)) is not None:
        return by_path[found]
    typed, _, name = path.rpartition(".")
    if not typed:
        example = next((f", such as {each.path!r}" for each in figures if each.name == name), "")
        overall = listing([each.name for each in figures if each.of == "overall"], 40)
        or_overall = f", or an overall measure: {overall}" if overall else ""
        raise InputError(f"{source} must name AXIS.GAP{example}{or_overall}.")
    if (prefix := find_axis(typed, {each.prefix for each in figures if each.prefix})) is None:
        raise InputError(f"{path!r} names no axis of this audit. The axes are {listing(axes)}.")
    choices = sorted((each for each in figures if each.prefix == prefix), key=lambda each: each.of)
    raise InputError(f"The gap in {source} is {name!r}; choose from {listing([each.name for each in choices], 40)}.")
