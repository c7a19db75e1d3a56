"""What matters about a finding on homophily: would a model that ignores the graph do better on those nodes?"""

import numpy as np
from msgspec import structs

from evenhop.engines.audited import Audited
from evenhop.engines.blind_model import blind_predictions
from evenhop.graph import TRAIN, Graph, Predictions
from evenhop.measures.axes import Axis
from evenhop.results.findings import BlindModel, Evidence, FindingFigures
from evenhop.results.record import present

_MOST_NODES = 20_000


def with_blind_model(
    finding: FindingFigures, graph: Graph, audited: Audited, predictions: Predictions, axis: Axis
) -> FindingFigures:
    in_bin = axis.groups.codes == axis.groups.names.index(present(finding.contrast).lower.group)
    failed = np.flatnonzero(in_bin[audited.rows] & (audited.labels >= 0))
    failed = failed[:: len(failed) // _MOST_NODES + 1]
    labels = predictions.in_own_classes(graph.labels).recoded(audited.classes).codes
    may_train = ~in_bin if audited.split is None else audited.split == TRAIN
    blind = blind_predictions(graph, labels, np.flatnonzero(may_train & (labels >= 0)), audited.rows[failed])
    if blind is None or not len(failed):
        return finding
    model, own_features = (
        float((each == audited.labels[failed]).mean()) for each in (audited.predicted[failed], blind)
    )
    return structs.replace(finding, evidence=Evidence(blind_model=BlindModel(len(failed), model, own_features)))
