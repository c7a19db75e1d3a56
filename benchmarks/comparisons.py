"""False alarms and intervals of `compare`."""

from dataclasses import dataclass

import numpy as np
from simulated import (
    AUDITS_OF_A_GRAPH,
    GROUP,
    Communities,
    audited,
    coin_for_each,
    edgeless,
    probes_of,
    with_group,
    with_labels,
)

from evenhop.api.options import gates_of
from evenhop.audits.compare import compare
from evenhop.audits.compare_audits import compare_audits
from evenhop.audits.comparison_gates import with_allowances
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.records.comparison import ComparisonFigures

_NAMES = ("accuracy", "recall", "degree.accuracy", "group.opportunity_max", "degree.worst_recall")
_GATES = gates_of({"fail_if_worse": [f"{name}=0" for name in _NAMES], "gate_on": "interval"})
_GATES += gates_of({"fail_if_worse": "each_group.recall=0"})


@dataclass(frozen=True)
class TwoModels:
    """Each scores a node by its class, times a signal, plus noise. They are equally good unless `fixed`."""

    shared: float
    """The share of the noise's variance that the two have in common."""
    nodes: int = 3000
    positives: float = 0.3
    biased: bool = False
    """Whether both have a weaker signal in one group."""
    fixed: bool = False
    """Whether the new one has lost that bias."""
    communities: int = 1
    """With several, each model has its own signal in each."""

    def scores(self, labels: Array, group: Array, community: Array, random: np.random.Generator) -> list[Array]:
        common, scores = random.standard_normal(len(labels)), []
        for is_biased in (self.biased, self.biased and not self.fixed):
            signal = 0.9 - 0.5 * group * is_biased
            if self.communities > 1:
                signal = signal + random.normal(0, 0.25, self.communities)[community]
            noise = np.sqrt(self.shared) * common + np.sqrt(1 - self.shared) * random.standard_normal(len(labels))
            scores.append((2 * labels - 1) * signal + noise)
        return scores


def _predictions(graph: Graph, score: Array) -> Predictions:
    return Predictions(Categories((score > 0).astype(np.int32), graph.classes), np.column_stack([0 * score, score]))


def _true_changes(models: TwoModels, random: np.random.Generator) -> dict[str, float]:
    """From so many nodes that their error is negligible. Only the group's gaps and the overall figures can change."""
    if not models.fixed:
        return {}
    nodes = 2_000_000
    labels, group = (random.random(nodes) < models.positives).astype(int), random.integers(2, size=nodes)
    graph = edgeless(labels, 2, np.ones(nodes), np.ones(nodes), group)
    before, after = (_predictions(graph, score) for score in models.scores(labels, group, group, random))
    changes = compare(graph, before, after, AuditSettings()).differences
    return {name: change.value for name, change in changes.items() if change}


def _shown_to_be_worse(comparison: ComparisonFigures) -> list[bool]:
    """For each gate, whether it fails on its figure, and not for want of evidence."""
    return [not gate.passed and not gate.reason for gate in with_allowances(comparison, _GATES).gates]


def _widths(comparison: ComparisonFigures) -> list[float]:
    return [each.high - each.low for each in comparison.differences.values() if each]


def paired(models: TwoModels, audits: int, random: np.random.Generator) -> tuple[float, ...]:
    """How often any change is claimed and the strictest gate at 0 fails, the lowest coverage, and the median width."""
    truth, claimed, failed, widths = _true_changes(models, random), [], [], []
    covered: dict[str, list[bool]] = {}
    for seed in range(audits):
        if seed % AUDITS_OF_A_GRAPH == 0:
            graph, community = Communities(models.communities, models.nodes).draw(random)
        group = coin_for_each(community, random) if models.communities > 1 else random.integers(2, size=graph.nodes)
        labels = (random.random(graph.nodes) < models.positives).astype(np.int32)
        trial = with_group(with_labels(graph, labels), group)
        if seed % AUDITS_OF_A_GRAPH == 0:
            probes = probes_of(trial, seed)
        before, after = (_predictions(trial, score) for score in models.scores(labels, group, community, random))
        settings = AuditSettings(seed=seed, population="other-graphs" if models.communities > 1 else "this-graph")
        comparison = compare(trial, before, after, settings, probes)
        claimed.append(comparison.status != "unchanged")
        failed.append(_shown_to_be_worse(comparison))
        widths += _widths(comparison)
        for name, change in comparison.differences.items():
            # Homophily's bins go by class, so a change in one group's errors has no simple truth there.
            if change and (not truth or "." not in name or name.startswith(GROUP)):
                covered.setdefault(name, []).append(change.low - 1e-9 <= truth.get(name, 0) <= change.high + 1e-9)
    lowest = min(np.mean(each) for each in covered.values() if len(each) >= audits / 2)
    return float(np.mean(claimed)), float(np.mean(failed, axis=0).max()), float(lowest), float(np.median(widths))


def unpaired(models: TwoModels, audits: int, random: np.random.Generator) -> tuple[float, ...]:
    """The same figures, for two audits of one model on different graphs."""
    claimed, failed, covered, widths = [], [], [], []
    for seed in range(audits):
        if seed % AUDITS_OF_A_GRAPH == 0:
            graphs = [Communities(1, models.nodes).draw(random)[0] for _ in range(2)]
            probes = [probes_of(graph, seed) for graph in graphs]
        months = []
        for graph, its_probes in zip(graphs, probes, strict=True):
            labels = (random.random(graph.nodes) < models.positives).astype(np.int32)
            group = random.integers(2, size=graph.nodes)
            predicted = models.scores(labels, group, group, random)[0] > 0
            months.append(audited(with_group(with_labels(graph, labels), group), predicted, seed, its_probes))
        comparison = compare_audits(*months, "this-graph")
        claimed.append(comparison.status != "unchanged")
        failed.append(_shown_to_be_worse(comparison))
        covered.append([each is None or each.low <= 0 <= each.high for each in comparison.differences.values()])
        widths += _widths(comparison)
    lowest = np.mean(covered, axis=0).min()
    return float(np.mean(claimed)), float(np.mean(failed, axis=0).max()), float(lowest), float(np.median(widths))
