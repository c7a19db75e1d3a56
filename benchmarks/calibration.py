"""Do the audit's intervals, tests and design effect keep their promises? Seeded simulations.

python benchmarks/calibration.py [--audits 1000] [coverage] [alarms] [real] [power] [smooth]
"""

import argparse
import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from timing import print_table

from evenhop.datasets.catalog import load_dataset
from evenhop.fairness.audited import Audited
from evenhop.fairness.axes import AuditSettings, make_axes
from evenhop.fairness.counts import GAPS, RATIOS, Tally
from evenhop.fairness.intervals import gap_interval, ratio_interval, resampling_errors
from evenhop.fairness.testing import Tested, measure_dependence, run_tests
from evenhop.graph import TEST, Array, Categories, Graph, Predictions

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


def coverage(joint: Array, nodes: int, audits: int, random: np.random.Generator) -> float:
    """The lowest share of intervals that hold the true value, over all gaps and ratios."""
    truth = Tally.of(joint * 1e12, 1)
    covered: dict[str, list[bool]] = {name: [] for name in (GAPS + RATIOS if joint.shape[2] == 2 else GAPS)}
    for counts in random.multinomial(nodes, joint.ravel(), audits).reshape(audits, *joint.shape):
        tally, errors = Tally.of(counts, 10), {}
        for name, outcomes in covered.items():
            rates = tally.rates(name)
            if not len(rates.comparable):
                continue
            # The truth is over the cells that were large enough to judge.
            true_rates = truth.rates(name).values
            if name in RATIOS:
                smallest, largest = rates.extremes(true_rates)
                true_value, (low, high) = smallest[0] / largest[0], ratio_interval(rates)
            else:
                family = name.split("_")[0]
                if family not in errors:
                    errors[family] = resampling_errors(rates, random, shares_of_group=family == "parity")
                true_value, (low, high) = (rates.gap(name, true_rates), gap_interval(name, rates, errors[family]))
            outcomes.append(low - 1e-9 <= true_value <= high + 1e-9)
    return min(float(np.mean(outcomes)) for outcomes in covered.values() if len(outcomes) >= audits / 10)


def edgeless(labels: Array, classes: int, degree: Array, homophily: Array, group: Array | None = None) -> Graph:
    attributes = {} if group is None else {"group": Categories.from_numbers(group)}
    return Graph.from_edges(
        *np.empty((2, 0), int),
        labels=Categories(labels, tuple(map(str, range(classes)))),
        attributes=attributes,
        sensitive=tuple(attributes),
        ready={"degree": degree, "homophily": homophily},
    )


def findings(graph: Graph, predicted: Array, seed: int) -> list[Tested]:
    """The audit's failed tests, each of which it words as a finding."""
    audited = Audited.select(graph, Predictions(Categories(predicted, graph.classes)))
    settings = AuditSettings(seed=seed)
    axes = {axis.name: axis for axis in make_axes(graph, audited.rows, settings)}
    dependence = measure_dependence(graph, audited, settings)
    return [tested for tested in run_tests(audited, axes, dependence, settings) if tested.failed]


def false_alarms(joint: Array, nodes: int, audits: int, random: np.random.Generator) -> float:
    """The share of whole audits with any finding. Degree and homophily follow the class, as in real graphs."""
    alarms = 0
    for seed in range(audits):
        group, labels, predicted = np.unravel_index(random.choice(joint.size, nodes, p=joint.ravel()), joint.shape)
        degree, homophily = random.geometric(0.2 / (1 + labels)), random.beta(3, 1 + labels)
        alarms += bool(findings(edgeless(labels, joint.shape[2], degree, homophily, group), predicted, seed))
    return alarms / audits


def blind_predictions(labels: Array, classes: int, right: Array | float, random: np.random.Generator) -> Array:
    wrong = (labels + random.integers(1, classes, len(labels))) % classes
    return np.where(random.random(len(labels)) < right, labels, wrong)


def real_false_alarms(name: str, predictor: str, audits: int, random: np.random.Generator) -> float:
    """On a random fifth of a real graph. The design effect only marks findings, so the edges are not needed."""
    graph = load_dataset(name)
    graph = replace(graph, ready={"degree": graph.degree(), "homophily": graph.local_homophily()})
    labels, alarms = graph.labels.codes, 0
    for seed in range(audits):
        predicted = {
            "perfect": labels,
            "constant": np.full_like(labels, np.bincount(labels).argmax()),
            "structure-blind": blind_predictions(labels, len(graph.classes), 0.7, random),
        }[predictor]
        split = np.where(random.random(graph.nodes) < 0.2, TEST, -1)
        alarms += bool(findings(replace(graph, split=split), predicted, seed))
    return alarms / audits


def power(audits: int, random: np.random.Generator) -> float:
    """55% accuracy in a low tail of 400 nodes, 70% in a high one of 400, and 62.5% between them."""
    degree, found = np.arange(2000), 0
    right = np.select([degree < 400, degree >= 1600], [0.55, 0.7], 0.625)
    for seed in range(audits):
        labels = random.integers(2, size=2000)
        graph = edgeless(labels, 2, degree, random.random(2000))
        found += any(
            f.axis.name == "degree" for f in findings(graph, blind_predictions(labels, 2, right, random), seed)
        )
    return found / audits


def smooth_attribute(graph: Graph, steps: int, random: np.random.Generator) -> Array:
    """Noise averaged over neighbours `steps` times, cut at a random quantile."""
    adjacency, values = graph.adjacency.astype(np.float32), random.standard_normal(graph.nodes)
    for _ in range(steps):
        values = adjacency @ values / np.maximum(graph.degree(), 1)
    return values > np.quantile(values, random.uniform(0.25, 0.75))


def regional_attribute(graph: Graph, regions: int, random: np.random.Generator) -> Array:
    """A coin flip for each region, where a region is the nodes nearest to one random centre."""
    lengths = graph.adjacency.astype(float)
    lengths.data = random.uniform(1, 1.5, lengths.nnz)
    centres = random.choice(graph.nodes, regions, replace=False)
    nearest = sparse.csgraph.dijkstra(lengths, indices=centres, min_only=True, return_predecessors=True)[2]
    return (random.random(graph.nodes) < 0.5)[nearest]


ATTRIBUTES: dict[str, Callable[[Graph, np.random.Generator], Array]] = {
    "1 step": lambda graph, random: smooth_attribute(graph, 1, random),
    "3 steps": lambda graph, random: smooth_attribute(graph, 3, random),
    "10 steps": lambda graph, random: smooth_attribute(graph, 10, random),
    "50 regions": lambda graph, random: regional_attribute(graph, 50, random),
}


def neighbour_vote(graph: Graph) -> Array:
    return (graph.adjacency @ np.eye(len(graph.classes))[graph.labels.codes]).argmax(axis=1)


def smooth_alarms(graph: Graph, kind: str, audits: int, random: np.random.Generator) -> tuple[float, float]:
    """The shares of audits with a finding, and with a robust one, on an attribute unrelated to the model."""
    predicted, found = neighbour_vote(graph), []
    for seed in range(audits):
        attribute = Categories.from_numbers(ATTRIBUTES[kind](graph, random).astype(int))
        # Odd audits judge every node, even ones a random fifth.
        split = np.where(random.random(graph.nodes) < (1 if seed % 2 else 0.2), TEST, -1)
        trial = replace(graph, attributes={"a": attribute}, sensitive=("a",), split=split)
        on_it = [finding for finding in findings(trial, predicted, seed) if finding.axis.name == "attribute:a"]
        found.append((bool(on_it), any(finding.robust for finding in on_it)))
    plain, robust = np.mean(found, axis=0)
    return plain, robust


def rows(part: str, audits: int) -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    if part == "coverage":
        for classes, groups, nodes in SETTINGS:
            joints = (population(classes, groups), population(classes, groups, accuracy_gap=0.2, mixed=True))
            yield [classes, groups, nodes, *(f"{coverage(joint, nodes, audits, random):.1%}" for joint in joints)]
    elif part == "alarms":
        for classes, groups, nodes in SETTINGS:
            yield [
                classes,
                groups,
                nodes,
                f"{false_alarms(population(classes, groups, mixed=True), nodes, audits, random):.1%}",
            ]
    elif part == "real":
        for name in ("chameleon", "emnlp", "tolokers-fair"):
            kinds = ("perfect", "constant", "structure-blind")
            yield [name, *(f"{real_false_alarms(name, kind, audits, random):.1%}" for kind in kinds)]
    elif part == "power":
        yield [f"{power(audits, random):.1%}"]
    else:
        for graph, kind in itertools.product(map(load_dataset, ("chameleon", "tolokers-fair")), ATTRIBUTES):
            shares = smooth_alarms(graph, kind, audits // len(ATTRIBUTES), random)
            yield [graph.name, kind, *(f"{share:.1%}" for share in shares)]


HEADERS = {
    "coverage": ["Classes", "Groups", "Nodes", "Coverage, no gap", "Coverage, with gaps"],
    "alarms": ["Classes", "Groups", "Nodes", "Any finding"],
    "real": ["Graph", "Perfect", "Constant", "Structure-blind"],
    "power": ["Found"],
    "smooth": ["Graph", "Attribute", "A finding", "A robust finding"],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(HEADERS))
    parser.add_argument("--audits", type=int, default=1000)
    arguments = parser.parse_args()
    for chosen in arguments.parts:
        print_table(HEADERS[chosen], rows(chosen, arguments.audits))
