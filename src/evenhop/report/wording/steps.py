"""What to do about a finding, with commands that run as printed."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import UNSET

from evenhop.measures.axes import attribute_of, column_of
from evenhop.measures.measure import SELECTION_RATE
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import FindingFigures, Obstacle, Part, Step
from evenhop.report.wording.phrases import axis_title

_TO_BRING: dict[Obstacle, str] = {
    "no_scores": "Audit again with the model's scores, as a column `score_<class>` for each class, to learn why.",
    "few_labels": "Label more nodes of both groups, chosen at random, and audit again.",
    "decisions_not_by_score": "See the audit of the model's own decisions, before any rule changed them.",
    "within_homophily": "Treat it with the finding on local homophily, or on the attribute, and audit again.",
}
_AFTER_A_LIFT = Step("Collect better features for these nodes, or have a person review them.")
_NOTABLE_PART = 0.25


@dataclass(frozen=True)
class Invocation:
    """The arguments that read and group an audit's inputs, as `audit` and `repair` take them."""

    arguments: Sequence[str]

    def command(self, verb: str, *more: str) -> str:
        return shlex.join(["evenhop", verb, *self.arguments, *more])


def steps(
    audit: AuditFigures, finding: FindingFigures, invocation: Invocation | None = None, *, is_lifted: bool = False
) -> list[Step]:
    """What to do about a finding. The first step is the one to take.

    Without an invocation, or scores for a repair to use, no step has a command.
    """
    if finding.cause is None:
        return []
    if not audit.scope.has_scores:
        invocation = None
    if finding.cause == "confounded":
        other = finding.explained_by or ""
        root = next((each for each in audit.findings if _is_about(each, other)), None)
        first = Step(f"Treat the gap by {axis_title(other)}, and audit again.")
        return [first, *(steps(audit, root, invocation, is_lifted=is_lifted) if root else [])]
    if finding.cause == "misleading_neighbours":
        blend = _lift("Blend in the evidence that does not come from neighbours.", invocation)
        return [_AFTER_A_LIFT if is_lifted else blend]
    if not finding.parts:
        return [Step(_TO_BRING[finding.evidence.obstacle or "few_labels"])]
    parts = sorted(finding.parts.items(), key=lambda each: -each[1])
    notable = _NOTABLE_PART * finding.value
    chosen = [parts[0][0], *(part for part, value in parts[1:] if value >= notable)]
    return [step for part in chosen for step in _steps_for(part, finding, invocation, is_lifted=is_lifted)]


def _steps_for(part: Part, finding: FindingFigures, invocation: Invocation | None, *, is_lifted: bool) -> list[Step]:
    """The fix for one part of a gap."""
    axis = "degree_quantiles" if finding.axis == "degree" else attribute_of(finding.axis) or finding.axis
    if part == "miscalibrated":
        text = "Recalibrate the scores in each group."
        return [_step(text, invocation, "--fix", "calibrate", "--axis", axis, "--out", "calibrated")]
    if part == "base_rate":
        text = "Decide whether to even out the groups, at the price of more errors overall. Retraining will not help."
        gap = "parity" if finding.contrast.measure == SELECTION_RATE.name else "opportunity"
        return [_step(text, invocation, "--axis", axis, "--gap", gap, "--out", "evened-out")]
    if is_lifted:
        return [_AFTER_A_LIFT]
    return [
        _lift("Give the model the evidence that it left unused.", invocation),
        Step("If that gains little, collect better features for these nodes, or have a person review them."),
    ]


def _is_about(finding: FindingFigures, axis: str) -> bool:
    return column_of(finding.axis) == axis and finding.within is UNSET and finding.cause != "confounded"


def _lift(text: str, invocation: Invocation | None) -> Step:
    return _step(text, invocation, "--fix", "lift", "--out", "lifted")


def _step(text: str, invocation: Invocation | None, *flags: str) -> Step:
    return Step(text, UNSET if invocation is None else invocation.command("repair", *flags))
