"""The cells of an audit with the period as one more key, added up to what a monitor watches."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Generic

import numpy as np

from evenhop.graph import Array
from evenhop.measures.axes import is_homophily
from evenhop.measures.cells import GROUP, LABEL, PREDICTION, Cells
from evenhop.measures.margins import equivalent_trials
from evenhop.measures.measure import AUC, RECALL, SELECTION_RATE
from evenhop.measures.period_sums import (
    EVERYONE,
    EXTREME_SCORES,
    SCORE,
    Observed,
    PeriodSums,
    coverage_of,
    described_rate,
    rates_to_watch,
    shares_of,
    with_a_column_for_each,
)
from evenhop.measures.period_totals import Totals
from evenhop.reduce.audited import Audited
from evenhop.reduce.axes import make_axes
from evenhop.reduce.classifier_cells import sampling_of
from evenhop.reduce.period_tables import BAND, PERIOD, RateTable, by_axis, mean_of, rate_of, share_of
from evenhop.reduce.periods import Timeline
from evenhop.reduce.reducer import C, Key, Named
from evenhop.reduce.weighing import Weighing, weigh

_EXTREME = "extreme"
_BANDS = np.array([0, 1, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40, 56, 80, *(160 * 2.0 ** np.arange(10))])
"""Of the number of neighbours. They are narrow enough for a steady model to do about equally well within each."""
_RANKS = 20
"""The baseline's scores are cut into so many equal parts. The outer tenth at each end are extreme."""


class PeriodCells(Generic[C]):
    def __init__(self, timeline: Timeline[C]) -> None:
        self._timeline, self._audited, self._period = timeline, timeline.audited, timeline.period
        self._graph, self._nodes = timeline.audited.graph, timeline.audited.graph.nodes
        audited, nodes = self._audited, self._nodes
        self._one = nodes.derive(np.zeros_like, 1, self._period)
        self._decision = audited.predicted if isinstance(audited, Audited) else self._one
        self._is_labelled = nodes.everyone if audited.model.task == "measure" else audited.model.is_labelled
        self._counts = nodes.counts(audited.is_audited, self._period, self._decision, nodes.flag(self._is_labelled))
        self._counts, self._sizes = self._counts[:-1, :-1, :2], self._counts[:-1].sum(axis=(1, 2))
        self._baseline = timeline.of_periods(range(timeline.baseline), int(self._sizes[: timeline.baseline].sum()))
        self._node_axes = make_axes(self._graph, self._baseline.is_audited)
        self._axes = {EVERYONE: Named(self._one.codes, 1, ("",))}
        for name, axis in self._node_axes.items():
            # Between the tails, or with a value that the baseline never had.
            rest = nodes.recode(axis.key, np.arange(axis.key.size + 1), axis.key.size + 1)
            self._axes[name] = Named(rest.codes, rest.size, (*axis.groups, axis.undefined, axis.rest or "other"))
        self._weighings, self._label_weights, self._node_weights = self._weighed()

    def _weighed(self) -> tuple[list[Weighing[C]], C, C]:
        """Each period as its audit would. Also what each node counts in a figure with labels, and without."""
        nodes, axes = self._nodes, lambda: self._node_axes
        labelled, is_given = self._counts[..., 1].sum(axis=1), self._graph.sample_weights is not None
        to_weigh = (labelled > 0) & ((labelled < self._sizes) | is_given)
        follow = to_weigh.any() and not is_given and weigh([self._baseline], axes).weights is not None
        weighings: list[Weighing[C]] = []
        weights = nodes.product([], self._is_labelled)
        for period, size in enumerate(self._sizes.tolist()):
            if not to_weigh[period]:
                weighings.append(Weighing("all") if labelled[period] else Weighing("unknown", doubt="no_labels"))
                continue
            own = self._timeline.of_periods(range(period, period + 1), size)
            weighings.append(weighing := weigh([own], axes, known_to_follow=bool(follow)))
            if weighing.weights is not None:
                weights = nodes.either(own.is_audited, weighing.weights, weights)
                nodes.keep_only(weights)
        are_samples = [period for period, each in enumerate(weighings) if not each.stands_for_all]
        ones = nodes.product([], nodes.everyone)
        return weighings, weights, nodes.either(nodes.among(self._period, are_samples), weights, ones)

    def observed(self) -> Observed:
        audited = self._audited
        sizes = {
            name: self._nodes.counts(audited.is_audited, self._period, key)[:-1, :-1]
            for name, key in self._axes.items()
        }
        measures = [*self._rates(audited)] if isinstance(audited, Audited) else []
        measures += [*self._means(), self._coverage(), shares_of(sizes)]
        classes, positive = (audited.classes, audited.positive) if isinstance(audited, Audited) else ((), None)
        decided, labelled = self._counts.sum(axis=2), self._counts[..., 1]
        if self._timeline.stand_in >= 0:
            decided, labelled = self._sizes[:, None], self._of_other_classes()
        return Observed(
            graph=self._graph.name,
            task=audited.model.task,
            classes=classes,
            positive=None if positive is None else classes[positive],
            names=self._timeline.calendar.names,
            groups={name: key.names for name, key in self._axes.items()},
            nodes=sizes,
            measures=measures,
            decided=decided,
            labelled=labelled,
            designs=[each.design for each in self._weighings],
            doubts=[each.doubt for each in self._weighings],
            is_mature=self._timeline.is_mature,
        )

    def _of_other_classes(self) -> Array:
        labels = self._graph.labels
        counts = self._nodes.counts(self._audited.is_audited, self._period, labels)[:-1, :-1]
        return np.asarray(np.delete(counts, self._timeline.stand_in, axis=1).sum(axis=1, keepdims=True))

    @cached_property
    def _bands(self) -> tuple[Key[C], Key[C]]:
        """By degree, and by the labelled neighbours that a local homophily rests on. A missing number has its own."""
        graph, nodes = self._graph, self._nodes

        def banded(numbers: C) -> Key[C]:
            return nodes.recode(nodes.search(_BANDS, numbers), np.arange(len(_BANDS) + 2), len(_BANDS) + 2)

        by_degree, has_counts = banded(graph.degree()), graph.edges is not None and not graph.has_target
        return by_degree, banded(graph.alike_neighbours[1]) if has_counts else by_degree

    def _cells(self, axis: str, where: C, weights: C, values: C | None, more: Mapping[str, Key[C]]) -> Cells:
        keys = {PERIOD: self._period, GROUP: self._axes[axis], BAND: self._bands[is_homophily(axis)], **more}
        cells = self._nodes.cells(keys, where, weights=weights, values=values)
        return cells.where(cells.keys[PERIOD] >= 0)

    @property
    def _axes_without_labels(self) -> list[str]:
        return [axis for axis in self._axes if not is_homophily(axis)]

    def _rates(self, audited: Audited[C]) -> Iterator[PeriodSums]:
        nodes, classes, positive = self._nodes, audited.classes, audited.positive
        outcomes = {LABEL: nodes.recode(audited.labels, np.arange(len(classes) + 1), len(classes) + 1)}
        outcomes[PREDICTION] = audited.predicted
        cells = {
            axis: self._cells(axis, audited.is_audited, self._label_weights, None, outcomes) for axis in self._axes
        }
        samplings = {
            period: sampling_of(
                cells[EVERYONE].where(cells[EVERYONE].keys[PERIOD] == period),
                weighing,
                replace(audited, is_audited=self._timeline.is_audited_in(range(period, period + 1))),
                {PREDICTION: audited.predicted},
            )
            for period, weighing in enumerate(self._weighings)
            if weighing.weights is not None
        }
        tables = {axis: RateTable(each, samplings) for axis, each in cells.items()}
        columns = [(each, each.column(positive), None) for each in rates_to_watch(positive is not None)]
        for measure, column, name in [*columns, *((RECALL, *each) for each in with_a_column_for_each(classes))]:
            totals = {axis: table.totals(measure, column) for axis, table in tables.items()}
            strata = {axis: table.strata(measure, column) for axis, table in tables.items()}
            yield described_rate(measure, totals, strata, name)
        if (score := audited.score()) is not None:
            yield described_rate(AUC, self._aucs(audited, score, tables))
        yield from self._of_decisions_and_scores(audited, score)

    def _aucs(self, audited: Audited[C], score: C, tables: Mapping[str, RateTable]) -> dict[str, Totals]:
        def crossed(key: Key[C]) -> Key[C]:
            def code(period: Array, group: Array) -> Array:
                return np.where((period >= 0) & (group >= 0), period.astype(np.int32) * key.size + group, -1)

            return self._nodes.derive(code, self._period.size * key.size, self._period, key)

        is_weighted = any(each.weights is not None for each in self._weighings)
        ranker = self._graph.ranker([score], audited, None, self._label_weights if is_weighted else None)
        found = {}
        for (axis, table), sums in zip(
            tables.items(), ranker.within(list(map(crossed, self._axes.values()))), strict=True
        ):
            labelled, effective = table.labels()
            area = np.nan_to_num(sums.area[0])[:, None]
            trials = equivalent_trials(area, sums.covariance[0, 0][:, None], effective.reshape(-1, 2))
            area, trials = (each.reshape(labelled.shape[:2]) for each in (area, trials))
            found[axis] = Totals(labelled.min(axis=2) * (trials > 0), trials, area * trials, trials)
        return found

    def _of_decisions_and_scores(self, audited: Audited[C], score: C | None) -> Iterator[PeriodSums]:
        """They need no label. A score counts by its rank among the baseline's, so its scale does not matter."""
        nodes, rank, is_extreme = self._nodes, None, self._one
        if score is None and audited.model.scores:
            score = audited.model.top_score()
        if score is not None:
            known = nodes.distribution(score, self._baseline.is_audited, are_many=True)
            cuts = np.unique(known.at(np.arange(1, _RANKS) * known.count // _RANKS).values.astype(float))
            # A cut's own value is a part too, since many nodes may share it.
            part = nodes.search(np.unique([cuts, np.nextafter(cuts, -np.inf)]), score)
            shares = nodes.counts(self._baseline.is_audited, part) / known.count
            ranks = np.append(shares[:-1].cumsum() - shares[:-1] / 2, 0.5)
            rank = nodes.product([(part, ranks)], nodes.everyone)
            is_extreme = nodes.recode(part, (np.abs(ranks - 0.5) > 0.4).astype(int), 2)
        more = {PREDICTION: audited.predicted, _EXTREME: is_extreme}
        cells = {
            axis: self._cells(axis, audited.is_audited, self._node_weights, rank, more)
            for axis in self._axes_without_labels
        }
        selected = with_a_column_for_each(audited.classes) if audited.positive is None else [(audited.positive, None)]
        for code, name in selected:
            yield described_rate(SELECTION_RATE, *by_axis(cells, partial(share_of, key=PREDICTION, code=code)), name)
        if rank is not None:
            yield PeriodSums(SCORE, "mean rank of the scores", None, False, False, True, *by_axis(cells, mean_of))
            of_extremes = by_axis(cells, lambda each: share_of(each, _EXTREME, 1))
            yield PeriodSums(EXTREME_SCORES, "share of extreme scores", None, False, True, True, *of_extremes)

    def _means(self) -> Iterator[PeriodSums]:
        nodes, audited = self._nodes, self._audited
        is_known = np.array([each.design != "unknown" for each in self._weighings])
        for summer in audited.model.summers(audited.is_audited):
            mean, values = summer.measure, summer.column()
            weights = self._label_weights if mean.needs_label else self._node_weights
            where = nodes.all_of(audited.is_audited, nodes.is_known(values))
            cells = {
                axis: self._cells(axis, where, weights, values, {})
                for axis in (self._axes if mean.needs_label else self._axes_without_labels)
            }
            totals, strata = by_axis(cells, rate_of if mean.is_rate else mean_of)
            if mean.needs_label:
                totals = {axis: each.only(is_known) for axis, each in totals.items()}
            yield PeriodSums(
                mean.name, mean.title, mean.better, mean.needs_label, mean.is_rate, mean.is_share, totals, strata
            )

    def _coverage(self) -> PeriodSums:
        nodes, audited, totals = self._nodes, self._audited, {}
        for axis in self._axes_without_labels:
            counts = nodes.counts(audited.is_due, self._period, self._axes[axis], nodes.flag(audited.is_audited))[
                :-1, :-1
            ]
            totals[axis] = Totals.of_counts(counts[..., 1], counts.sum(axis=2))
        return coverage_of(totals)
