"""How much each source counts, by how many neighbours a node has and how much their labels agree."""

from dataclasses import dataclass

import numpy as np

from evenhop.graph import Array
from evenhop.results.lift import GATES, Blend, Source
from evenhop.rules.lift.experts import Sources
from evenhop.rules.logistic import centred, fit_logits, stored

# The ridges pull towards the model unchanged. A source that sees all the evidence is freer than a partial one.
_RIDGES: dict[Source, float] = {"model": 2, "reference": 2, "together": 2, "own_features": 60, "neighbours_labels": 60}
_GATE_RIDGE, _BIAS_RIDGE, _TWO_CLASS_BIAS_RIDGE = 300, 100, 2


@dataclass(frozen=True, eq=False)
class Ingredients:
    """Of some nodes."""

    sources: Sources
    gates: Array
    """Log degree and agreement, as [gate, node]."""

    def __getitem__(self, places: Array) -> "Ingredients":
        return Ingredients({name: each[:, places] for name, each in self.sources.items()}, self.gates[:, places])

    def only(self, *names: Source) -> "Ingredients":
        return Ingredients({name: self.sources[name] for name in names}, self.gates)


def blended(blend: Blend, ingredients: Ingredients) -> Array:
    gates = _standardised(ingredients.gates, np.array(blend.gate_centres), np.array(blend.gate_spreads))
    parameters = np.array([*(blend.weights[name] for name in ingredients.sources), *blend.biases])
    return _logits(parameters, np.array(list(ingredients.sources.values())), gates)


def fit_blend(ingredients: Ingredients, labels: Array) -> Blend:
    names, sources = list(ingredients.sources), np.array(list(ingredients.sources.values()), float)
    centres, spreads = stored(ingredients.gates.mean(axis=1)), stored(ingredients.gates.std(axis=1).clip(min=0.01))
    gates, classes = _standardised(ingredients.gates, np.array(centres), np.array(spreads)), sources.shape[1]

    def backward(errors: Array) -> Array:
        return np.asarray(np.vstack([np.einsum("scn,cn->sn", sources, errors), errors]) @ gates.T)

    # A row for each source and then for each class, and a column for each gate.
    prior = np.zeros((len(names) + classes, len(GATES)))
    prior[names.index("model"), 0] = 1
    ridges = np.full(prior.shape, float(_BIAS_RIDGE))
    ridges[: len(names)] = [[_RIDGES[name], _GATE_RIDGE, _GATE_RIDGE] for name in names]
    if classes == 2:
        ridges[len(names) :, 0] = _TWO_CLASS_BIAS_RIDGE
    found = stored(fit_logits(lambda each: _logits(each, sources, gates), backward, labels, prior, ridges))
    return Blend(dict(zip(names, found, strict=False)), found[len(names) :], tuple(centres), tuple(spreads))


def blended_out_of_fold(ingredients: Ingredients, labels: Array, fold: Array) -> Array:
    logits = np.empty(ingredients.sources["model"].shape)
    for part in np.unique(fold):
        held = fold == part
        logits[:, held] = blended(fit_blend(ingredients[~held], labels[~held]), ingredients[held])
    return logits


def _standardised(gates: Array, centres: Array, spreads: Array) -> Array:
    """With the gate that is always 1. A node far outside the range that was fitted counts as at its edge."""
    return np.vstack([np.ones(gates.shape[1]), ((gates - centres[:, None]) / spreads[:, None]).clip(-4, 4)])


def _logits(parameters: Array, sources: Array, gates: Array) -> Array:
    by_node = parameters @ gates
    return centred(np.einsum("sn,scn->cn", by_node[: len(sources)], sources) + by_node[len(sources) :])
