"""What matters about a finding on homophily: would a model that ignores the graph do better on those nodes?"""

import numpy as np
from msgspec import structs

from evenhop.graph import TRAIN, Graph, Predictions
from evenhop.measures.axes import Axis
from evenhop.records.findings import BlindModel, CauseEvidence, FindingFigures
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.memory.blind_model import blind_predictions

_MOST_NODES = 20_000


def with_blind_model(
    finding: FindingFigures, graph: Graph, audited: Audited, predictions: Predictions, axis: Axis
) -> FindingFigures:
    """The finding with both models' accuracy in its lower bin, if a model of the features alone can be fitted."""
    in_bin = axis.groups.codes == axis.groups.names.index(finding.contrast.lower.group)
    failed = np.flatnonzero(in_bin[audited.rows] & (audited.labels >= 0))
    failed = failed[:: len(failed) // _MOST_NODES + 1]
    labels = predictions.in_own_classes(graph.labels).recoded(audited.classes).codes
    may_train = ~in_bin if audited.split is None else audited.split == TRAIN
    blind = blind_predictions(graph, labels, np.flatnonzero(may_train & (labels >= 0)), audited.rows[failed])
    if blind is None or not len(failed):
        return finding
    truth = audited.labels[failed]
    accuracies = BlindModel(
        nodes=len(failed),
        model=float((audited.predicted[failed] == truth).mean()),
        blind=float((blind == truth).mean()),
    )
    return structs.replace(finding, evidence=CauseEvidence(blind_model=accuracies))
