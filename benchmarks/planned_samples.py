"""How well `evenhop sample` places labels, and whether the audits of its samples hold the truth."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import expit, logit, ndtri
from simulated import GROUP, edgeless
from timing import print_table

import evenhop
from evenhop.audits.sampling import Plan
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.reduce import hold
from evenhop.stats.allocation import inclusion
from evenhop.support.warning import InputWarning

Rows = Iterator[list[object]]
GRAPHS = 5
"""The draws of a generated setting are shared among this many graphs."""
MODELS = {"sharp": (0.36, 0.8, 0.002), "good": (0.36, 0.8, 0.01), "weak": (0.1, 0.25, 0.01)}
"""The recall of the failed group and of the others, and the false-positive rate. Each class's scores are normal."""
LAYOUTS = {
    "Low degree": ("degree", 0.2, False),
    "Low degree, with an attribute": ("degree", 0.2, True),
    "Half, by degree": ("degree", 0.5, False),
    "Half, by an attribute": (GROUP, 0.2, True),
}
"""The axis of the failed group, `--tails`, and whether there is an attribute."""


@dataclass(frozen=True)
class Case:
    graph: Graph
    score: Array
    threshold: float
    axis: str = "degree"
    tails: float = 0.2
    chance: Array | None = None
    """Each node's true chance of being positive, which knows its group."""

    @property
    def is_flagged(self) -> Array:
        return self.score >= self.threshold

    def plan(self) -> Plan:
        decided = Categories(self.is_flagged.astype(np.int32), self.graph.classes)
        held = hold(self.graph.with_labels_of(np.zeros(self.graph.nodes, bool)), AuditSettings(tails=self.tails))
        return Plan(held.model(Predictions(decided, np.column_stack([1 - self.score, self.score]))))

    def figures(self, groups: Array, rows: Array, weights: Array | float = 1) -> Array:
        """The recall and its gap, by Hájek's ratios. A group without a positive gets the recall 0.5."""
        mass = weights * self.graph.labels.codes[rows]
        hits, totals = (np.bincount(groups[rows] + 1, each, 3) for each in (mass * self.is_flagged[rows], mass))
        hits, totals = np.append(hits, hits.sum()), np.append(totals, totals.sum())
        _, first, second, overall = np.divide(hits, totals, out=np.full(4, 0.5), where=totals > 0)
        return np.array([overall, second - first])


def generated(model: str, layout: str, nodes: int, random: np.random.Generator, rate: float = 0.01) -> Case:
    """The scores are badly calibrated, and too low for the failed group's positives."""
    axis, tails, has_attribute = LAYOUTS[layout]
    labels, group = (random.random(nodes) < rate).astype(np.int32), random.integers(2, size=nodes)
    degree = np.ceil(random.lognormal(3, 1, nodes))
    graph = edgeless(labels, 2, degree, np.full(nodes, np.nan), group if has_attribute else None)
    if model not in MODELS:
        score = random.random(nodes) if model == "uniform" else random.beta(0.05, 2, nodes)
        return Case(graph, score, np.median(score) if model == "spiky, half flagged" else 0.5, axis, tails)
    failed, others, negative = ndtri(MODELS[model])
    positive = np.where(group == 0 if axis == GROUP else degree <= np.quantile(degree, tails), failed, others)
    margin = random.normal(size=nodes) + np.where(labels, positive, negative)
    chance = expit(logit(rate) + (positive - negative) * (margin - (positive + negative) / 2))
    return Case(graph, expit(1.5 * margin), 0.5, axis, tails, chance)


def _errors(cases: list[Case], budget: int, draws: int, random: np.random.Generator) -> list[str]:
    """Root mean squares in points: of the gap for each way to draw, and then of the recall."""
    errors: dict[str, list[Array]] = {"planned": [], "same": [], "five": [], "best": []}
    for case in cases:
        plan, nodes = case.plan(), case.graph.nodes
        groups, strata = plan.axes[case.axis], plan.strata(budget)
        truth, order, sizes = case.figures(groups, np.arange(nodes)), np.argsort(strata), np.bincount(strata)
        positives = np.flatnonzero(case.graph.labels.codes)
        best = None if case.chance is None else _best_chances(case, groups, budget)[positives]
        for _ in range(draws // len(cases)):
            samples = {
                "planned": (order[sizes.cumsum() - sizes + random.integers(sizes)], sizes),
                "same": (random.choice(nodes, budget, replace=False), 1),
                "five": (random.choice(nodes, 5 * budget, replace=False), 1),
            }
            if best is not None:
                is_drawn = random.random(len(best)) < best
                samples["best"] = positives[is_drawn], 1 / best[is_drawn]
            for name, drawn in samples.items():
                errors[name].append(case.figures(groups, *drawn) - truth)
    size = {name: 100 * np.sqrt(np.mean(np.square(each), axis=0)) for name, each in errors.items() if each}
    gaps = [f"{size[name][1]:.1f}" if name in size else "–" for name in errors]
    return [*gaps, f"{size['planned'][0]:.1f}", f"{size['same'][0]:.1f}"]


def _best_chances(case: Case, groups: Array, budget: int) -> Array:
    """Neyman's allocation for this one gap, from the true chances. A plan cannot know those."""
    sizes, hits = (np.bincount(groups + 1, each)[groups + 1] for each in (case.chance, case.chance * case.is_flagged))
    return inclusion(
        np.sqrt(case.chance) * np.abs(case.is_flagged - hits / sizes) / sizes * (groups >= 0) + 1e-15, budget
    )


def errors(draws: int, random: np.random.Generator) -> Rows:
    for model in (*MODELS, "uniform", "spiky", "spiky, half flagged"):
        for nodes, budget in ((400_000, 4000), (100_000, 2000))[model not in ("sharp", "good") :]:
            for layout in LAYOUTS:
                cases = [generated(model, layout, nodes, random) for _ in range(GRAPHS)]
                yield [model, f"{budget:,} of {nodes:,}", layout, *_errors(cases, budget, draws, random)]


def real(draws: int, random: np.random.Generator) -> Rows:
    """Positives are thinned to 4%, and the model flags twice as many. Every node keeps its degree."""
    from real_models import graph_of, scores_of
    from sklearn.metrics import roc_auc_score

    for name in ("credit", "tolokers-fair", "twitch-de"):
        graph = graph_of(name)
        rare = graph.labels.sizes().argmin()
        labels, score = (graph.labels.codes == rare).astype(np.int32), scores_of(name, graph, "trees")[:, rare]
        cases, budget = [], int((1 - labels).sum()) // 1500 * 100
        for _ in range(GRAPHS):
            kept = (labels == 0) | (random.random(graph.nodes) < (1 - labels).sum() / 24 / labels.sum())
            thinned = edgeless(labels[kept], 2, graph.degree()[kept], np.full(kept.sum(), np.nan))
            cases.append(Case(thinned, score[kept], np.quantile(score[kept], 0.92)))
        about = [name, f"{budget:,} of {cases[0].graph.nodes:,}", f"{roc_auc_score(labels, score):.2f}"]
        yield [*about, *_errors(cases, budget, draws, random)]


def audits(draws: int, random: np.random.Generator) -> Rows:
    """30,000 nodes and 1,500 new labels. Each audit has a graph of its own."""
    settings = (("good", 0.05, True), ("good", 0.05, False), ("good", 0.01, True), ("weak", 0.05, True))
    for (model, rate, is_calibrated), earlier in product(settings, ("none", "the flagged")):
        outcomes = []
        for _ in range(draws):
            case = generated(model, "Low degree", 30_000, random, rate)
            scores = {"prediction": case.is_flagged * 1, "score": case.chance if is_calibrated else case.score}
            given = {"id": case.graph.ids, **scores}
            graph = case.graph.with_labels_of(case.is_flagged & (earlier != "none"))
            drawn = evenhop.sample(graph, given, budget=1500, seed=int(random.integers(2**32)))
            labels = case.graph.labels.codes[drawn.ids]
            new_labels = {"id": drawn.ids, "sample_weight": drawn.sample_weights, "label": labels}
            audit = evenhop.audit(graph, given, new_labels=new_labels, no_trials=True).to_dict()
            found = (audit["overall"]["recall"], audit["axes"]["degree"]["gaps"]["recall"])
            groups = AuditSettings().degree_groups(graph.degree()).assign(graph.degree()).codes
            truth, told = np.abs(case.figures(groups, np.arange(graph.nodes))), drawn.to_dict()
            outcomes.append(
                [
                    audit["labelling"]["design"] == "weighted" and audit["labelling"]["doubt"] is None,
                    *(each["low"] <= value <= each["high"] for each, value in zip(found, truth, strict=True)),
                    told["recall"]["half_width"],
                    (found[0]["high"] - found[0]["low"]) / 2,
                    told["gaps"]["degree"]["half_width"],
                    (found[1]["high"] - found[1]["low"]) / 2,
                ]
            )
        means = (f"{100 * each:.1f}" for each in np.mean(outcomes, axis=0))
        yield [f"{model}{'' if is_calibrated else ', not calibrated'}", f"{rate:.0%}", earlier, *means]


_ERRORS = ["Gap: planned", "random", "random × 5", "true chances", "Recall: planned", "random"]
_HELD = ["Weighted, no doubt, %", "Recall held, %", "Gap held, %", "Recall ±: told", "got", "Gap ±: told", "got"]
TABLES = {
    "errors": (["Model", "Labels", "Failed group", *_ERRORS], errors, 1000),
    "real": (["Graph", "Labels", "AUC", *_ERRORS], real, 1000),
    "audits": (["Model", "Positives", "Earlier labels", *_HELD], audits, 200),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(TABLES))
    parser.add_argument("--draws", type=int)
    parser.add_argument("--seed", type=int, default=2027)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    for part in arguments.parts:
        header, rows, draws = TABLES[part]
        print_table(header, rows(arguments.draws or draws, np.random.default_rng(arguments.seed)))
        print()
