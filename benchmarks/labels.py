"""Audits whose labels follow the model, against the truth that all the labels give.

python benchmarks/labels.py [generated] [real] [unknown] [random] [fair] [compared] [--audits 500] [--first-seed 0]
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import real_models
from sklearn.metrics import roc_auc_score
from timing import print_table

from evenhop.api.options import gates_of
from evenhop.audits.audit import audit
from evenhop.audits.audit_gates import with_limits
from evenhop.audits.compare import compare
from evenhop.graph import Array, Categories, Graph, Predictions
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditFigures
from evenhop.records.comparison import Change
from evenhop.records.groups import Estimate
from evenhop.reduce import groups_on_axes, weighing_among

sys.path.append(str(Path(__file__).parents[1] / "tests" / "helpers"))
from review_queue import Queue

Rows = Iterator[list[object]]
SETTINGS, AUDITS_OF_A_GRAPH, REAL = AuditSettings(), 10, ("credit", "tolokers-fair", "twitch-de")
GATES = gates_of({"fail_above": "degree.recall=0.05", "fail_below": "recall=0.5"})


@dataclass(frozen=True, eq=False)
class Case:
    """A graph with every label, and a model of its class 1."""

    graph: Graph
    model: Predictions

    @classmethod
    def of(cls, graph: Graph, score: Array, threshold: float = 0.5) -> "Case":
        decided = Categories((score >= threshold).astype(np.int32), graph.classes)
        return cls(graph, Predictions(decided, np.column_stack([1 - score, score])))

    @property
    def is_flagged(self) -> Array:
        return self.model.predicted.codes == 1

    @property
    def score(self) -> Array:
        return self.model.scores[:, 1]

    def labelled(self, chances: Array, seed: int, has_weights: bool = False) -> Graph:
        return Queue(self.graph, self.score).labelled(chances, [seed, 1], has_weights)

    def recalls(self) -> dict[str, Array]:
        """Overall, and in each group of each axis that is known when the decision is made."""
        groups = groups_on_axes(self.graph, np.ones(self.graph.nodes, bool), SETTINGS)
        codes = {name: each.codes for name, each in groups.items() if name != "homophily"}
        is_positive = self.graph.labels.codes == 1
        return {
            name: np.array([self.is_flagged[is_positive & (each == code)].mean() for code in range(each.max() + 1)])
            for name, each in {"overall": 0 * codes["degree"], **codes}.items()
        }


def of_the_unflagged(share: float) -> Callable[[Case], Array]:
    return lambda case: np.where(case.is_flagged, 1, share)


DESIGNS: dict[str, Callable[[Case], Array]] = {
    **{f"{100 * share:g}% of the unflagged": of_the_unflagged(share) for share in (0.005, 0.02, 0.2)},
    "0.01 + 0.9 × score": lambda case: 0.01 + 0.9 * case.score,
    "0.002 + 0.9 × score²": lambda case: 0.002 + 0.9 * case.score**2,
    "By score with few neighbours, else 10%": lambda case: np.where(_has_few(case), 0.01 + 0.9 * case.score, 0.1),
    "1% with few neighbours, else 5%": lambda case: np.where(
        case.is_flagged, 0.7, np.where(_has_few(case), 0.01, 0.05)
    ),
}
UNKNOWABLE: dict[str, Callable[[Case], Array]] = {
    "Only the flagged": of_the_unflagged(0),
    "The flagged, and complaints": lambda case: np.where(case.is_flagged, 1, 0.3 * case.graph.labels.codes),
}


def _has_few(case: Case) -> Array:
    return case.graph.degree() <= np.quantile(case.graph.degree(), 0.25)


@cache
def generated_case(seed: int, recalls: tuple[float, float] = (0.5, 0.8)) -> Case:
    queue = Queue.draw(seed, 60_000, recalls=recalls)
    return Case.of(replace(queue.graph, sensitive=()), queue.score)


@cache
def real_case(name: str, _: int = 0) -> Case:
    """Trees flag as many nodes as there are positives. The least linked are then marked down, to a gap of 0.3."""
    graph = real_models.graph_of(name)
    rarer = int(graph.labels.sizes().argmin())
    score, is_positive = real_models.scores_of(name, graph, "trees")[:, rarer], graph.labels.codes == rarer
    threshold = np.sort(score)[-is_positive.sum()]
    graph = replace(graph, labels=Categories(is_positive.astype(np.int32), ("0", "1")), sensitive=graph.sensitive[:1])
    is_low = groups_on_axes(graph, np.ones(graph.nodes, bool), SETTINGS)["degree"].codes == 0
    cases = (Case.of(graph, np.where(is_low, score * factor, score), threshold) for factor in np.arange(1, 0, -0.01))
    return next(case for case in cases if np.ptp(case.recalls()["degree"]) >= 0.3)


SOURCES: dict[str, Callable[[int], Case]] = {"Generated": lambda seed: generated_case(seed // AUDITS_OF_A_GRAPH)}
SOURCES |= {name: lambda _, name=name: real_case(name) for name in REAL}


def _holds(figure: Estimate | Change | None, true: float) -> float:
    return np.nan if figure is None else float(figure.low - 1e-9 <= true <= figure.high + 1e-9)


def _percent(values: object) -> str:
    values = np.array(values, float)
    return "–" if np.isnan(values).all() else f"{np.nanmean(values):.1%}"


def _audited(case: Case, graph: Graph) -> AuditFigures:
    return with_limits(audit(graph, case.model, SETTINGS), GATES)


def _designs(audits: list[AuditFigures]) -> str:
    return ", ".join(f"{times} {name}" for name, times in Counter(a.labelling.design for a in audits).most_common())


def _coverage(source: str, design: str, seeds: range, has_weights: bool = False) -> list[object]:
    audits, held, widths, truth = [], [], [], cache(lambda case: (case.recalls(), _auc(case)))
    for seed in seeds:
        case = SOURCES[source](seed)
        audits.append(found := _audited(case, case.labelled(DESIGNS[design](case), seed, has_weights)))
        recalls, auc = truth(case)
        gaps = {name: _holds(found.axes[name].gaps["recall"], np.ptp(recalls[name])) for name in [*recalls][1:]}
        low_group = found.axes["degree"].groups[0].measures["recall"]
        held.append(
            [
                _holds(found.overall["recall"], recalls["overall"][0]),
                _holds(low_group, recalls["degree"][0]),
                gaps.pop("degree"),
                np.mean(known) if (known := [each for each in gaps.values() if not np.isnan(each)]) else np.nan,
                _holds(found.overall["auc"], auc),
            ]
        )
        widths += [each.high - each.low] if (each := found.overall["recall"]) else []
    return [
        source,
        design + ", weights given" * has_weights,
        _designs(audits),
        *map(_percent, np.transpose(held)),
        f"{100 * np.median(widths):.0f}" if widths else "–",
        _percent([each.status == "gaps" for each in audits]),
        _percent(["clear" in (each.status, each.axes["degree"].status) for each in audits]),
        _percent([each.gates[0].passed for each in audits]),
    ]


def _auc(case: Case) -> float:
    return roc_auc_score(case.graph.labels.codes, case.score)


def generated(seeds: range) -> Rows:
    yield from (_coverage("Generated", design, seeds) for design in DESIGNS)
    yield from (_coverage("Generated", design, seeds, True) for design in ("2% of the unflagged", "0.01 + 0.9 × score"))


def real(seeds: range) -> Rows:
    yield from (_coverage(name, design, seeds) for name in REAL[:2] for design in [*DESIGNS][:4])


def unknown(seeds: range) -> Rows:
    for source in ("Generated", "tolokers-fair"):
        for design, chances in UNKNOWABLE.items():
            cases = ((SOURCES[source](seed), seed) for seed in seeds)
            audits = [_audited(case, case.labelled(chances(case), seed)) for case, seed in cases]
            groups = [[group for axis in each.axes.values() for group in axis.every_group] for each in audits]
            stated = sum(any(group.measures["recall"] for group in each) for each in groups)
            stated += sum(each.overall["recall"] is not None for each in audits)
            yield [source, design, _designs(audits), stated, sum(gate.passed for each in audits for gate in each.gates)]


def random(seeds: range) -> Rows:
    def design(source: str, share: float, seed: int) -> str:
        case = SOURCES[source](seed)
        graph = case.labelled(np.full(case.graph.nodes, share), seed)
        return weighing_among(graph, case.model, np.ones(graph.nodes, bool), SETTINGS).design

    for source in SOURCES:
        yield [source, *(_percent([design(source, share, seed) == "random" for seed in seeds]) for share in _SHARES)]


_SHARES = (0.002, 0.02, 0.2, 0.9)


def fair(seeds: range) -> Rows:
    """The model ignores the groups."""
    for design in [*DESIGNS][1:4:2] + [*DESIGNS][5:]:
        audits = []
        for seed in seeds:
            queue = Queue.draw(seed, 30_000, recalls=(0.7, 0.7))
            case = Case.of(queue.graph, queue.score)
            audits.append(_audited(case, case.labelled(DESIGNS[design](case), seed)))
        yield [design, _percent([bool(each.findings) for each in audits]), _percent([bool(a.slices) for a in audits])]


def compared(seeds: range) -> Rows:
    """The new model is the old one with noise, and has lost part of its recall among nodes with few neighbours."""
    for name, share, follows_both in (("old", 0.02, False), ("old", 0.2, False), ("old or new", 0.02, True)):
        held = []
        for seed in seeds:
            old = SOURCES["Generated"](seed)
            noise = np.random.default_rng([seed, 2]).normal(-0.7 * _has_few(old), 0.5)
            new = Case.of(old.graph, 1 / (1 + np.exp(-noise) * (1 / old.score - 1)))
            chances = np.where(old.is_flagged | (new.is_flagged & follows_both), 1, share)
            found = compare(old.labelled(chances, seed), old.model, new.model, SETTINGS)
            was, now = old.recalls(), new.recalls()
            held.append(
                [
                    _holds(found.differences["recall"], now["overall"][0] - was["overall"][0]),
                    _holds(found.axes["degree"].groups[0].measures["recall"], now["degree"][0] - was["degree"][0]),
                    _holds(found.differences["degree.recall"], np.ptp(now["degree"]) - np.ptp(was["degree"])),
                    found.differences["recall"] is not None,
                ]
            )
        yield [f"Flagged by the {name} model, and {share:.0%} of the rest", *map(_percent, np.transpose(held))]


_OF_COVERAGE = ["Graph", "Labelled", "Designs", "Recall", "Low group's", "Gap by degree", "Other gaps", "AUC"]
_OF_COVERAGE += ["Width of recall, points", "`gaps`", "`clear`", "Passes at 0.05"]
TABLES: dict[str, tuple[list[str], Callable[[range], Rows]]] = {
    "generated": (_OF_COVERAGE, generated),
    "real": (_OF_COVERAGE, real),
    "unknown": (["Graph", "Labelled", "Designs", "Recalls stated", "Gates passed"], unknown),
    "random": (["Graph", *(f"{100 * share:g}% labelled" for share in _SHARES)], random),
    "fair": (["Labelled", "Any finding", "Any slice"], fair),
    "compared": (["Labelled", "Change in recall", "Low group's", "In the gap by degree", "Stated"], compared),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(TABLES))
    parser.add_argument("--audits", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    for part in arguments.parts:
        header, rows = TABLES[part]
        print_table(header, rows(range(arguments.first_seed, arguments.first_seed + arguments.audits)))
        print()
