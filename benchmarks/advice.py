"""Is the audit's advice true, and does its status tell models apart? Seeded simulations, and real graphs.

python benchmarks/advice.py [--audits 200] [best] [planted] [sizes] [real]
"""

import argparse
import shlex
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from posteriors import Blocks, Drawn
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import softmax
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from timing import print_table

import evenhop
from evenhop.cli import main
from evenhop.graph import NO_SPLIT, SPLIT_NAMES, TEST, TRAIN, VAL, Array, Graph
from evenhop.support.warning import InputWarning

Rows = Iterator[Sequence[object]]
RARE = Blocks(shares=(0.9, 0.1), tilt=0.7, signal=1.2)
BEST: dict[str, tuple[Blocks, dict[str, Any]]] = {
    "Two blocks, the likelier class": (Blocks(), {}),
    "Two blocks, threshold 0.2": (Blocks(), {"threshold": 0.2}),
    "Neighbours unlike, threshold 0.8": (Blocks(liking=0.4, tilt=-1), {"threshold": 0.8}),
    "A rare class, threshold 0.15": (RARE, {"threshold": 0.15}),
    "A rare class, a queue of 150": (RARE, {"top_k": 150}),
    "A rare class, scores cubed, threshold 0.3³": (RARE, {"threshold": 0.3**3}),
    "Four classes": (Blocks(shares=(0.4, 0.3, 0.2, 0.1), liking=4, tilt=1), {}),
    "Two blocks, no split": (Blocks(nodes=3000, parts=None), {"threshold": 0.5}),
}
WORTH = 0.05
REAL = {
    "twitch-de": "partner",
    "tolokers-fair": "english_tested",
    "credit": "Age",
    "bail": "WHITE",
    "minesweeper": None,
    "emnlp": None,
    "facebook-pages": None,
    "penn94-fair": "gender",
    "cora": None,
    "actor": None,
}
_MOST_COLUMNS = 32


def _share(count: int, of: int) -> str:
    return f"{count / of:.1%}" if of else "–"


def _statuses(statuses: Sequence[str]) -> str:
    return ", ".join(f"{count} {status}" for status, count in Counter(statuses).most_common())


def _is_told(finding: dict[str, Any]) -> bool:
    return bool(finding["avoidable"] and finding["avoidable"]["by"])


def best(audits: int, first_seed: int) -> Rows:
    for name, (blocks, deciding) in BEST.items():
        tried = told = 0
        for seed in range(first_seed, first_seed + audits):
            drawn = blocks.draw(np.random.default_rng([seed, 1]))
            scores = drawn.posterior[:, 1] ** (3 if "cubed" in name else 1) if deciding else drawn.posterior
            findings = evenhop.audit(drawn.graph, scores, **deciding).findings
            tried += any(finding["avoidable"] for finding in findings)
            told += any(map(_is_told, findings))
        yield name, audits, tried, _share(told, audits)


def _skewed(drawn: Drawn, members: Array, strength: float) -> Array:
    return drawn.prior + drawn.own + drawn.neighbours - 4 * strength * np.outer(members, [0, 1])


def _without_neighbours(drawn: Drawn, members: Array, strength: float) -> Array:
    return drawn.prior + drawn.own + drawn.neighbours * (1 - strength * members[:, None])


def _with_blurred_features(drawn: Drawn, members: Array, strength: float) -> Array:
    """The best model for a noisy copy of the members' features. The node table has the clean ones."""
    variance = (4 * strength * members[:, None]) ** 2
    noise = BY_ATTRIBUTE.signal * np.sqrt(variance) * np.random.default_rng(0).normal(size=drawn.own.shape)
    return drawn.prior + (drawn.own + noise) / (1 + variance) + drawn.neighbours


def _low_degree(drawn: Drawn) -> Array:
    degree = drawn.graph.degree()
    return degree <= np.quantile(degree[drawn.graph.split == TEST], 0.2)


BY_ATTRIBUTE = Blocks(nodes=9000, degree=8, signal=1.2, knows_test_labels=False, parts=(1 / 3, 1 / 3, 1 / 3))
BY_DEGREE, DENSE = replace(BY_ATTRIBUTE, nodes=12_000), replace(BY_ATTRIBUTE, degree=12, signal=0.8)
AT_A_HALF = {"threshold": 0.5}
PLANTED: dict[str, tuple[Blocks, Callable[..., Array], str, dict[str, Any]]] = {
    "A skew, by an attribute": (BY_ATTRIBUTE, _skewed, "attribute:group", {}),
    "A skew, by degree, threshold 0.5": (BY_DEGREE, _skewed, "degree", AT_A_HALF),
    "Unused neighbours, by an attribute, threshold 0.5": (DENSE, _without_neighbours, "attribute:group", AT_A_HALF),
    "Unused features, by degree": (BY_DEGREE, _with_blurred_features, "degree", {}),
}


def planted(audits: int, first_seed: int) -> Rows:
    """The fault is as strong as makes the group's expected errors 5 points more than the best model's."""
    for name, (blocks, fault, axis, deciding) in PLANTED.items():
        sizes, gains = [], []
        for seed in range(first_seed, first_seed + audits):
            drawn = blocks.draw(np.random.default_rng([seed, 2]))
            members = _low_degree(drawn) if axis == "degree" else drawn.is_member
            scores = softmax(fault(drawn, members, _strength(drawn, members, fault)), axis=1)
            findings = evenhop.audit(drawn.graph, scores, **deciding).findings
            sizes.append((members & (drawn.graph.split == TEST)).sum())
            gains += [
                each["avoidable"]["value"] for each in findings if each["axis"].startswith(axis) and _is_told(each)
            ][:1]
        yield name, f"{np.mean(sizes):,.0f}", _share(len(gains), audits), f"{100 * np.mean(gains):.1f}"


def _strength(drawn: Drawn, members: Array, fault: Callable[..., Array]) -> float:
    truth = drawn.posterior[members]

    def excess(strength: float) -> float:
        decided = fault(drawn, members, strength)[members].argmax(axis=1)
        return float((truth.max(axis=1) - truth[np.arange(len(truth)), decided]).mean()) - WORTH

    return float(brentq(excess, 0, 1.5, xtol=1e-3))


def sizes(audits: int, first_seed: int) -> Rows:
    """The model errs at a fixed rate in each group, whatever the label and the neighbours."""
    drawn = Blocks(nodes=200_000, parts=None).draw(np.random.default_rng(first_seed))
    graph, labels, degree = drawn.graph, drawn.graph.labels.codes, drawn.graph.degree()
    is_low, is_middle = degree <= np.quantile(degree, 0.2), degree == np.median(degree).round()
    cases = [
        ("2 points, by degree and by an attribute", 200_000, 0.02 * (is_low | drawn.is_member)),
        *(("15 points, by degree", nodes, 0.15 * is_low) for nodes in (200_000, 5000, 2000, 500)),
        *(("15 points, by an attribute", nodes, 0.15 * drawn.is_member) for nodes in (5000, 500)),
        ("15 points, in the middle degrees", 5000, 0.15 * (is_middle | (degree == degree[is_middle][0] + 1))),
        ("No gap", 5000, 0),
    ]
    for name, nodes, gap in cases:
        statuses = []
        for seed in range(first_seed, first_seed + audits):
            random = np.random.default_rng([seed, 3])
            predicted = labels ^ (random.random(graph.nodes) < 0.12 + gap)
            split = np.where(random.permutation(graph.nodes) < nodes, TEST, NO_SPLIT).astype(np.int8)
            statuses.append(evenhop.audit(replace(graph, split=split), predicted).status)
        yield name, f"{nodes:,}", _statuses(statuses)


def _columns(graph: Graph) -> Array:
    own = evenhop.to_pyg(graph).x.to_dense().numpy()
    if own.shape[1] > _MOST_COLUMNS:
        own = TruncatedSVD(_MOST_COLUMNS, random_state=0).fit_transform(sparse.csr_array(own))
    return StandardScaler().fit_transform(own)


def _weak(graph: Graph, own: Array, is_training: Array) -> Array:
    """A logistic regression on a node's own features."""
    return LogisticRegression(max_iter=300).fit(own[is_training], graph.labels.codes[is_training]).predict_proba(own)


def _strong(graph: Graph, own: Array, is_training: Array) -> Array:
    """Boosted trees that also see the degree, and the neighbours' mean features and training labels."""
    degree, labels = graph.degree()[:, None], graph.labels.codes
    known = graph.adjacency @ ((labels[:, None] == np.arange(len(graph.classes))) & is_training[:, None]).astype(float)
    shares = (known + 1 / len(graph.classes)) / (known.sum(axis=1, keepdims=True) + 1)
    columns = np.hstack([own, graph.adjacency @ own / np.maximum(degree, 1), degree, shares])
    model = HistGradientBoostingClassifier(max_depth=4, max_features=0.3, early_stopping=True, random_state=0)
    return model.fit(columns[is_training], labels[is_training]).predict_proba(columns)


def real(audits: int, first_seed: int) -> Rows:
    """A quarter of the nodes have no label in the files. Each printed command is run, and judged on those."""
    all_inside = []
    for name, attribute in REAL.items():
        graph = evenhop.load(name)
        own = _columns(graph)
        for model in (_weak, _strong):
            statuses, gains, inside = [], [], []
            for seed in range(first_seed, first_seed + -(-audits // (2 * len(REAL)))):
                parts = np.random.default_rng([seed, 4]).choice(
                    [TRAIN, VAL, TEST, NO_SPLIT], graph.nodes, p=[0.3, 0.15, 0.3, 0.25]
                )
                with tempfile.TemporaryDirectory() as folder, chdir(folder):
                    _write(graph, own, attribute, parts, model(graph, own, parts == TRAIN))
                    audit = evenhop.audit(
                        nodes="nodes.csv",
                        edges="edges.csv",
                        predictions="model.csv",
                        **_options(graph, attribute, parts),
                    )
                    statuses.append(audit.status)
                    for gain, holds in _on_unseen(audit.to_dict(), graph, np.flatnonzero(parts == NO_SPLIT)):
                        gains.append(gain)
                        inside.append(holds)
            all_inside += inside
            mean = f"{100 * np.mean(gains):.1f}" if gains else "–"
            yield (
                name,
                model.__name__.strip("_"),
                _statuses(statuses),
                len(inside),
                mean,
                _share(sum(inside), len(inside)),
            )
    yield "All", "", "", len(all_inside), "", _share(sum(all_inside), len(all_inside))


def _write(graph: Graph, own: Array, attribute: str | None, parts: Array, scores: Array) -> None:
    nodes = pd.DataFrame(own.round(4)).add_prefix("x").rename_axis("id")
    nodes["label"] = pd.Series(graph.labels.codes, dtype="Int64").mask(parts == NO_SPLIT)
    nodes["split"] = np.append(SPLIT_NAMES, "")[parts]
    if attribute:
        nodes[attribute] = _values(graph, attribute)
    nodes.to_csv("nodes.csv")
    pd.DataFrame(np.column_stack(graph.edge_list()), columns=["source", "target"]).to_csv("edges.csv", index=False)
    pd.DataFrame(scores).add_prefix("score_").rename_axis("id").to_csv("model.csv")


def _values(graph: Graph, attribute: str) -> Array:
    column = graph.attributes[attribute]
    codes = np.unique(column, return_inverse=True)[1] if isinstance(column, np.ndarray) else column.codes
    return np.char.add("v", codes.astype(str))


def _options(graph: Graph, attribute: str | None, parts: Array) -> dict[str, Any]:
    """Of two classes the rarer is positive, and flagged from its own share on."""
    options: dict[str, Any] = {"sensitive": attribute}
    if len(graph.classes) == 2:
        shares = np.bincount(graph.labels.codes[parts == TRAIN]) / (parts == TRAIN).sum()
        options |= {"positive": str(shares.argmin()), "threshold": round(float(shares.min()), 2)}
    return options


def _on_unseen(audit: dict[str, Any], graph: Graph, unseen: Array) -> Iterator[tuple[float, bool]]:
    """For each root finding's best fix: its gain on the unseen nodes, and whether the stated interval allows that."""
    scores, labels = pd.read_csv("model.csv", index_col="id").to_numpy(), graph.labels.codes
    before = scores.argmax(axis=1)
    if (threshold := audit["settings"]["threshold"]) is not None:
        positive = int(audit["positive"])
        before = np.where(scores[:, positive] >= threshold, positive, 1 - positive)
    for finding in audit["findings"]:
        if finding["folded_under"] is not None or not _is_told(finding):
            continue
        words = shlex.split(finding["next"][0]["command"])[1:]
        if not (table := Path(words[-1], "predictions.csv")).exists():
            with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                assert main(words) == 0
        after = pd.read_csv(table, index_col="id")["prediction"].sort_index().to_numpy()
        is_member = _members(audit, graph, finding["axis"], finding["contrast"]["lower"]["group"], unseen)
        if "within" in finding:
            is_member &= _members(audit, graph, finding["within"], finding["group"], unseen)
        if len(rows := unseen[is_member[unseen]]) < 2:
            continue
        weights = np.array([audit["trials"]["weights"][str(label)] for label in labels[rows]])
        each = (before != labels)[rows].astype(float) - (after != labels)[rows]
        gain = np.average(each, weights=weights)
        noise = 1.96 * np.linalg.norm(weights * (each - gain)) / weights.sum()
        stated = finding["avoidable"]
        yield gain, abs(gain - stated["value"]) <= np.hypot(stated["value"] - stated["low"], noise)


def _members(audit: dict[str, Any], graph: Graph, axis: str, group: str, unseen: Array) -> Array:
    if axis.startswith("attribute:"):
        return _values(graph, axis.removeprefix("attribute:")) == group
    names = [each["name"] for each in audit["axes"][axis]["groups"]]
    if axis == "homophily":
        # As for an audited node, only the neighbours that have a label in the files count.
        labels = graph.labels.codes
        is_known = ~np.isin(np.arange(graph.nodes), unseen)
        around = graph.adjacency @ ((labels[:, None] == np.arange(len(graph.classes))) & is_known[:, None]).astype(int)
        same, known = around[np.arange(graph.nodes), labels], around.sum(axis=1)
        return (known > 0) & (np.minimum(5 * same // np.maximum(known, 1), 4) == names.index(group))
    cuts = audit["axes"][axis]["cuts"]
    place = names.index(group) if axis == "degree_quantiles" or not names.index(group) else len(cuts)
    return np.searchsorted(cuts, graph.degree()) == place


TABLES: dict[str, tuple[list[str], Callable[[int, int], Rows]]] = {
    "best": (["The best possible model", "Audits", "With a trial", "Told of a gain"], best),
    "planted": (["Planted", "Audited in the group", "Told of a gain", "Its mean size"], planted),
    "sizes": (["Gap", "Audited nodes", "Statuses"], sizes),
    "real": (["Graph", "Model", "Statuses", "Commands", "Mean gain on unseen nodes", "Inside the interval"], real),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(TABLES))
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", InputWarning)
    for part in arguments.parts:
        header, rows = TABLES[part]
        print_table(header, rows(arguments.audits, arguments.first_seed))
        print()
