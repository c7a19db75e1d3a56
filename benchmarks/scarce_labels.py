"""Verdicts and gates with few labels, or a rare class."""

import numpy as np
from simulated import GROUP, audited, blind_predictions, edgeless, failed_tests

from evenhop.api.options import gates_of
from evenhop.audits.audit_gates import with_limits
from evenhop.graph import Array, Graph

_LIMITS = [f"group.{gap}=0.05" for gap in ("opportunity_max", "opportunity_mean", "recall")]
_GATES = [
    gates_of({"fail_above": _LIMITS, "gate_on": "value"}),
    gates_of({"fail_above": "group.recall=0.1", "gate_on": "value"}),
    gates_of({"fail_above": _LIMITS, "gate_on": "interval"}),
]


def _graph(labels: Array, group: Array, random: np.random.Generator, classes: int = 2) -> Graph:
    homophily = np.where(labels < 0, np.nan, random.beta(3, 2, len(labels)))
    return edgeless(labels, classes, random.geometric(0.15, len(labels)), homophily, group)


def decisions_found(labelled: int, audits: int, random: np.random.Generator, *, by_class_mix: bool) -> float:
    """Of 6,000 nodes, one group is flagged 30% of the time and the other 50%: through bias, or through its classes."""
    found, group = 0, np.arange(6000) % 2
    for seed in range(audits):
        labels = (random.random(6000) < (0.2 + group / 3.5 if by_class_mix else 0.2)).astype(int)
        flagged = np.where(labels, 0.86, 0.16) if by_class_mix else np.where(labels, 0.7, 0.2) + 0.2 * group
        known = np.where(random.permutation(6000) < labelled, labels, -1)
        found += GROUP in dict(failed_tests(_graph(known, group, random), random.random(6000) < flagged, seed))
    return found / audits


def rare_class(nodes: int, positives: float, gap: float, audits: int, random: np.random.Generator) -> list[float]:
    """Recall is 85% in one group and `gap` less in the other. How often it is clear, and each kind of gate passes."""
    clear, passed = [], [[] for _ in _GATES]
    for seed in range(audits):
        group, labels = random.integers(2, size=nodes), (random.random(nodes) < positives).astype(int)
        predicted = random.random(nodes) < np.where(labels, 0.85 - gap * group, 0.01)
        audit = audited(_graph(labels, group, random), predicted, seed)
        clear.append("clear" in (audit.status, audit.axes[GROUP].status))
        for gates, outcomes in zip(_GATES, passed, strict=True):
            outcomes.append([gate.passed for gate in with_limits(audit, gates).gates])
    return [float(np.mean(clear)), *(float(np.mean(each, axis=0).max()) for each in passed)]


def fair_is_clear(nodes: int, positives: float, labelled: float, audits: int, random: np.random.Generator) -> float:
    """The model is right 85% of the time for everyone. The positive class is half as common again in one group."""
    clear = 0
    for seed in range(audits):
        group = random.integers(2, size=nodes)
        labels = (random.random(nodes) < positives * (0.8 + 0.4 * group)).astype(int)
        known = np.where(random.random(nodes) < labelled, labels, -1)
        audit = audited(_graph(known, group, random), blind_predictions(labels, 2, 0.85, random), seed)
        clear += audit.status == "clear"
    return clear / audits
