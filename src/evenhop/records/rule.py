"""The names by which a model's record and the JSON reference still find a rule's records, which are in `fixes`."""

import pkgutil
from typing import Any

from msgspec import UNSET

from evenhop.records.record import Record

_HOMES = {
    "AxisRecord": "groups:RuleAxis",
    "CalibrationRecord": "calibration:Calibration",
    "GroupRecord": "even_out.fix:GroupAdjustment",
    "RuleFit": "even_out.fix:EvenOutFit",
    "RuleWithSummary": "even_out.fix:EvenOut",
    "RemedyRecord": "rule:Rule",
    "CalibrateRecord": "calibrate:Calibrate",
    "GroupCalibration": "calibrate:GroupCalibration",
    "LiftRecord": "lift.fix:Lift",
    **{
        name: f"lift.records:{name}"
        for name in ("LiftFit", "Blend", "Guard", "Learnt", "Scaling", "Expert", "Linear", "Tree")
    },
}


class RuleRecord(Record, frozen=True):
    """A rule of any format, which is checked when it is opened."""

    classes: tuple[str, ...]
    kind: Any = UNSET
    format: Any = UNSET
    version: Any = UNSET
    reads: Any = UNSET
    scores: Any = UNSET
    positive: Any = UNSET
    threshold: Any = UNSET
    top_k: Any = UNSET
    costs: Any = UNSET
    scored_class: Any = UNSET
    axes: Any = UNSET
    group_nodes: Any = UNSET
    steps: Any = UNSET
    edges: Any = UNSET
    gap: Any = UNSET
    groups: Any = UNSET
    weights: Any = UNSET
    calibration: Any = UNSET
    fitted: Any = UNSET


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(name)
    return pkgutil.resolve_name(f"evenhop.fixes.{_HOMES[name]}")
