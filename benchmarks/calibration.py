"""Do the audit's intervals, tests and verdicts keep their promises? Seeded simulations.

python benchmarks/calibration.py [--audits 500] [PART ...]
"""

import argparse
import itertools
from collections.abc import Callable, Iterator, Sequence

import comparisons
import independent_nodes
import linked_errors
import numpy as np
import planted_causes
import real_draws
import real_models
import scarce_labels
from comparisons import TwoModels
from independent_nodes import SETTINGS, population
from simulated import Communities
from timing import print_table

from evenhop.datasets.catalog import load_dataset
from evenhop.graph import Graph, Predictions

Rows = Iterator[Sequence[object]]
Random = np.random.Generator
COVERED = ("Coverage", "Worst figure", "Width")
PARTS_OF_A_GAP = tuple(planted_causes.STRENGTHS)


def shares(*values: float) -> list[str]:
    return [f"{value:.1%}" for value in values]


def points(width: float) -> str:
    return f"{100 * width:.1f}"


def with_width(*figures: float) -> list[str]:
    """Shares, of which the last is a coverage and has its width beside it: a wide interval always covers."""
    *others, covered, width = figures
    return [*shares(*others), f"{covered:.1%} ({points(width)})"]


def _real_models(two_classes: bool = False) -> Iterator[tuple[str, str, Graph, list[Predictions]]]:
    """Each graph and model, with its predictions and those after retraining."""
    for name, model in itertools.product(real_models.ATTRIBUTES, real_models.MODELS):
        graph = real_models.graph_of(name)
        if len(graph.classes) == 2 or not two_classes:
            scores = (real_models.scores_of(name, graph, model, seed) for seed in (0, 1))
            yield name, model, graph, [real_models.decided(graph, each) for each in scores]


def _covered(tally: real_draws.Tally, kind: str, in_points: bool = True) -> list[str]:
    of_all, of_the_worst, width = tally.coverage(kind)
    return [*shares(of_all, of_the_worst), points(width) if in_points else f"{width:.3g}"]


def draws(audits: int, random: Random) -> Rows:
    for name, model, graph, (predictions, _) in _real_models():
        tally = real_draws.audit_coverage(graph, predictions, 0.2, audits, random)
        for kind in tally.kinds:
            over_wilson = f"{tally.most_over_wilson:.3f}" if kind == "rates" else ""
            yield [name, model, kind, *_covered(tally, kind), over_wilson]


def changes(audits: int, random: Random) -> Rows:
    for name, model, graph, (old, new) in _real_models():
        yield [name, model, *_covered(real_draws.change_coverage(graph, old, new, 0.2, audits, random), "changes")]


def means(audits: int, random: Random) -> Rows:
    for graph in map(load_dataset, ("crocodile", "blogcatalog")):
        tally = real_draws.mean_coverage(graph, real_models.neighbours_answers(graph), 0.2, audits, random)
        for kind in tally.kinds:
            over_wilson = f"{tally.most_over_wilson:.3f}" if kind == "rates" else ""
            yield [graph.name, kind, *_covered(tally, kind, graph.task == "labels"), over_wilson]


def each_group(audits: int, random: Random) -> Rows:
    for name, model, graph, (old, new) in _real_models(two_classes=True):
        failures = real_draws.each_group_failures(graph, old, new, audits, random)
        yield [name, model, *shares(*failures), points(real_draws.largest_true_loss(graph, old, new))]


def coverage(audits: int, random: Random) -> Rows:
    for classes, groups, nodes in SETTINGS:
        joints = (population(classes, groups), population(classes, groups, accuracy_gap=0.2, mixed=True))
        covered = [independent_nodes.coverage(joint, nodes, audits, random) for joint in joints]
        yield [classes, groups, nodes, *(cell for each in covered for cell in with_width(*each))]


def alarms(audits: int, random: Random) -> Rows:
    for classes, groups, nodes in SETTINGS:
        joint = population(classes, groups, mixed=True)
        yield [classes, groups, nodes, *shares(independent_nodes.false_alarms(joint, nodes, audits, random))]


def real(audits: int, random: Random) -> Rows:
    for name in ("chameleon", "emnlp", "tolokers-fair"):
        kinds = ("perfect", "constant", "structure-blind")
        yield [name, *shares(*(independent_nodes.real_false_alarms(name, kind, audits, random) for kind in kinds))]


def power(audits: int, random: Random) -> Rows:
    yield shares(independent_nodes.power(audits, random))


def communities(audits: int, random: Random) -> Rows:
    graphs = {f"{count} communities": Communities(count) for count in (10, 25, 40, 100, 400)}
    graphs["25, of uneven size"] = Communities(25, uneven=True)
    graphs["25, with degree 6 and 30% of edges at random"] = Communities(25, degree=6, between=0.3)
    for name, graph in graphs.items():
        settings = ((0.12, 0), (0.04, 0), (0.12, 0.15))
        covered = [linked_errors.community_coverage(graph, spread, audits, random, gap) for spread, gap in settings]
        yield [name, *(cell for each in covered for cell in with_width(*each))]


def gcn(audits: int, random: Random) -> Rows:
    yield ["cora", *with_width(*linked_errors.gcn_coverage("cora", audits, random))]


def allowance(audits: int, random: Random) -> Rows:
    for graph in (Communities(1), Communities(10), Communities(40), Communities(400), Communities(40, 100_000, 20)):
        *covered, widening = linked_errors.cost_of_the_allowance(graph, audits, random)
        yield [f"{graph.nodes:,}", graph.count, *with_width(*covered), f"{widening - 1:+.1%}"]


def smooth(audits: int, random: Random) -> Rows:
    for graph, kind in itertools.product(map(load_dataset, ("chameleon", "tolokers-fair")), linked_errors.ATTRIBUTES):
        yield [graph.name, kind, *shares(*linked_errors.smooth_alarms(graph, kind, audits // 4, random))]


def labels(audits: int, random: Random) -> Rows:
    for labelled in (0, 1, 10, 30, 100, 300, 1000, 3000, 6000):
        found = (scarce_labels.decisions_found(labelled, audits, random, by_class_mix=mix) for mix in (False, True))
        yield [f"{labelled:,}", *shares(*found)]


def rare(audits: int, random: Random) -> Rows:
    settings = itertools.product((2000, 10_000), (0.005, 0.01, 0.02), [0.3])
    for nodes, positives, gap in settings:
        outcomes = scarce_labels.rare_class(nodes, positives, gap, audits, random)
        yield [f"{nodes:,}", f"{positives:.1%}", round(100 * gap), *shares(*outcomes)]


def fair(audits: int, random: Random) -> Rows:
    for nodes, positives, labelled in ((10_000, 0.5, 1), (20_000, 0.2, 1), (50_000, 0.5, 0.2)):
        clear = scarce_labels.fair_is_clear(nodes, positives, labelled, audits, random)
        yield [f"{nodes:,}", f"{positives:.0%}", f"{labelled:.0%}", *shares(clear)]


def compare(audits: int, random: Random) -> Rows:
    settings = {
        "independent noise": TwoModels(0),
        "nearly the same model": TwoModels(0.99),
        "both biased against a group": TwoModels(0.8, biased=True),
        "2% positives of 10,000": TwoModels(0.8, nodes=10_000, positives=0.02),
        "each better in some of 40 communities": TwoModels(0.8, communities=40),
    }
    for name, models in settings.items():
        yield [f"Paired, {name}", *with_width(*comparisons.paired(models, audits, random))]
    _, _, *covered = comparisons.paired(TwoModels(0.8, biased=True, fixed=True), audits, random)
    yield ["Paired, the new one has lost a bias", "", "", *with_width(*covered)]
    unpaired = comparisons.unpaired(TwoModels(0, biased=True), audits, random)
    yield ["Two audits of one biased model", *with_width(*unpaired)]


def causes(audits: int, random: Random) -> Rows:
    for classes, (cause, strengths) in itertools.product((2, 5), planted_causes.STRENGTHS.items()):
        for strength in strengths:
            found = [
                planted_causes.named({cause: strength}, classes, n, audits // 5, random) for n in (8000, 2000, 500)
            ]
            wrong = max(
                sum(share for name, share in each.items() if name in PARTS_OF_A_GAP and name != cause) for each in found
            )
            yield [classes, cause, strength, *shares(found[0].get(cause, 0), found[0].get("mixed", 0), wrong)]


def neighbours(audits: int, random: Random) -> Rows:
    for kind, classes in itertools.product(("by class", "by features", "by place"), (2, 4)):
        yield from planted_causes.neighbours_named(kind, classes, audits // 100, random)


def two_causes(audits: int, random: Random) -> Rows:
    for classes, pair in itertools.product((2, 5), itertools.combinations(PARTS_OF_A_GAP, 2)):
        yield [classes, " and ".join(pair), *shares(planted_causes.both_show(pair, classes, audits // 5, random))]


def confounding(audits: int, random: Random) -> Rows:
    for tracking in (1, 2):
        yield [tracking, *shares(*(planted_causes.confounded(tracking, own, audits // 5, random) for own in (0, 0.1)))]


def slices(audits: int, random: Random) -> Rows:
    for drop in (0, 0.15, 0.25):
        yield [round(100 * drop), *shares(*planted_causes.slice_found(drop, audits // (5 if drop else 1), random))]


def twitch(audits: int, random: Random) -> Rows:
    yield from planted_causes.twitch(audits // 25, random)


PARTS: dict[Callable[[int, Random], Rows], list[str]] = {
    draws: ["Graph", "Model", "Figures", *COVERED, "Most over Wilson's"],
    changes: ["Graph", "Model", *COVERED],
    means: ["Graph", "Figures", *COVERED, "Most over Wilson's"],
    each_group: ["Graph", "Model", "Planted loss", "Equally good", "Planted and retrained", "Retrained", "Its loss"],
    coverage: ["Classes", "Groups", "Nodes", "Coverage, no gap", "Coverage, with gaps"],
    alarms: ["Classes", "Groups", "Nodes", "Any finding"],
    real: ["Graph", "Perfect", "Constant", "Structure-blind"],
    power: ["Found"],
    communities: ["Graph", "Spread of 12 points", "Spread of 4 points", "12, with a true gap of 15"],
    gcn: ["Graph", "Coverage"],
    allowance: ["Nodes", "Communities", "Coverage", "Width"],
    smooth: ["Graph", "Attribute", "A finding", "A robust finding"],
    labels: ["Labels", "Found, from bias", "Found, from class mix"],
    rare: ["Nodes", "Positives", "Gap, points", "Clear", "Passes 0.05", "Passes 0.1", "Passes 0.05 by interval"],
    fair: ["Nodes", "Positives", "Labelled", "Clear"],
    compare: ["Models", "Any change claimed", "A gate at 0 fails", "Coverage"],
    causes: ["Classes", "Planted", "Strength", "Right", "Mixed", "Wrong, at worst"],
    neighbours: ["Edges", "Classes", "Model", "Named, with all features", "With half"],
    two_causes: ["Classes", "Planted", "Both show"],
    confounding: ["Tracking", "Confounded, no effect of its own", "Confounded, with one"],
    slices: ["Drop, points", "Any slice", "The planted one"],
    twitch: ["Labels", "Findings", "Roots", "Causes"],
}

if __name__ == "__main__":
    by_name = {part.__name__: part for part in PARTS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(by_name), help=", ".join(by_name))
    parser.add_argument("--audits", type=int, default=500)
    arguments = parser.parse_args()
    for part in map(by_name.__getitem__, arguments.parts):
        print_table(PARTS[part], part(arguments.audits, np.random.default_rng(0)))
        print()
