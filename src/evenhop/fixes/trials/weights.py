"""What a miss and a false alarm count. Whoever flags from a true chance of t on holds them to cost 1 − t and t."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenhop.fixes.calibration import Calibration
from evenhop.fixes.operating_point import as_the_model_decides, class_weights
from evenhop.fixes.stage import RARE_SHARE
from evenhop.graph import TRAIN, Array, Graph, Predictions
from evenhop.graph.columns import position_of
from evenhop.stats.falls import log_odds_at_cut
from evenhop.stats.intervals import Z


class ErrorWeights(NamedTuple):
    """By the node's true class, in the audit's numbering."""

    by_class: Array
    if_higher: Array
    """As they would be one standard error away."""


def error_weights(
    graph: Graph, given: Predictions, sizes: Array, classes: Sequence[str], failed: Sequence[Array]
) -> ErrorWeights:
    """A threshold is taken at its word, unless the labels around it say that it stands for another.

    The `failed` groups' scores may be the very ones that are skewed, so the others alone may bear the threshold out.
    Without a threshold errors count alike, unless the model leans towards a rare class. `sizes[node]` say how
    many nodes each label stands for.
    """
    if len(classes) != 2 or len(given.classes) != 2:
        return ErrorWeights(np.ones(len(classes)), np.ones(len(classes)))
    labels = graph.labels.recoded(given.classes).codes
    rows = np.flatnonzero((given.predicted.codes >= 0) & (labels >= 0) & (sizes > 0) & (graph.split != TRAIN))
    sizes = sizes[rows]
    rarer = int(np.bincount(labels[rows], sizes, 2).argmin())
    margins, is_rarer = as_the_model_decides(given, None, rarer).decision_score[rows], labels[rows] == rarer

    log_odds, error = log_odds_at_cut(margins, is_rarer, sizes)
    as_stated = class_weights(given, Calibration.for_margins(None if given.are_probabilities else 1, 2), None)
    stated = float(np.log(as_stated[1 - rarer] / as_stated[rarer]))
    majorities = [~members[rows] for members in failed if np.average(members[rows], weights=sizes) < 0.5]
    cuts = [(log_odds, error), *(log_odds_at_cut(margins[each], is_rarer[each], sizes[each]) for each in majorities)]
    is_borne_out = min(cut - Z * off for cut, off in cuts) <= stated <= max(cut + Z * off for cut, off in cuts)
    leans = np.average(is_rarer, weights=sizes) < RARE_SHARE and log_odds < 0
    if is_borne_out or not (given.has_queue or leans):
        log_odds, error = stated, 0
    # They add up to 2, as equal ones do.
    signs = np.where(np.arange(2) == position_of(given.classes[rarer], classes), -1, 1)
    return ErrorWeights(1 + signs * np.tanh(log_odds / 2), 1 + signs * np.tanh((log_odds + error) / 2))
