"""Why a gap exists, in plain words. A cause is evidence, and never proof."""

from evenhop.measures.measure import ACCURACY
from evenhop.records.findings import CauseEvidence, FindingFigures, Obstacle, Part
from evenhop.report.wording.phrases import axis_title, in_points, joined, points
from evenhop.support.options import EngineOptions

PART_TITLES: dict[Part, str] = {
    "miscalibrated": "skewed scores",
    "base_rate": "base rates",
    "weak_signal": "weaker signal",
}
_OBSTACLES: dict[Obstacle, str] = {
    "no_scores": "The cause cannot be told without the model's scores.",
    "few_labels": "The cause cannot be told with so few labels.",
    "decisions_not_by_score": "The cause cannot be told, because the decisions do not follow from the scores alone.",
    "within_homophily": "The cause cannot be told among nodes that were chosen by their labels, as homophily's are.",
    "no_features": "The cause cannot be told without the nodes' own features.",
    "needs_memory": f"The cause was not sought: that needs the nodes' features, and {EngineOptions.engine('memory')}.",
    "not_by_neighbours": (
        "The cause is not known. The scores were not found to follow a node's neighbours, beyond its own label and "
        "features. A model that never sees the links has this gap too, if these nodes are harder to tell apart."
    ),
}


def why(finding: FindingFigures, positive: str | None = None) -> str | None:
    """With the `positive` class, a finding on the other class's recall is explained as one of false alarms."""
    if finding.cause is None:
        return None
    evidence = finding.evidence
    sentences = [_cause(finding, evidence, positive)]
    if evidence.tied_with:
        sentences.append(f"These data cannot separate it from {_titles(evidence.tied_with)}: each explains the other.")
    if evidence.shared_with:
        sentences.append(f"Over a third of the gap goes with {_titles(evidence.shared_with)}.")
    if evidence.apart_from:
        sentences.append(
            f"The two groups hardly overlap in {_titles(evidence.apart_from)}, which may be the real cause."
        )
    return " ".join(sentences)


def _titles(axes: tuple[str, ...]) -> str:
    return joined([axis_title(axis) for axis in axes], "or")


def _cause(finding: FindingFigures, evidence: CauseEvidence, positive: str | None) -> str:
    if finding.cause == "confounded":
        other = axis_title(finding.explained_by or "")
        return (
            f"The gap still falls on this group, but it seems to come from {other}: between nodes that are alike in "
            f"{other}, it is {points(evidence.left or 0)}."
        )
    if finding.cause == "misleading_neighbours":
        return (
            "The model's scores follow a node's neighbours, beyond its own label and the features given here (a "
            f"correlation of {evidence.follows_neighbours or 0:.2f}, from 0 to 1). It reads the links, or something "
            "that mirrors them, so neighbours that are unlike the node, or unlike those it learned from, can mislead."
        )
    if not finding.parts:
        return _OBSTACLES[evidence.obstacle or "few_labels"]
    shares = joined([f"{PART_TITLES[part]} {in_points(value)}" for part, value in finding.parts.items()])
    contrast = finding.contrast
    if contrast.measure == ACCURACY.name:
        skewed, rarer = "its scores are skewed for these nodes", "these nodes have a harder mix of classes"
    elif contrast.is_of_false_alarms(positive):
        skewed = f"its scores for {positive!r} are too high for these nodes, which raises false alarms"
        rarer = f"{positive!r} is commoner among these nodes, so the rest score higher too, which raises false alarms"
    else:
        skewed = f"its scores for {contrast.name!r} are too low for these nodes, beside the others"
        rarer = f"{contrast.name!r} is rarer among these nodes, so fewer score high enough"
    opening = {
        "miscalibrated": f"Mostly, {skewed}.",
        "base_rate": f"Mostly, {rarer}.",
        "weak_signal": "Mostly, the model tells the classes apart less well among these nodes.",
    }.get(str(finding.cause), "No single cause stands out.")
    return f"{opening} In points of the gap: {shares}."
