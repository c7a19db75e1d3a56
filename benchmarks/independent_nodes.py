"""Intervals, false alarms and power where nodes are independent."""

import itertools
from dataclasses import replace

import numpy as np
from simulated import blind_predictions, edgeless, failed_tests, without_edges

from evenhop.datasets.catalog import load_dataset
from evenhop.graph import TEST, Array
from evenhop.measures.cells import GROUP, LABEL, PREDICTION, Cells, GroupCells
from evenhop.measures.gaps import gap_kinds
from evenhop.measures.margins import Margins
from evenhop.stats.estimates import Estimates

CLASS_SHARES = {2: [0.8, 0.2], 5: [0.4, 0.3, 0.17, 0.1, 0.03]}
GROUP_SHARES = {
    "2 equal": [0.5, 0.5],
    "2 unequal": [0.93, 0.07],
    "5 equal": [0.2] * 5,
    "5 unequal": [0.6, 0.22, 0.1, 0.06, 0.02],
}
SIZES = (200, 2000, 20_000)
SETTINGS = list(itertools.product(CLASS_SHARES, GROUP_SHARES, SIZES))


def population(classes: int, groups: str, *, accuracy_gap: float = 0, mixed: bool = False) -> Array:
    """P(group, label, prediction). `mixed` gives each group its own class mix."""
    shares = GROUP_SHARES[groups]
    joint = np.zeros((len(shares), classes + 1, classes))
    for group, place in enumerate(np.linspace(0, 1, len(shares))):
        mix = np.array(CLASS_SHARES[classes])
        mix = mix + (0.6 * place * (mix[::-1] - mix) if mixed else 0)
        right = 0.8 - accuracy_gap * place
        confusion = np.where(np.eye(classes), right, (1 - right) / (classes - 1))
        joint[group, :-1] = shares[group] * mix[:, None] * confusion
    return joint


def table_of(counts: Array) -> GroupCells:
    keys, places = (GROUP, LABEL, PREDICTION), counts.nonzero()
    by_key, sizes = dict(zip(keys, places, strict=True)), dict(zip(keys, counts.shape, strict=True))
    cells = Cells(by_key, sizes, counts[places], np.empty((len(places[0]), 0), np.int32))
    return GroupCells(cells, counts.sum(axis=(1, 2)) >= 10, 10, 1 if counts.shape[2] == 2 else None, None, None)


def coverage(joint: Array, nodes: int, audits: int, random: np.random.Generator) -> tuple[float, float]:
    """The lowest share of intervals that hold the true value, over all gaps and ratios, and the gaps' median width."""
    truth = Margins.of_counts(joint * 1e12)
    covered = {kind: list[bool]() for kind in gap_kinds(joint.shape[2] == 2)}
    widths = []
    for counts in random.multinomial(nodes, joint.ravel(), audits).reshape(audits, *joint.shape):
        estimates = Estimates(table_of(counts), random)
        for kind, outcomes in covered.items():
            if (gap := estimates.gap(kind)) is not None:
                # The truth is over the cells that were large enough to judge.
                true_value = kind.of(estimates.compared(kind), kind.measure.rates(truth, 1).values)
                outcomes.append(gap.low - 1e-9 <= true_value <= gap.high + 1e-9)
                if not kind.is_ratio:
                    widths.append(gap.high - gap.low)
    lowest = min(float(np.mean(outcomes)) for outcomes in covered.values() if len(outcomes) >= audits / 10)
    return lowest, float(np.median(widths))


def false_alarms(joint: Array, nodes: int, audits: int, random: np.random.Generator) -> float:
    """The share of whole audits with any finding. Degree and homophily follow the class, as in real graphs."""
    alarms = 0
    for seed in range(audits):
        group, labels, predicted = np.unravel_index(random.choice(joint.size, nodes, p=joint.ravel()), joint.shape)
        degree, homophily = random.geometric(0.2 / (1 + labels)), random.beta(3, 1 + labels)
        alarms += bool(failed_tests(edgeless(labels, joint.shape[2], degree, homophily, group), predicted, seed))
    return alarms / audits


def real_false_alarms(name: str, predictor: str, audits: int, random: np.random.Generator) -> float:
    """On a random fifth of a real graph. The design effect only marks findings, so the edges are not needed."""
    graph = without_edges(load_dataset(name))
    labels, alarms = graph.labels.codes, 0
    for seed in range(audits):
        predicted = {
            "perfect": labels,
            "constant": np.full_like(labels, np.bincount(labels).argmax()),
            "structure-blind": blind_predictions(labels, len(graph.classes), 0.7, random),
        }[predictor]
        split = np.where(random.random(graph.nodes) < 0.2, TEST, -1)
        alarms += bool(failed_tests(replace(graph, split=split), predicted, seed))
    return alarms / audits


def power(audits: int, random: np.random.Generator) -> float:
    """55% accuracy in a low tail of 400 nodes, 70% in a high one of 400, and 62.5% between them."""
    degree, found = np.arange(2000), 0
    right = np.select([degree < 400, degree >= 1600], [0.55, 0.7], 0.625)
    for seed in range(audits):
        labels = random.integers(2, size=2000)
        graph = edgeless(labels, 2, degree, random.random(2000))
        found += "degree" in dict(failed_tests(graph, blind_predictions(labels, 2, right, random), seed))
    return found / audits
