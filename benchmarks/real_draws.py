"""Intervals and gates on real graphs with real models, over many draws of the test nodes.

The truth is the whole graph's value, which is counted here from the nodes, apart from the audit's own cells.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import stats
from simulated import without_edges

from evenhop.api.options import gates_of
from evenhop.audits.audit import audit
from evenhop.audits.compare import compare
from evenhop.audits.comparison_gates import with_allowances
from evenhop.graph import TEST, Array, Categories, Graph, Predictions
from evenhop.graph.answers import Answers
from evenhop.measures.axes import is_homophily
from evenhop.measures.gaps import ALL_GAPS
from evenhop.measures.measure import MEASURES
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import Change
from evenhop.records.groups import Estimate
from evenhop.records.record import ROUNDING
from evenhop.reduce import hold
from evenhop.reduce.axes import NodeAxis, make_axes

Random = np.random.Generator
SETTINGS = AuditSettings()
_EACH_GROUP = gates_of({"fail_if_worse": "each_group.recall=0.05"})
_LOSS, _FEWEST_POSITIVES, _MOST_POSITIVES = 0.15, 100, 120


class Tally:
    """How often intervals hold the truth, and how wide they are, by the kind of figure."""

    def __init__(self) -> None:
        self._held: dict[str, dict[object, list[bool]]] = defaultdict(lambda: defaultdict(list))
        self._widths: dict[str, list[float]] = defaultdict(list)
        self.most_over_wilson = 0.0

    def add(self, kind: str, name: object, figure: Estimate | Change | None, true: float) -> None:
        if figure is not None and not np.isnan(true):
            self._held[kind][name].append(figure.low - ROUNDING <= true <= figure.high + ROUNDING)
            self._widths[kind].append(figure.high - figure.low)

    def add_rate(self, name: object, rate: Estimate | None, true: float) -> None:
        self.add("rates", name, rate, true)
        if rate is not None:
            hits, z = rate.value * rate.cases, stats.norm.ppf(0.975)
            wilsons_width = 2 * z * np.sqrt(hits * (1 - rate.value) + z**2 / 4) / (rate.cases + z**2)
            self.most_over_wilson = max(self.most_over_wilson, (rate.high - rate.low) / wilsons_width)

    def coverage(self, kind: str) -> tuple[float, float, float]:
        """Of all the intervals; of the worst figure among those that most draws have; and the median width."""
        held = list(self._held[kind].values())
        often = [each for each in held if len(each) >= max(map(len, held)) / 2]
        return float(np.concatenate(held).mean()), float(min(map(np.mean, often))), float(np.median(self._widths[kind]))

    @property
    def kinds(self) -> list[str]:
        return list(self._held)


def drawn(graph: Graph, share: float, random: Random) -> Graph:
    return replace(graph, split=np.where(random.random(graph.nodes) < share, TEST, -1).astype(np.int8))


def _all_tested(graph: Graph) -> Graph:
    return replace(graph, split=np.full(graph.nodes, TEST, np.int8))


def for_counting(graph: Graph) -> Graph:
    """Within one graph, only `robust` and the causes need edges or features, and both are slow."""
    return replace(without_edges(graph), features=None, feature_columns=())


def _axes(graph: Graph) -> dict[str, NodeAxis]:
    return make_axes(hold(graph, SETTINGS), graph.split == TEST)


def _members(axis: NodeAxis) -> dict[str, Array]:
    """[node] for each group, over the whole graph."""
    codes = {name: code for code, name in enumerate(axis.groups)} | {
        str(axis.rest): -1,
        axis.undefined: len(axis.groups),
    }
    return {name: axis.key.codes == code for name, code in codes.items()}


class Truth:
    """A classifier's rates among any nodes, or NaN."""

    def __init__(self, graph: Graph, model: Predictions) -> None:
        self._labels, self._predicted, self._classes = graph.labels.codes, model.predicted.codes, len(graph.classes)
        self.positive = None if model.positive is None else graph.classes.index(model.positive)
        self._score = None if self.positive is None or model.scores is None else model.scores[:, self.positive]

    def by_class(self, members: Array) -> dict[str, Array]:
        cell = self._labels[members] * self._classes + self._predicted[members]
        confusion = np.bincount(cell, minlength=self._classes**2).reshape(self._classes, -1)
        right, labelled, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
        with np.errstate(invalid="ignore"):
            return {
                "accuracy": np.full(self._classes, right.sum() / labelled.sum()),
                "selection_rate": predicted / predicted.sum(),
                "recall": right / labelled,
                "false_positive_rate": (predicted - right) / (labelled.sum() - labelled),
                "precision": right / predicted,
                "auc": np.full(self._classes, self._auc(members)),
            }

    def rates(self, members: Array) -> dict[str, float]:
        by_class = self.by_class(members)
        rates = {name: float(values[self.positive or 0]) for name, values in by_class.items()}
        return rates | {"balanced_accuracy": float(by_class["recall"].mean())}

    def _auc(self, members: Array) -> float:
        is_positive = self._labels[members] == self.positive
        if self._score is None or is_positive.all() or not is_positive.any():
            return np.nan
        ranks, positives = stats.rankdata(self._score[members]), is_positive.sum()
        return float((ranks[is_positive].mean() - (positives + 1) / 2) / (len(ranks) - positives))


def _true_gap(name: str, by_class: list[dict[str, Array]], figures: AuditFigures, axis: str) -> float:
    """Over the rates that the draw had enough nodes to judge, as the gap's own value is."""
    kind, groups = ALL_GAPS[name], figures.axes[axis].groups
    rates = np.array([each[kind.measure.name] for each in by_class])
    if kind.measure.name == "recall":
        cases = np.array([[each.labelled for each in group.classes] for group in groups])
    else:
        own = [group.measures.get(kind.measure.name) for group in groups]
        cases = np.array(
            [
                [each.cases if each else group.nodes * (kind.over != "positive")]
                for each, group in zip(own, groups, strict=True)
            ]
        )
    cases = np.broadcast_to(cases * [[group.in_gaps] for group in groups], rates.shape)
    is_judged, positive = cases >= SETTINGS.min_count, figures.positive_code
    if positive is not None and kind.measure.of_a_class and is_judged[:, positive].sum() < 2:
        is_judged[:, positive] = cases[:, positive] > 0  # A rare class is judged on what it has.
    columns = [positive] if kind.over == "positive" else range(rates.shape[1])
    judged = [rates[is_judged[:, column], column] for column in columns if is_judged[:, column].sum() > 1]
    if not judged:
        return np.nan
    if kind.is_ratio:
        return judged[0].min() / judged[0].max() if judged[0].max() else np.nan
    return float((np.mean if kind.over == "mean" else np.max)([np.ptp(each) for each in judged]))


def _add_rates(tally: Tally, key: object, figures: dict[str, Estimate | None], true: dict[str, float]) -> None:
    for name in figures.keys() & true.keys():
        if name in ("auc", "balanced_accuracy"):
            tally.add("AUCs and balanced accuracy", (key, name), figures[name], true[name])
        else:
            tally.add_rate((key, name), figures[name], true[name])


def audit_coverage(graph: Graph, model: Predictions, share: float, draws: int, random: Random) -> Tally:
    graph, truth, tally = for_counting(graph), Truth(graph, model), Tally()
    of_everyone = truth.rates(np.ones(graph.nodes, bool))
    known: dict[tuple[str, str], tuple[dict[str, float], dict[str, Array]]] = {}
    for seed in range(draws):
        trial = drawn(graph, share, random)
        figures = audit(trial, model, replace(SETTINGS, seed=seed))
        _add_rates(tally, None, figures.overall, of_everyone)
        for name, axis in _axes(trial).items():
            record, members = figures.axes[name], _members(axis)
            for place, group in enumerate(record.every_group):
                if (name, group.name) not in known:
                    known[name, group.name] = truth.rates(members[group.name]), truth.by_class(members[group.name])
                _add_rates(tally, (name, place), group.measures, known[name, group.name][0])
            by_class = [known[name, group.name][1] for group in record.groups]
            for key, gap in record.gaps.items():
                kind = "ratios" if ALL_GAPS[key].is_ratio else "gaps"
                tally.add(kind, (name, key), gap, _true_gap(key, by_class, figures, name))
            for key, worst in record.worst.items():
                judged = [
                    each
                    for each in record.every_group
                    if (rate := each.measures[key]) and rate.cases >= SETTINGS.min_count
                ]
                if worst is not None and worst.group in [each.name for each in judged]:
                    true = [known[name, each.name][0][key] for each in judged]
                    tally.add(
                        "worst groups", (name, key), worst, (min if MEASURES[key].better == "higher" else max)(true)
                    )
    return tally


def change_coverage(
    graph: Graph, old: Predictions, new: Predictions, share: float, draws: int, random: Random
) -> Tally:
    graph, truths, tally = for_counting(graph), (Truth(graph, old), Truth(graph, new)), Tally()
    known: dict[tuple[str | None, str], dict[str, float]] = {}

    def add(axis: str | None, place: int, group: str, members: Array, changes: dict[str, Change | None]) -> None:
        if (axis, group) not in known:
            before, after = (truth.rates(members) for truth in truths)
            known[axis, group] = {name: after[name] - before[name] for name in after}
        for name in changes.keys() & known[axis, group].keys():
            tally.add("changes", (axis, place, name), changes[name], known[axis, group][name])

    for seed in range(draws):
        trial = drawn(graph, share, random)
        comparison = compare(trial, old, new, replace(SETTINGS, seed=seed))
        add(None, 0, "", np.ones(graph.nodes, bool), comparison.differences)
        for name, axis in _axes(trial).items():
            members = _members(axis)
            for place, group in enumerate(comparison.axes[name].every_group):
                add(name, place, group.name, members[group.name], group.measures)
    return tally


def mean_coverage(graph: Graph, answers: Answers, share: float, draws: int, random: Random) -> Tally:
    """Of a number or of sets of labels. The labels' recalls count as one figure."""
    summers = hold(graph, SETTINGS).model(answers).summers(np.ones(graph.nodes, bool))
    tally, values = Tally(), [each.scored for each in summers]

    def add(key: object, members: Array, figures: dict[str, Estimate | None]) -> dict[str, float]:
        true = {
            each.measure.name: each.values[inside].mean() for each in values if (inside := members[each.rows]).any()
        }
        for name in figures.keys() & true.keys():
            if name.startswith("recall:"):
                tally.add_rate(key, figures[name], true[name])
            else:
                tally.add("means", (key, name), figures[name], true[name])
        return true

    for seed in range(draws):
        trial = drawn(graph, share, random)
        figures = audit(trial, answers, replace(SETTINGS, seed=seed))
        add(None, np.ones(graph.nodes, bool), figures.overall)
        for name, axis in _axes(trial).items():
            record, members = figures.axes[name], _members(axis)
            true = [add((name, place), members[each.name], each.measures) for place, each in enumerate(record.groups)]
            for key, gap in record.gaps.items():
                figures_of = [
                    (each.measures[key], own) for each, own in zip(record.groups, true, strict=True) if each.in_gaps
                ]
                judged = [own[key] for figure, own in figures_of if figure and figure.cases >= SETTINGS.min_count]
                tally.add("gaps", (name, key.partition(":")[0]), gap, np.ptp(judged) if judged else np.nan)
    return tally


def _groups_known_in_advance(graph: Graph) -> Iterator[tuple[tuple[str, int], Array]]:
    for name, axis in _axes(graph).items():
        if not is_homophily(name):
            yield from (((name, place), members) for place, members in enumerate(_members(axis).values()))


def _draw_around_a_group(graph: Graph, is_positive: Array, is_caught: Array, random: Random) -> tuple[Graph, Array]:
    """A test set in which some group has barely the 100 positives that the gate is promised, and that group."""
    positives = {
        key: int((members & is_positive).sum()) for key, members in _groups_known_in_advance(_all_tested(graph))
    }
    keys = [key for key, count in positives.items() if count >= _MOST_POSITIVES]
    while True:
        key = keys[random.integers(len(keys))]
        trial = drawn(graph, (_FEWEST_POSITIVES + _MOST_POSITIVES) / 2 / positives[key], random)
        members = dict(_groups_known_in_advance(trial)).get(key, np.zeros(graph.nodes, bool)) & is_positive
        has_enough = _FEWEST_POSITIVES <= (members & (trial.split == TEST)).sum() <= _MOST_POSITIVES
        if has_enough and is_caught[members].mean() >= _LOSS:
            return trial, members


def largest_true_loss(graph: Graph, old: Predictions, new: Predictions) -> float:
    """In the recall of any group that is known in advance, over the whole graph."""
    truths = Truth(graph, old), Truth(graph, new)
    groups = _groups_known_in_advance(_all_tested(graph))
    recalls = np.array([[truth.rates(members)["recall"] for truth in truths] for _, members in groups if members.any()])
    return float(np.nanmax(recalls[:, 0] - recalls[:, 1]))


def each_group_failures(
    graph: Graph, old: Predictions, retrained: Predictions, draws: int, random: Random
) -> list[float]:
    """How often `each_group.recall=0.05` fails: for a planted loss, for an equally good model, and after retraining.

    The loss is planted in the whole graph, so the test nodes show more or less of it. Two equally good models are the
    old and the retrained one, with their decisions swapped at random for each node.
    """
    graph, positive = for_counting(graph), graph.classes.index(old.positive)
    is_positive = graph.labels.codes == positive
    was, anew = (each.predicted.codes == positive for each in (old, retrained))

    def with_loss(flags: Array, positives: Array) -> Array:
        caught = np.flatnonzero(flags & positives)
        lost = random.permutation(caught)[: round(_LOSS * positives.sum())]
        return flags & ~np.isin(np.arange(graph.nodes), lost)

    def fails(trial: Graph, seed: int, *flags: Array) -> bool:
        codes = (np.where(each, positive, 1 - positive).astype(np.int32) for each in flags)
        before, after = (Predictions(Categories(each, graph.classes), positive=old.positive) for each in codes)
        (gate,) = with_allowances(compare(trial, before, after, replace(SETTINGS, seed=seed)), _EACH_GROUP).gates
        return not gate.passed

    outcomes = []
    for seed in range(draws):
        small, positives = _draw_around_a_group(graph, is_positive, was, random)
        usual, is_swapped = drawn(graph, 0.2, random), random.random(graph.nodes) < 0.5
        trials: list[tuple[Graph, Array, Array]] = [
            (small, was, with_loss(was, positives)),
            (usual, np.where(is_swapped, anew, was), np.where(is_swapped, was, anew)),
            (small, was, with_loss(anew, positives)),
            (usual, was, anew),
        ]
        outcomes.append([fails(trial, seed, before, after) for trial, before, after in trials])
    return np.mean(outcomes, axis=0).tolist()
