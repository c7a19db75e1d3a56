"""Why a gap exists, in plain words. A cause is evidence, and never proof."""

from evenhop.measures.measure import ACCURACY
from evenhop.records.findings import BlindModel, CauseEvidence, FindingFigures, Obstacle, Part
from evenhop.report.wording.phrases import axis_title, in_points, joined, percent, points

PART_TITLES: dict[Part, str] = {
    "miscalibrated": "skewed scores",
    "base_rate": "base rates",
    "weak_signal": "weaker signal",
}
_OBSTACLES: dict[Obstacle, str] = {
    "no_scores": "It cannot be told without the model's scores.",
    "few_labels": "It cannot be told with so few labels.",
    "decisions_not_by_score": "It cannot be told, because the decisions do not follow from the scores alone.",
    "within_homophily": "It cannot be told among nodes that were chosen by their own labels, as homophily's are.",
}
_NEIGHBOURS = (
    "A model that listens to neighbours is misled where they are unlike the node, or unlike those it learned from."
)
_NOTABLE_GAIN = 0.03


def why(finding: FindingFigures) -> str | None:
    if finding.cause is None:
        return None
    evidence = finding.evidence
    sentences = [_cause(finding, evidence)]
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


def _cause(finding: FindingFigures, evidence: CauseEvidence) -> str:
    if finding.cause == "confounded":
        other = axis_title(finding.explained_by or "")
        return (
            f"It seems to come from {other}: between nodes that are alike in {other}, the gap is "
            f"{points(evidence.left or 0)}. It still falls on this group."
        )
    if finding.cause == "misleading_neighbours":
        return _NEIGHBOURS if evidence.blind_model is None else f"{_NEIGHBOURS} {_blind(evidence.blind_model)}"
    if not finding.parts:
        return _OBSTACLES[evidence.obstacle or "few_labels"]
    shares = joined([f"{PART_TITLES[part]} {in_points(value)}" for part, value in finding.parts.items()])
    contrast = finding.contrast
    if contrast.measure == ACCURACY.name:
        skewed, rarer = "its scores are skewed for these nodes", "these nodes have a harder mix of classes"
    else:
        skewed = f"its scores for {contrast.name!r} are too low for these nodes, beside the others"
        rarer = f"{contrast.name!r} is rarer among these nodes, so fewer score high enough"
    opening = {
        "miscalibrated": f"Mostly, {skewed}.",
        "base_rate": f"Mostly, the scores are right, and {rarer}.",
        "weak_signal": "Mostly, the model tells the classes apart less well among these nodes.",
    }.get(str(finding.cause), "No single cause stands out.")
    return f"{opening} In points of the gap: {shares}."


def _blind(blind: BlindModel) -> str:
    figures = f"{percent(blind.blind)} of the time, against this model's {percent(blind.model)}"
    if blind.blind - blind.model >= _NOTABLE_GAIN:
        return f"A simple model that sees only their own features does better on them: it is right {figures}."
    return f"A simple model that sees only their own features does little or no better on them: it is right {figures}."
