"""How far a figure would have moved since the baseline if only the mix of its nodes had (Kitagawa, 1955)."""

from evenhop.graph import Array
from evenhop.graph.arrays import quotient
from evenhop.measures.period_totals import Strata


def mix_effect(strata: Strata, cases: Array, baseline: int) -> tuple[Array, Array]:
    """[period, group]: the effect, and its variance as a multiple of the variance of the baseline's figure.

    The mix is that of all the nodes. If only the positives move, to where the model misses them, that is a decay.
    Each stratum counts one more case, like its group's. One that the baseline lacks thus makes the effect unsure.
    """
    nodes, mass, total = (each[:baseline].sum(axis=0) for each in strata)
    whole = mass.sum(axis=1, keepdims=True)
    with_one_more = mass + (one_case := quotient(whole, cases[:baseline].sum(axis=0)[:, None]))
    excess = quotient(total - mass * quotient(total.sum(axis=1, keepdims=True), whole), with_one_more)
    of_a_node = quotient(with_one_more, nodes + one_case * quotient(nodes.sum(axis=1, keepdims=True), whole))
    before, now = (quotient(own := each * of_a_node, own.sum(axis=-1, keepdims=True)) for each in (nodes, strata.nodes))
    moved = (now - before) * now.any(axis=2, keepdims=True)
    return (moved * excess).sum(axis=2), (moved**2 * quotient(whole, with_one_more)).sum(axis=2)
