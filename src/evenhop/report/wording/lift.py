"""Where a lift's gain came from, and when to doubt it."""

from collections.abc import Iterator

from evenhop.fixes.lift.doubts import features_may_leak, gains_among_twins, main_source
from evenhop.records.lift import LiftRecord, Source
from evenhop.report.wording.phrases import percent, points
from evenhop.support.errors import listing

SOURCE_TITLES: dict[Source, str] = {
    "model": "recalibrating the model's own scores",
    "reference": "the second model",
    "own_features": "each node's own features",
    "neighbours_labels": "the labels one and two steps away",
    "together": "features, labels and place in the graph, taken together",
}
_MOST_FEATURES_NAMED = 12


def what_lift_did(lift: LiftRecord) -> str:
    fitted = lift.fitted
    if lift.blend is None and features_may_leak(fitted):
        return "Lift changes nothing, because the features seem to give away the label."
    if lift.blend is None:
        return (
            f"Lift changes nothing: on the {fitted.validation_nodes:,} nodes that it was checked on, no evidence "
            "beyond the model's own gave a sure gain. Collect better features or more labels for the failed group."
        )
    gained = f"In cross-validation on {fitted.validation_nodes:,} nodes, lift gained {points(fitted.gain)} of accuracy."
    return f"{gained} Most of that comes from {SOURCE_TITLES[main_source(fitted)]}." if fitted.gain > 0 else gained


def lift_warnings(lift: LiftRecord) -> Iterator[str]:
    fitted = lift.fitted
    if fitted.homophily_is_shifted and (lift.blend is None or lift.guard is None):
        yield (
            "The nodes to decide seem to differ in local homophily from the validation nodes, so the lift leaves out "
            "what the neighbours say. To use that, label a random sample of those nodes, and mark it `val`."
        )
    elif fitted.homophily_is_shifted:
        yield "This lift trusts the neighbours in spite of a shift in local homophily, and can do harm. Fit it again."
    if fitted.copies_of_the_label:
        yield (
            f"The lift leaves out {listing(fitted.copies_of_the_label)}: alone, that gives away the label, so it can "
            "hardly be known when a decision is made. If it is, give it to the model."
        )
    if features_may_leak(fitted):
        yield (
            "Each node's own features mend nearly all of the model's errors, so one may be a copy of the label, or be "
            "known only after the decision. Leave it out, and fit the lift again. If none is, give them to the model."
        )
    if lift.blend is None or fitted.gain <= 0:
        return
    if gains_among_twins(fitted):
        yield (
            f"{percent(min(fitted.gain_among_twins / fitted.gain, 1))} of the lift's gain is among twins: nodes with "
            "the very neighbours of a labelled node. If those are duplicates, new nodes will gain far less."
        )


def lift_notes(lift: LiftRecord) -> Iterator[str]:
    if lift.blend is None:
        return
    if features := lift.fitted.features:
        yield (
            f"Lift reads the columns {listing(features, _MOST_FEATURES_NAMED)}, and no --sensitive one. Each must be "
            "known when a decision is made; leave the others out with --drop."
        )
    if lift.guard is not None:
        yield "Lift reads the training and validation labels around each node, so apply it on a graph that has them."
