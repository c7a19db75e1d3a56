"""How much each source counts, by how many neighbours a node has and how much their labels agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhop.fixes.lift.experts import Sources
from evenhop.fixes.lift.records import GATES, Blend, Source
from evenhop.fixes.logistic import centred, fit_logits, rounded
from evenhop.graph import Array

# The ridges pull towards the model unchanged. A source that sees all the evidence is freer than a partial one.
_RIDGES: dict[Source, float] = {"model": 2, "reference": 2, "together": 2, "own_features": 60, "neighbours_labels": 60}
_OF_THE_GRAPH = ("neighbours_labels", "together")
_GATE_RIDGE, _BIAS_RIDGE, _TWO_CLASS_BIAS_RIDGE = 300, 100, 2


@dataclass(frozen=True, eq=False)
class BlendInputs:
    """What a blend reads of some nodes."""

    sources: Sources
    gates: Array
    """Log degree and agreement, as [gate, node]."""

    def __getitem__(self, places: Array) -> "BlendInputs":
        return BlendInputs({name: each[:, places] for name, each in self.sources.items()}, self.gates[:, places])

    def only(self, *names: Source) -> "BlendInputs":
        return BlendInputs({name: self.sources[name] for name in names}, self.gates)

    def without_the_graph(self) -> "BlendInputs":
        """With nothing left in the sources and gates that read the neighbours, so that a blend gives them no weight."""
        sources = {name: each * (name not in _OF_THE_GRAPH) for name, each in self.sources.items()}
        return BlendInputs(sources, np.zeros_like(self.gates))


def apply_blend(blend: Blend, inputs: BlendInputs) -> Array:
    """The blended logits, [class, node]."""
    return centred(blend_terms(blend, inputs).sum(axis=0))


def blend_terms(blend: Blend, inputs: BlendInputs) -> Array:
    """[each source and last the biases, class, node]: what they add to the logits."""
    gates = _standardised(inputs.gates, np.array(blend.gate_centres), np.array(blend.gate_spreads))
    by_node = np.array([*(blend.weights[name] for name in inputs.sources), *blend.biases]) @ gates
    sources = np.array(list(inputs.sources.values()))
    return np.concatenate([by_node[: len(sources), None] * sources, by_node[None, len(sources) :]])


def fit_blend(inputs: BlendInputs, labels: Array, weights: Array) -> Blend:
    """A logistic regression on the sources' logits, in which each weight and bias is linear in the gates."""
    names = list(inputs.sources)
    sources = np.array(list(inputs.sources.values()), float)  # [source, class, node]
    classes = sources.shape[1]
    centres = rounded(inputs.gates.mean(axis=1))
    spreads = rounded(inputs.gates.std(axis=1).clip(min=0.01))
    gates = _standardised(inputs.gates, np.array(centres), np.array(spreads))

    def backward(errors: Array) -> Array:
        return np.asarray(np.vstack([np.einsum("scn,cn->sn", sources, errors), errors]) @ gates.T)

    # A row for each source and then for each class, and a column for each gate.
    prior = np.zeros((len(names) + classes, len(GATES)))
    prior[names.index("model"), 0] = 1
    ridges = np.full(prior.shape, float(_BIAS_RIDGE))
    ridges[: len(names)] = [[_RIDGES[name], _GATE_RIDGE, _GATE_RIDGE] for name in names]
    if classes == 2:
        ridges[len(names) :, 0] = _TWO_CLASS_BIAS_RIDGE
    found = rounded(
        fit_logits(lambda each: _logits(each, sources, gates), backward, labels, prior, ridges, nodes=weights)
    )
    return Blend(
        dict(zip(names, found[: len(names)], strict=True)), found[len(names) :], tuple(centres), tuple(spreads)
    )


def blend_out_of_fold(
    inputs: BlendInputs, labels: Array, weights: Array, folds: Sequence[tuple[Array, Array]]
) -> Array:
    """[class, node]: logits from blends that did not see the node. A fold is two masks: to fit on, and to score."""
    logits = np.full(inputs.sources["model"].shape, np.nan)
    for seen, held in folds:
        logits[:, held] = apply_blend(fit_blend(inputs[seen], labels[seen], weights[seen]), inputs[held])
    return logits


def _standardised(gates: Array, centres: Array, spreads: Array) -> Array:
    """[gate, node], with a first gate that is always 1. A node far outside the fitted range counts as at its edge."""
    within = np.minimum(np.maximum((gates - centres[:, None]) / spreads[:, None], -4), 4)
    return np.concatenate([np.ones((1, gates.shape[1])), within])


def _logits(parameters: Array, sources: Array, gates: Array) -> Array:
    """[class, node], from `parameters[each source and then each class, gate]` and `sources[source, class, node]`."""
    by_node = parameters @ gates
    return centred(np.einsum("sn,scn->cn", by_node[: len(sources)], sources) + by_node[len(sources) :])
