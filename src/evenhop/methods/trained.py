"""A trained network with all that it needs to predict."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch

from evenhop.fixes.rule import Rule
from evenhop.fixes.stage import labels_as_inputs, usable_labels
from evenhop.graph import VAL, Categories, Graph, Predictions
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.graph.encoding import Encoding, row_normalised
from evenhop.methods.base import Method
from evenhop.methods.ensemble import Ensemble
from evenhop.methods.groups import TrainingGroups
from evenhop.methods.inputs import Inputs, make_inputs
from evenhop.methods.lifted import NOT_LIFTED, Lifted
from evenhop.methods.loop import choose_device, seeded
from evenhop.nn.sparse import as_features
from evenhop.support.errors import InputError, TrainingError
from evenhop.support.options import TrainingOptions
from evenhop.support.spelling import with_flags

_TOO_FEW_LABELS = (
    f"{NOT_LIFTED} This graph has under half as many labelled neighbours as the one that the model was trained on, so "
    "it is less accurate here than in its audit. Give the labels that are known."
)


def node_fingerprint(graph: Graph) -> str:
    """Identifies the nodes, in order, and their edges."""
    digest = hashlib.sha256("\0".join(map(str, graph.ids)).encode())
    for part in (graph.adjacency.indptr, graph.adjacency.indices):
        digest.update(part.astype("<i8").tobytes())
    return digest.hexdigest()


@dataclass(frozen=True, eq=False, kw_only=True)
class Trained:
    name: str
    network: Method
    classes: tuple[str, ...]
    encoding: Encoding
    group: TrainingGroups | None
    seed: int
    fingerprint: str | None
    """Set where the method has weights for each node."""
    selected_epoch: int = 0
    rule: Rule | None = None
    """Evens out the network's own scores. Where the lift is applied, its rule is used instead."""
    lifted: Lifted | None = None
    edges: EdgeChoice | None = None
    notes: tuple[str, ...] = ()

    def with_notes(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *map(with_flags, notes)))

    @property
    def wants_a_lift(self) -> bool:
        lifts_itself = isinstance(self.network, Ensemble) and self.network.ends_in_a_lift
        return lifts_itself or self.network.settings.repair == "lift"

    @property
    def skipped_fixes(self) -> list[str]:
        """Those that the settings ask for, and that it does not have."""
        skipped = ["lift"] if self.wants_a_lift and self.lifted is None else []
        if self.network.settings.repair not in ("none", "lift") and self.rule is None:
            skipped.append("even-out")
        return skipped

    def for_lift(self, graph: Graph) -> Graph:
        hides = isinstance(self.network, Ensemble) and not self.network.settings.validation_as_input
        return replace(graph, validation_as_input=False) if hides else graph

    def inputs(self, graph: Graph, device: torch.device) -> tuple[Inputs, list[str]]:
        """The graph as the network takes it, and notes on how its features were encoded."""
        matrix, notes = self.encoding.apply(graph)
        if self.network.settings.row_normalize:
            matrix = row_normalised(matrix)
        group = self.group.codes(graph) if self.group and self.group.is_in(graph) else np.full(graph.nodes, -1)
        relabelled = replace(graph, labels=graph.labels.recoded(self.classes))
        return make_inputs(relabelled, as_features(matrix, device), group, device), notes

    def predict(self, graph: Graph, device: str = TrainingOptions.device.default) -> Predictions:
        graph.require_edges("Prediction")
        if self.fingerprint is not None and self.fingerprint != node_fingerprint(graph):
            raise InputError(
                f"This {self.name} model has weights for each of the {self.network.task.nodes:,} nodes it was "
                "trained on. It needs the same nodes, in the same order, with the same edges. Train it again."
            )
        where = choose_device(device)
        self.network.to(where)
        data, notes = self.inputs(graph, where)
        return self._repaired(graph, replace(self.unrepaired(graph, data), notes=tuple(notes)), data)

    def _repaired(self, graph: Graph, predictions: Predictions, data: Inputs) -> Predictions:
        rule = self.rule
        if self.lifted is not None:
            if (
                labelled := self.lifted.with_labels(self.for_lift(graph), node_fingerprint(graph), self.seed)
            ) is not None:
                predictions = self.lifted.apply(labelled, predictions, self.second_opinion(labelled, data))
                rule = self.lifted.rule
            else:
                predictions = replace(predictions, notes=(*predictions.notes, _TOO_FEW_LABELS))
        return predictions if rule is None else rule.apply(graph, predictions)

    def unrepaired(self, graph: Graph, data: Inputs) -> Predictions:
        return self._scored_by(self.network, graph, data)

    def second_opinion(self, graph: Graph, data: Inputs) -> Predictions | None:
        """It may read the labels that a lift may. Without a split, they all count as training labels."""
        if not isinstance(self.network, Ensemble):
            return None
        labels = labels_as_inputs(self.for_lift(graph), usable_labels(graph, self.classes))
        y = data.y.new_tensor(labels)
        train, val = (
            y.new_tensor(np.flatnonzero((labels >= 0) & ((graph.split == VAL) == side))) for side in (False, True)
        )
        return self._scored_by(self.network.second_opinion, graph, replace(data, y=y, train=train, val=val))

    def _scored_by(self, logits_of: Callable[[Inputs], torch.Tensor], graph: Graph, data: Inputs) -> Predictions:
        self.network.eval()
        with torch.no_grad(), seeded(self.seed, data.structure.device):
            logits = logits_of(data)
        if logits.shape != (graph.nodes, len(self.classes)):
            raise TrainingError(f"{self.name} gave logits of shape {tuple(logits.shape)}, not (nodes, classes).")
        if not logits.isfinite().all():
            raise TrainingError(f"{self.name} gave scores that are not finite. Lower the learning rate.")
        scores = logits.detach().double().softmax(1).cpu().numpy()
        return Predictions(Categories(scores.argmax(1).astype(np.int32), self.classes), scores, graph.split)
