"""What each label stands for. Labels that follow the model would flatter it, if they were simply counted."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.axes import is_homophily
from evenhop.measures.weights import Design, Doubt
from evenhop.reduce import labelled_shares as shares
from evenhop.reduce.audited import Audited, Selected
from evenhop.reduce.axes import NodeAxis, attribute_axis_of
from evenhop.reduce.given_weights import checked_weights, require_spread
from evenhop.reduce.reducer import C, Key

_BAND_CUTS = 1 / (1 + np.exp(-np.linspace(-6.9, 6.9, 47)))
"""As shares of the nodes. They crowd at both ends, where a rare class and its labels are."""
_NEARLY_ONLY, _ONLY = 0.75, 0.99
_MISFIT_Z, _NEARLY_ALL = 4.5, 0.9
_Doubts = dict[Doubt, list[Array]]
"""For each model, [decision]: whether no label stands for its unlabelled nodes."""


@dataclass(frozen=True, eq=False)
class Weighing(Generic[C]):
    design: Design
    weights: C | None = None
    """Each audited node's, and 0 without a label. They add up to the nodes. None where every label counts once."""
    stands_for_all: bool = True
    """Whether the audited nodes are whom the labels stand for. A figure that needs no label then counts each once."""
    effective_labels: float | None = None
    """Kish's (1965) effective sample size."""
    doubt: Doubt | None = None
    is_seen: C | None = None
    """With the design `unknown`, whether a node has a label, or any label stands for it."""


class _Model(NamedTuple, Generic[C]):
    decision: Key[C]
    band: Key[C]
    by_group: list[Array]
    """For each axis, [decision, group, band, 2]: the nodes without a label, and with one."""

    @property
    def by_band(self) -> Array:
        return np.asarray(self.by_group[0].sum(axis=1))


def weigh(
    models: Sequence[Selected[C]], axes: Callable[[], Mapping[str, NodeAxis[C]]], *, known_to_follow: bool = False
) -> Weighing[C]:
    """The `models` audit the same nodes, and the labels may have followed any of them.

    That they do may be `known_to_follow` from other nodes, where these are too few to show it.
    """
    audited, graph = models[0], models[0].graph
    is_labelled = graph.nodes.everyone if audited.model.task == "measure" else audited.model.is_labelled
    unlabelled, labelled, _ = graph.nodes.counts(audited.is_audited, graph.nodes.flag(is_labelled)).tolist()
    if not labelled:
        return Weighing("unknown", doubt="no_labels")
    labels = _Labels(
        models, axes, graph.nodes.all_of(audited.is_audited, is_labelled), audited.is_audited, known_to_follow
    )
    given = checked_weights(graph, labels.is_labelled, audited.nodes)
    if given is None:
        found = labels.estimated() if unlabelled else None
        return found or Weighing("weighted" if graph.sample_weights is not None else "random" if unlabelled else "all")
    weighing = labels.weighed("weighted", given.weights, stands_for_all=False)
    if unlabelled:
        is_near_the_nodes = _NEARLY_ALL < given.total / audited.nodes < 1 / _NEARLY_ALL
        weighing = labels.checked(weighing, is_near_the_nodes and labelled < _NEARLY_ALL * audited.nodes)
    if weighing.design == "weighted":
        require_spread(graph, weighing.effective_labels or 0, labelled)
    return weighing


@dataclass(frozen=True, eq=False)
class _Labels(Generic[C]):
    audited: Sequence[Selected[C]]
    axes: Callable[[], Mapping[str, NodeAxis[C]]]
    is_labelled: C
    is_counted: C
    known_to_follow: bool

    def estimated(self) -> Weighing[C] | None:
        """None for labels that may have been drawn at random."""
        if not self._follow_the_model:
            return self._unless_seen({"only_positives": self._with_only_positives(None)})
        weights, models = self._raked(), self._models
        doubts = self._doubts(weights)
        doubts["unlabelled_scores"] = [shares.with_unlabelled_scores(each.by_group) for each in models]
        doubts["unlabelled_group"] = [shares.with_an_unlabelled_group(each.by_group) for each in models]
        return self._unless_seen(doubts) or self.weighed("reweighted", weights)

    def checked(self, given: Weighing[C], adds_up: bool) -> Weighing[C]:
        """A user's weights, held against the decisions of all the nodes. `adds_up` says that their sum is theirs."""
        follow = self._follow_the_model
        if follow and (unknown := self._unless_seen(self._doubts(given.weights))):
            return unknown
        misfit = max(self._misfit(each, given) for each in self._models)
        doubt: Doubt | None = "weights_do_not_fit" if follow and misfit >= shares.NOTABLE_RATIO else None
        return replace(given, stands_for_all=(follow or adds_up) and misfit == 1, doubt=doubt)

    def weighed(self, design: Design, weights: C, *, stands_for_all: bool = True) -> Weighing[C]:
        nodes = self.audited[0].graph.nodes
        total, squares = nodes.weighted_counts(self.is_labelled, weights, nodes.flag(self.is_labelled))[:, 1]
        return Weighing(design, weights, stands_for_all, float(quotient(total**2, squares)))

    @cached_property
    def _groups(self) -> list[Key[C]]:
        """On every column that is known when the decision is made."""
        graph, is_audited = self.audited[0].graph, self.audited[0].is_audited
        controls = [attribute_axis_of(graph.nodes, name, graph.attributes[name], is_audited) for name in graph.controls]
        return [axis.key for axis in (*self.axes().values(), *controls) if not is_homophily(axis.name)]

    @cached_property
    def _models(self) -> list[_Model[C]]:
        return list(map(self._counted, self.audited))

    def _counted(self, audited: Selected[C]) -> _Model[C]:
        nodes, score = audited.graph.nodes, audited.score()
        decision = band = nodes.derive(np.zeros_like, 1, nodes.flag(self.is_labelled))
        if isinstance(audited, Audited):
            decision = audited.predicted
            score = audited.model.top_score() if score is None and audited.model.scores else score
        if score is not None and (known := nodes.distribution(score, self.is_counted, are_many=True)).count:
            band = nodes.search(np.unique(known.at((_BAND_CUTS * known.count).astype(int)).values), score)

        shared = {"decision": decision, "band": band, "labelled": nodes.flag(self.is_labelled)}
        groups = {str(place): key for place, key in enumerate(self._groups)}
        is_cheap = math.prod(key.size for key in (shared | groups).values()) <= nodes.most_cells
        at_once = nodes.cells(shared | groups, self.is_counted) if is_cheap else None
        tables = []
        for name, key in groups.items():
            cells = at_once or nodes.cells(shared | {name: key}, self.is_counted)
            tables.append(np.zeros((decision.size, key.size + 1, band.size + 1, 2), np.int64))
            np.add.at(
                tables[-1], tuple(cells.keys[each] for each in ("decision", name, "band", "labelled")), cells.nodes
            )
        return _Model(decision, band, tables)

    @cached_property
    def _follow_the_model(self) -> bool:
        return self.known_to_follow or shares.follow_the_model([each.by_group for each in self._models])

    def _strata(self, strata: Array, counts: Array, *keys: Key[C]) -> tuple[Key[C], Array]:
        """The key that `strata[*keys]` gives, and the nodes that have each of its codes."""
        nodes = np.bincount(strata.ravel(), counts.sum(axis=-1).ravel())
        if len(keys) > 2 and not np.ptp(strata, axis=-1).any():
            strata, keys = strata[..., 0], keys[:-1]  # A database writes out every combination of the keys.
        return self.audited[0].graph.nodes.derive(lambda *codes: strata[codes], len(nodes), *keys), nodes

    def _by_score(self, model: _Model[C]) -> tuple[Key[C], Array]:
        return self._strata(shares.strata_of_bands(model.by_band), model.by_band, model.decision, model.band)

    def _raked(self) -> C:
        """The inverse of the labelled share within decision and score, and the same within each group."""
        nodes, first = self.audited[0].graph.nodes, self._models[0].decision
        exact = {f"score {place}": self._by_score(each) for place, each in enumerate(self._models)}
        margins = [
            self._strata(shares.strata_within_groups(counts), counts, each.decision, group, each.band)
            for each in self._models
            for group, counts in zip(self._groups, each.by_group, strict=True)
        ]
        for each in self._models[1:]:
            both = nodes.counts(self.is_counted, first, each.decision)
            margins.append(
                self._strata(np.arange(both.size).reshape(both.shape), both[..., None], first, each.decision)
            )
        rough = {str(place): each for place, each in enumerate(margins)}
        keys = {name: key for name, (key, _) in (exact | rough).items()}
        totals = ({name: total for name, (_, total) in each.items()} for each in (exact, rough))
        factors = shares.raked(nodes.cells(keys, self.is_labelled), *totals)
        return nodes.product([(keys[name], np.append(each, 1)) for name, each in factors.items()], self.is_labelled)

    def _misfit(self, model: _Model[C], given: Weighing[C]) -> float:
        """The largest ratio beyond chance between a stratum's weights and its nodes, either way up. Else it is 1."""
        key, nodes = self._by_score(model)
        assert given.weights is not None and given.effective_labels
        sums, squares = self.audited[0].graph.nodes.weighted_counts(self.is_labelled, given.weights, key)[:, :-1]
        logs = np.abs(np.log(quotient(sums[sums > 0], nodes[sums > 0])))
        errors = np.sqrt(quotient(squares, sums**2)[sums > 0] + 1 / given.effective_labels)
        return float(np.exp(logs[logs > _MISFIT_Z * errors].max(initial=0)))

    def _doubts(self, weights: C | None) -> _Doubts:
        few = [shares.with_few_labels(each.by_band) for each in self._models]
        return {"only_positives": self._with_only_positives(weights), "few_labels": few}

    def _with_only_positives(self, weights: C | None) -> list[Array]:
        """Complaints bring missed positives to light, and nobody else who was unflagged."""
        found = [np.zeros(len(each.by_band), bool) for each in self._models]
        for audited, model, is_doubted in zip(self.audited, self._models, found, strict=True):
            if not isinstance(audited, Audited) or (positive := audited.positive) is None:
                continue
            nodes, keys = audited.graph.nodes, (audited.labels, audited.predicted)
            counts = nodes.counts(self.is_labelled, *keys)
            if counts[positive].sum() >= max(_ONLY * counts.sum(), shares.FEWEST_LABELS):
                is_doubted[:] = True
            elif weights is not None:
                unflagged = nodes.weighted_counts(self.is_labelled, weights, *keys)[0, :, 1 - positive]
                is_doubted[1 - positive] = unflagged[positive] > _NEARLY_ONLY * unflagged.sum()
            without, with_label = model.by_band.sum(axis=1).T
            is_doubted &= with_label < _NEARLY_ALL * (without + with_label)
        return found

    def _unless_seen(self, doubts: _Doubts) -> Weighing[C] | None:
        """The design `unknown`, if there is any doubt."""
        doubt = next((name for name, by_model in doubts.items() if any(each.any() for each in by_model)), None)
        if doubt is None:
            return None
        unseen = [np.any(of_model, axis=0) for of_model in zip(*doubts.values(), strict=True)]
        nodes = self.audited[0].graph.nodes
        of_others = nodes.all_of(
            *(
                nodes.among(model.decision, np.flatnonzero(~each))
                for model, each in zip(self._models, unseen, strict=True)
            )
        )
        is_seen = nodes.among(nodes.derive(np.maximum, 2, nodes.flag(self.is_labelled), nodes.flag(of_others)), [1])
        # A classifier still has a precision. No other figure survives.
        seen = replace(self, is_counted=nodes.all_of(self.is_counted, is_seen))
        weights = (
            seen._raked()
            if isinstance(self.audited[0], Audited)
            else nodes.product([], nodes.among(self._models[0].band, []))
        )
        return Weighing("unknown", weights, doubt=doubt, is_seen=is_seen)
