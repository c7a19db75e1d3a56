"""What to do about a finding, with commands that run as printed. A fix is offered only if it helped in its trial."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec import UNSET

from evenhop.fixes.fitting import may_read_the_future
from evenhop.measures.axes import attribute_of, is_structural
from evenhop.records.audit import AuditFigures
from evenhop.records.findings import FindingFigures, Step
from evenhop.records.trials import Trial
from evenhop.report.wording.trials import nothing_helped, offer, untried
from evenhop.support.options import RepairOptions, RunOptions

_FOLDERS = {"calibrate": "calibrated", "lift": "lifted", "even-out": "evened-out"}
_NEW_EVIDENCE = (
    "What would be new evidence: features that tell these nodes' classes apart, more labels around them, or review by "
    "a person."
)


@dataclass(frozen=True)
class Invocation:
    """The arguments that read and group an audit's inputs, as `audit` and `repair` take them."""

    arguments: Sequence[str]

    def command(self, verb: str, *more: str) -> str:
        return shlex.join(["evenhop", verb, *self.arguments, *more])


def steps(audit: AuditFigures, finding: FindingFigures, invocation: Invocation | None = None) -> list[Step]:
    """The first is the one to take. Without an invocation, none has a command."""
    helpful = sorted(
        (each for each in finding.trials if each.helps), key=lambda each: (bool(each.aim), -each.group.value)
    )
    offers = [Step(offer(each), UNSET if invocation is None else _command(each, invocation), each) for each in helpful]
    if finding.avoidable is None:
        return [Step(untried(audit, finding)), *offers]
    if audit.trials.unused_times is not UNSET:
        offers.append(Step(f"No lift was tried. {may_read_the_future(audit.trials.unused_times)}"))
    if finding.avoidable.by is None:
        return [Step(f"{nothing_helped(finding)} {_NEW_EVIDENCE}"), *offers]
    return offers


def _command(trial: Trial, invocation: Invocation) -> str:
    flags, folder = RepairOptions.fix.words(trial.fix), _FOLDERS[trial.fix]
    if names := [_as_typed(axis) for axis in trial.axes]:
        flags += RepairOptions.axis.words(names)
        folder = "-".join([folder, "by", *re.findall(r"[^\W_]+", " ".join(names).removesuffix("_quantiles"))])
    if trial.aim is not None:
        flags += RepairOptions.gap.words(trial.aim)
    if trial.guard is not None:
        flags += RepairOptions.guard.words(trial.guard)
        folder += "-further"
    return invocation.command("repair", *flags, *RunOptions.out.words(folder))


def _as_typed(axis: str) -> str:
    """A column needs its prefix only where it is called as an axis of structure is."""
    column = attribute_of(axis)
    return axis if column is None or is_structural(column.casefold()) else column
