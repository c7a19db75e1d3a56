"""Stored audits as a monitor's periods."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from evenhop.audits.compare_audits import require_comparable
from evenhop.graph.columns import value_key
from evenhop.measures.axes import ITEM_DEGREE, is_homophily
from evenhop.measures.measure import AUC, COVERAGE, RECALL, SELECTION_RATE
from evenhop.measures.period_sums import (
    EVERYONE,
    Observed,
    PeriodSums,
    coverage_of,
    described_rate,
    rates_to_watch,
    shares_of,
    with_a_column_for_each,
)
from evenhop.measures.period_totals import Totals
from evenhop.measures.tasks.numbers import MEAN_PREDICTION
from evenhop.records.audit import AuditFigures
from evenhop.records.groups import AuditedAxis, Estimate, Group
from evenhop.records.measures import means_in
from evenhop.stats.intervals import Z
from evenhop.support.errors import InputError, listing
from evenhop.support.options import DecisionOptions, GroupingOptions

_Sums = tuple[float, float, float, float]
"""As `Totals`."""
_NOTHING: _Sums = (0, 0, 0, 0)


class StoredPeriods:
    def __init__(self, audits: Sequence[AuditFigures], names: Sequence[str], baseline: int) -> None:
        self._audits, self._names, self._first = audits, names, audits[0]
        self.warnings: list[str] = []
        for audit, name in zip(audits, names, strict=True):
            self._require_like_the_first(audit, name)
        self._groups: dict[str, list[str]] = {EVERYONE: [""]}
        for axis in (each for each in self._first.axes if each != ITEM_DEGREE):
            others = [name for audit, name in zip(audits, names, strict=True) if self._axis(audit, axis) is None]
            if others:
                self.warnings.append(
                    f"The axis {axis!r} is left out of {listing(others)}, where it is absent or has other cut points "
                    f"than in {names[0]}. One table with a column of periods keeps the cut points fixed."
                )
            in_baseline = filter(None, (self._axis(audit, axis) for audit in audits[:baseline]))
            self._groups[axis] = list(dict.fromkeys(group.name for own in in_baseline for group in own.every_group))
            self._groups[axis].append("new values")

    def _axis(self, audit: AuditFigures, axis: str) -> AuditedAxis | None:
        own = audit.axes.get(axis)
        return own if own is not None and own.cuts == self._first.axes[axis].cuts else None

    def _require_like_the_first(self, audit: AuditFigures, name: str) -> None:
        first, both = self._first, f"{self._names[0]} and {name}"
        try:
            require_comparable(
                first, audit, {key: about for key, about in audit.measures.items() if key in first.measures}
            )
        except InputError as error:
            raise InputError(f"{both} cannot be periods of one monitor. {error.message}") from error
        if set(map(value_key, first.classes)) != set(map(value_key, audit.classes)):
            raise InputError(f"{both} have different classes: {listing(first.classes)}, and {listing(audit.classes)}.")
        if self._axis(audit, "degree") is None:
            cuts = [0, *(int(cut) + 1 for cut in first.axes["degree"].cuts or () if cut >= 0)]
            found = [listing([group.name for group in each.axes["degree"].groups]) for each in (first, audit)]
            raise InputError(
                f"{both} have other cut points of degree: {found[0]}, and {found[1]}. A group must mean the same in "
                f"every period, so make all the audits with {GroupingOptions.cuts(cuts)}."
            )
        for option in (GroupingOptions.hops, GroupingOptions.degree, GroupingOptions.bins, GroupingOptions.min_known):
            was, now = (getattr(each.settings, option.name) for each in (first, audit))
            if was != now:
                raise InputError(f"{both} were made with {option(was)} and {option(now)}. Make all the audits alike.")
        for rule in (DecisionOptions.threshold, DecisionOptions.top_k):
            if getattr(first.settings, rule.name) != getattr(audit.settings, rule.name):
                self.warnings.append(f"{both} differ in {rule}, which moves their rates though the model is the same.")

    def observed(self) -> Observed:
        first = self._first
        sizes = self._by_axis(lambda audit, groups, _: (sum(group.nodes for group in groups), 0, 0, 0))
        nodes = {axis: each.cases.astype(np.int64) for axis, each in sizes.items()}
        decided, labelled = np.stack([self._labels(audit) for audit in self._audits], axis=1)
        due = np.array([[audit.scope.due or audit.audited] for audit in self._audits])
        coverage = coverage_of({EVERYONE: Totals.of_counts(nodes[EVERYONE], due)})
        return Observed(
            graph=self._audits[-1].graph.name,
            task=first.task,
            classes=first.classes,
            positive=first.positive,
            names=self._names,
            groups=self._groups,
            nodes=nodes,
            measures=[*self._rates(), *self._means(), coverage, shares_of(nodes)],
            decided=decided,
            labelled=labelled,
            designs=[audit.labelling.design if audit.labelling else None for audit in self._audits],
            doubts=[
                audit.labelling.doubt if audit.labelling else None if audit.labelled else "no_labels"
                for audit in self._audits
            ],
            is_mature=np.ones(len(self._audits), bool),
        )

    def _labels(self, audit: AuditFigures) -> list[list[float]]:
        """[2, decision]: the nodes, and those with a label."""
        if not audit.classes:
            return [[audit.audited], [audit.labelled]]
        shares = audit.labelling.labelled_share if audit.labelling else {}
        codes = [self._code(audit, name) for name in self._first.classes]
        nodes = [sum(group.predicted(code) for group in audit.all_groups) for code in codes]
        of_each = [shares.get(audit.classes[code], audit.labelled / audit.audited) for code in codes]
        labelled = np.multiply(nodes, of_each)
        return [[*map(float, nodes)], (labelled * audit.labelled / max(labelled.sum(), 1e-9)).round().tolist()]

    @staticmethod
    def _code(audit: AuditFigures, name: str) -> int:
        return list(map(value_key, audit.classes)).index(value_key(name))

    def _by_axis(
        self, sums: Callable[[AuditFigures, Sequence[Group], bool], _Sums], needs_label: bool = True
    ) -> dict[str, Totals]:
        """`sums` takes an audit, some of its groups, and whether those are all its nodes."""
        by_axis = {}
        for axis, names in self._groups.items():
            found = np.zeros((len(self._audits), len(names), 4))
            for period, audit in enumerate(self._audits):
                if axis == EVERYONE:
                    found[period] = sums(audit, audit.all_groups, True)
                elif (own := self._axis(audit, axis)) is not None:
                    for group in own.every_group:
                        found[period, names.index(group.name) if group.name in names else -1] += sums(
                            audit, [group], False
                        )
            if needs_label or not is_homophily(axis):
                by_axis[axis] = Totals(*np.moveaxis(found, -1, 0))
        return by_axis

    def _of_estimates(self, name: str, is_rate: bool, needs_label: bool) -> dict[str, Totals]:
        def sums(audit: AuditFigures, groups: Sequence[Group], are_all: bool) -> _Sums:
            figure = audit.overall.get(name) if are_all else groups[0].measures.get(name)
            if figure is None:
                return _NOTHING
            positive = audit.positive_code if name == RECALL.name else None
            counted = sum(group.nodes if positive is None else group.classes[positive].labelled for group in groups)
            cases = counted if figure.cases is None else figure.cases
            mass = float(cases)
            if audit.has_weights and name in (RECALL.name, next(iter(audit.measures))):
                mass = sum(group.nodes if positive is None else group.classes[positive].size for group in groups)
            is_counted = is_rate and not audit.has_weights and name != AUC.name and figure.cases is not None
            return cases, mass, mass * figure.value, mass if is_counted else mass**2 * _variance(figure, is_rate)

        return self._by_axis(sums, needs_label)

    def _rates(self) -> Iterator[PeriodSums]:
        if not (classes := self._first.classes):
            return
        has_positive = self._first.positive is not None
        for measure in [*rates_to_watch(has_positive), *((AUC, SELECTION_RATE) if has_positive else ())]:
            yield described_rate(measure, self._of_estimates(measure.name, True, measure is not SELECTION_RATE))
        for _, name in with_a_column_for_each(classes):

            def recall(audit: AuditFigures, groups: Sequence[Group], _: bool, name: str = name) -> _Sums:
                code = self._code(audit, name)
                cases = 0 if audit.has_weights else sum(group.classes[code].labelled for group in groups)
                return cases, cases, sum(group.correct(code) for group in groups) if cases else 0, cases

            def selection(audit: AuditFigures, groups: Sequence[Group], _: bool, name: str = name) -> _Sums:
                nodes = sum(group.nodes for group in groups)
                return nodes, nodes, sum(group.predicted(self._code(audit, name)) for group in groups), nodes

            yield described_rate(RECALL, self._by_axis(recall), of_class=name)
            yield described_rate(SELECTION_RATE, self._by_axis(selection, needs_label=False), of_class=name)

    def _means(self) -> Iterator[PeriodSums]:
        first = self._first
        for name in (each for each in means_in(first.measures) if each in first.overall and each != COVERAGE):
            about = first.measures[name]
            needs_label = about.stratum is not None and name != MEAN_PREDICTION.name
            by_axis = self._of_estimates(name, False, needs_label)
            yield PeriodSums(name, about.title, about.better, needs_label, False, about.is_share, by_axis)


def _variance(figure: Estimate, is_rate: bool) -> float:
    """From its interval. Of a rate p, it is over p (1 − p), and inverts Wilson's."""
    if not is_rate:
        return (max(figure.high - figure.value, figure.value - figure.low) / Z) ** 2
    end = figure.low if figure.value > 0.5 else figure.high
    return ((figure.value - end) / Z) ** 2 / max(end * (1 - end), 1e-9)
