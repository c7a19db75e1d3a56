"""How much worse a monitor's figures may get: `--fail-if-worse`."""

from collections.abc import Container, Mapping, Sequence

from evenhop.audits.figure_names import Named, look_up
from evenhop.audits.gates import Gate, Gauge, loss_of, rests_on_positives, unless_lacking
from evenhop.audits.watched import Found, WatchedSums
from evenhop.measures.axes import column_of
from evenhop.measures.measure import COVERAGE
from evenhop.measures.period_sums import EVERYONE, Observed
from evenhop.records.gates import WORST, GateFigures
from evenhop.records.groups import Coverage
from evenhop.records.monitor import AlertFigures
from evenhop.stats.intervals import Interval


def _named(gate: Gate, observed: Observed) -> Named:
    figures = []
    for sums in observed.measures:
        name, better = sums.name, sums.better
        figures.append(Named("each_group", None, name, name, better))
        for axis in sums.by_axis:
            if axis == EVERYONE:
                figures.append(Named("overall", None, name, name, better))
            else:
                figures += [Named("gap", axis, name, name, better), Named("worst", axis, WORST + name, name, better)]
    return look_up(gate.path, figures, [axis for axis in observed.groups if axis != EVERYONE], str(gate))


def least_limits(gates: Sequence[Gate], observed: Observed) -> dict[str, float]:
    """By measure. A gate that names nothing is refused."""
    is_share, limits = {sums.name: sums.is_share for sums in observed.measures}, dict[str, float]()
    for gate in gates:
        measure = _named(gate, observed).measure
        limit = max(gate.limit(is_share[measure]), 0)
        limits[measure] = min(limit, limits.get(measure, limit))
    return limits


def judged_gates(
    gates: Sequence[Gate],
    observed: Observed,
    watched: Mapping[str, WatchedSums],
    standing: Sequence[Found],
    stale: Container[str],
    min_count: int,
) -> list[GateFigures]:
    outcomes = []
    for gate in gates:
        named = _named(gate, observed)
        own, changes = watched[named.measure], [each.figures for each in standing]
        gauge = Gauge(None) if named.measure in stale else _gauge(named, own, changes, gate)
        gauge = gauge._replace(
            is_share=own.sums.is_share, of_positives=rests_on_positives(named.measure, observed.positive)
        )
        outcomes.append(gate.judge(gauge, min_count))
    return unless_lacking(outcomes, _lacking(standing))


def _gauge(named: Named, watched: WatchedSums, standing: Sequence[AlertFigures], gate: Gate) -> Gauge:
    """The largest loss that stands, or 0. Its upper end is the largest that the last two periods leave open."""

    def is_meant(change: AlertFigures) -> bool:
        if change.measure != named.measure or (change.against is not None and named.of != "gap"):
            return False
        return named.of == "each_group" or column_of(change.axis or "") == column_of(named.axis or "")

    def loss(change: AlertFigures) -> Interval:
        return loss_of(change, "lower" if change.against else named.better)

    latest = [loss(each.figures) for each in watched.latest(2) if is_meant(each.figures)]
    changes = list(filter(is_meant, standing))
    if not latest and not changes:
        return Gauge(None)
    most = max(changes, key=lambda each: loss(each).value if gate.on == "value" else loss(each).low, default=None)
    figure = Interval(0, 0, 0, 0) if most is None else loss(most)
    figure = figure._replace(high=max(each.high for each in (figure, *latest)))
    grounds = max(latest, key=lambda each: each.cases, default=figure)
    axis, group = (None, None) if most is None else (most.axis, most.group)
    return Gauge(figure, axis=axis, group=group, grounds=grounds)


def _lacking(standing: Sequence[Found]) -> Coverage | None:
    """The nodes that have lost most of their predictions, where that stands as a change."""
    changes = [each.figures for each in standing if each.figures.measure == COVERAGE]
    if (most := min(changes, key=lambda each: each.value, default=None)) is None:
        return None
    return Coverage(most.axis, most.group, None, most.cases, round(most.after * most.cases))
