"""Do audits of numbers, label sets, rankings and measured columns keep their promises? Seeded simulations.

python benchmarks/other_tasks.py [--audits 500] [SETTING ...]
"""

import argparse
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from simulated import AUDITS_OF_A_GRAPH, Communities, with_group
from timing import print_table

import evenhop
from evenhop.audits.audit import audit as run_audit
from evenhop.audits.compare import compare
from evenhop.audits.means import by_item_degree
from evenhop.graph import TEST, TRAIN, Array, Categories, Graph
from evenhop.graph.answers import Answers, ItemPairs, Rankings
from evenhop.graph.label_sets import LabelSets
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import Change
from evenhop.records.groups import Estimate
from evenhop.records.record import ROUNDING
from evenhop.reduce import HeldModel, hold
from evenhop.reduce.audited import select
from evenhop.reduce.grouped import Grouped

Random = np.random.Generator
Model = Callable[[Random, float], Answers]
"""It takes how much worse it does on the nodes of low degree."""
Setting = Callable[[Graph, Array, Random], tuple[Graph, Model]]
"""From a graph and its communities, to the graph with its true values, and a model of them."""
_DRAWS_FOR_THE_TRUTH, _REAL_NODES = 200, 3000
_COLUMNS = {
    "alarm": "Blind: any finding",
    "found": "Planted: found",
    "clear": "Planted: clear",
    "means": "Coverage of means",
    "gaps": "Of gaps",
    "changes": "Of changes",
}


def _standard_degree(graph: Graph) -> Array:
    logs = np.log1p(graph.degree())
    return (logs - logs.mean()) / logs.std()


def _is_low(graph: Graph) -> Array:
    return graph.degree() <= np.quantile(graph.degree(), 0.2)


def numbers(by_degree: float, noise: str, skewed: bool = False, regional: float = 0) -> Setting:
    """The model shrinks the true value by half, so its errors follow that, and through it degree."""

    def setting(graph: Graph, community: Array, random: Random) -> tuple[Graph, Model]:
        true, is_low = graph.target, _is_low(graph)
        if true is None:
            true = by_degree * _standard_degree(graph) + random.standard_normal(graph.nodes)
        true = np.exp(true) if skewed else true

        def model(random: Random, worse: float) -> Answers:
            errors = {
                "t": lambda: random.standard_t(3, graph.nodes),
                "lognormal": lambda: random.lognormal(0, 1, graph.nodes),
                "none": lambda: np.zeros(graph.nodes),
            }[noise]()
            errors += regional * random.standard_normal(community.max() + 1)[community]
            errors = errors * (1 + worse * is_low) + worse * is_low
            return Answers(true / 2 + errors * (true / 2 if skewed else 1))

        return replace(graph, task="number", target=true), model

    return setting


def rare_blunders(graph: Graph, community: Array, random: Random) -> tuple[Graph, Model]:
    """An error is 40 times as large for one node in 200, and the planted gap lies in those alone."""
    true, is_low = random.standard_normal(graph.nodes), _is_low(graph)

    def model(random: Random, worse: float) -> Answers:
        is_blunder = random.random(graph.nodes) < 0.005 + worse * is_low
        return Answers(true + random.standard_normal(graph.nodes) * np.where(is_blunder, 40, 1))

    return replace(graph, task="number", target=true), model


def label_sets(graph: Graph, community: Array, random: Random) -> tuple[Graph, Model]:
    """Rare labels are harder to recall. Unless the graph has its own, nodes of high degree have more of those."""
    sets, is_low = graph.target, _is_low(graph)[:, None]
    if sets is None:
        chance = 1 / (1 + np.exp(np.linspace(0.5, 3, 8) - np.outer(_standard_degree(graph), np.linspace(0, 1, 8))))
        sets = LabelSets(random.random(chance.shape) < chance, np.ones(graph.nodes, bool), tuple("abcdefgh"))
    true, labels = sets.members, len(sets.names)
    recall = np.linspace(0.3, 0.9, labels)[true.sum(axis=0).argsort().argsort()]

    def model(random: Random, worse: float) -> Answers:
        given = random.random(true.shape) < np.where(true, recall * (1 - worse * is_low), 0.4 / labels)
        return Answers(replace(sets, members=given))

    return replace(graph, task="labels", target=sets), model


def rankings(graph: Graph, community: Array, random: Random) -> tuple[Graph, Model]:
    """Nodes of high degree have more held-out edges, and popular items far more. Each is found with one chance."""
    items, k, is_low = 600, 10, _is_low(graph)
    popularity = random.lognormal(0, 1.3, items)
    nodes = np.repeat(np.arange(graph.nodes), np.minimum(1 + random.poisson(graph.degree() / 5), k))
    wanted = random.choice(items, len(nodes), p=popularity / popularity.sum())
    held_out = sparse.csr_array((np.ones(len(nodes), bool), (nodes, wanted)), shape=(graph.nodes, items))
    (nodes, wanted), item_degree = held_out.nonzero(), random.poisson(10 * popularity)
    in_list = np.arange(len(nodes)) - held_out.indptr[nodes]

    def model(random: Random, worse: float) -> Answers:
        found = random.random(len(nodes)) < 0.25 * (1 - 1.5 * worse * is_low[nodes])
        places = 1 + random.random((graph.nodes, k)).argsort(axis=1)[nodes, in_list]
        pairs = ItemPairs(nodes, wanted)
        return Answers(Rankings(k, pairs.where(found), places[found], np.ones(graph.nodes, bool), pairs, item_degree))

    return replace(graph, task="ranking"), model


def payouts(paid: float) -> Setting:
    def setting(graph: Graph, community: Array, random: Random) -> tuple[Graph, Model]:
        is_low = _is_low(graph)

        def model(random: Random, worse: float) -> Answers:
            amounts = random.lognormal(0, 1, graph.nodes) * (1 + 2 * worse * is_low)
            return Answers(None, {"payout": amounts * (random.random(graph.nodes) < paid * (1 + 3 * worse * is_low))})

        return graph, model

    return setting


@dataclass(frozen=True)
class Case:
    setting: Setting
    planted: float = 0.3
    graph: Communities | str = Communities(1, 3000)  # noqa: RUF009  (it is frozen)
    """Or a dataset's name."""
    population: str = "this-graph"

    def draw(self, random: Random) -> tuple[Graph, Model]:
        if isinstance(self.graph, str):
            graph = evenhop.load(self.graph)
            split = np.where(random.permutation(graph.nodes) < _REAL_NODES, TEST, TRAIN)
            graph, community = replace(graph, split=split), np.zeros(graph.nodes, int)
        else:
            graph, community = self.graph.draw(random)
        graph = replace(graph, labels=Categories(np.full(graph.nodes, -1), ()))
        return self.setting(with_group(graph, random.random(graph.nodes) < 0.1), community, random)


CASES = {
    "Number, t(3) errors": Case(numbers(1, "t")),
    "Number, lognormal errors": Case(numbers(1, "lognormal")),
    "Number, t(3) errors, 400 nodes": Case(numbers(1, "t"), 1.5, Communities(1, 400)),
    "Number, t(3) errors, partly shared in 40 communities": Case(
        numbers(1, "t", regional=0.5), 0.5, Communities(40, 3000), "other-graphs"
    ),
    "Lognormal number, t(3) errors in proportion to it": Case(numbers(0.7, "t", skewed=True), 0.5),
    "Number, rare blunders": Case(rare_blunders, 0.08),
    "Crocodile's number, t(3) errors": Case(numbers(0, "t"), 0.6, "crocodile"),
    "Ranking": Case(rankings),
    "Ranking, on MovieLens's graph": Case(rankings, graph="movielens"),
    "Lognormal column": Case(payouts(1)),
    "Lognormal column, 0 for 95%": Case(payouts(0.05)),
    "Sets of 8 labels": Case(label_sets),
    "BlogCatalog's sets of 39 labels": Case(label_sets, graph="blogcatalog"),
}
Truth = dict[tuple[str | None, str], Array]
"""By an axis, or None for all nodes, and a measure: the mean of each group."""


def _means(task: HeldModel, is_audited: Array, tail: Array) -> Truth:
    of_nodes = task.summers(is_audited)
    divided = [(None, np.zeros(len(tail), int), 1, of_nodes), ("degree", tail, 2, of_nodes)]
    if (items := task.items(is_audited)) is not None:
        axis, division = by_item_degree(items, 1)
        divided.append((axis.name, division.key.codes, len(axis.groups), items.summers))
    means: Truth = {}
    for name, group, groups, summers in divided:
        for each in (summer.scored for summer in summers):
            weights = np.ones(len(each.rows)) if each.weights is None else each.weights
            members = (group[each.rows] == np.arange(groups)[:, None]) * weights
            means[name, each.measure.name] = members @ each.values / np.maximum(members.sum(axis=1), 1)
    return means


def _truth(tasks: Iterator[HeldModel], is_audited: Array, tail: Array) -> Truth:
    draws = [_means(task, is_audited, tail) for task in tasks]
    return {key: np.mean([each[key] for each in draws], axis=0) for key in draws[0]}


def _holds(interval: Estimate | Change, true: float) -> tuple[bool, float]:
    return bool(interval.low - ROUNDING <= true <= interval.high + ROUNDING), interval.high - interval.low


Outcomes = Iterator[tuple[str, str, bool, float | None]]
"""Each is a column of the table, a figure within it, whether it happened, and the width of any interval."""


def _coverage(audit: AuditFigures, truth: Truth) -> Outcomes:
    for (axis, name), true in truth.items():
        # The labels' recalls count as one figure.
        figure = f"{axis}.{name.partition(':')[0]}"
        means = [audit.overall[name]] if axis is None else [each.measures[name] for each in audit.axes[axis].groups]
        yield from (("means", figure, *_holds(mean, each)) for mean, each in zip(means, true, strict=True) if mean)
        if axis is not None and (gap := audit.axes[axis].gaps[name]):
            yield "gaps", figure, *_holds(gap, np.ptp(true))


def _coverage_of_changes(changes: Mapping[str, Change | None], before: Truth, after: Truth) -> Outcomes:
    for axis, name in before:
        old, new = (truth[axis, name][0] if axis is None else np.ptp(truth[axis, name]) for truth in (before, after))
        if change := changes[name if axis is None else f"{axis}.{name}"]:
            yield "changes", f"{axis}.{name.partition(':')[0]}", *_holds(change, new - old)


def simulate(case: Case, audits: int, random: Random, draws: int = _DRAWS_FOR_THE_TRUTH) -> dict[str, float]:
    """Each round audits a blind model and one with a planted gap. Every second round also compares the two.

    A column of coverage also has the median width of its first figure's intervals, under `COLUMN width`.
    """
    widths: dict[str, dict[str, list[float]]] = {}
    seen: dict[str, dict[str, list[bool]]] = {}
    for seed in range(audits):
        settings, sizes = AuditSettings(seed=seed, population=case.population), (0, case.planted)
        if seed % AUDITS_OF_A_GRAPH == 0:
            graph, model = case.draw(random)
            held = hold(graph, settings)
            grouped = Grouped(select(held.model(model(random, 0)), held.split))
            tail = grouped.axes["degree"].key.codes
            truths = [
                _truth((held.model(model(random, size)) for _ in range(draws)), grouped.is_audited, tail)
                for size in sizes
            ]
        answers = [model(random, size) for size in sizes]
        blind, planted = (run_audit(graph, each, settings, grouped.probes) for each in answers)
        outcomes = [
            ("alarm", "", bool(blind.findings), None),
            ("found", "", any(each.axis.startswith("degree") for each in planted.findings), None),
            ("clear", "", planted.status == "clear", None),
            *_coverage(blind, truths[0]),
            *_coverage(planted, truths[1]),
        ]
        if seed % 2 == 0:
            comparison = compare(graph, answers[0], answers[1], settings, grouped.probes)
            outcomes += _coverage_of_changes(comparison.differences, *truths)
        for column, figure, outcome, width in outcomes:
            if width is not None:
                widths.setdefault(column, {}).setdefault(figure, []).append(width)
            seen.setdefault(column, {}).setdefault(figure, []).append(outcome)
    shares = {column: min(float(np.mean(each)) for each in figures.values()) for column, figures in seen.items()}
    return shares | {f"{column} width": float(np.median(next(iter(each.values())))) for column, each in widths.items()}


def _cell(shares: Mapping[str, float], column: str) -> str:
    width = shares.get(f"{column} width")
    return f"{shares[column]:.1%}" + ("" if width is None else f" ({width:#.2g})")


def rows(names: list[str], audits: int) -> Iterator[list[str]]:
    for place, (name, case) in enumerate(CASES.items()):
        if not names or any(word in name for word in names):
            shares = simulate(case, audits, np.random.default_rng(place))
            yield [name, f"{case.planted:g}", *(_cell(shares, column) for column in _COLUMNS)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("settings", nargs="*", help="words of the settings to run")
    parser.add_argument("--audits", type=int, default=500)
    arguments = parser.parse_args()
    print_table(["Setting", "Planted", *_COLUMNS.values()], rows(arguments.settings, arguments.audits))
