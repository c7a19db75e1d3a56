"""Every option, declared once. Its keyword, flag, config key, reference entry and name in a message come from that.

An option is a field of an `OptionGroup` (`option.py`), made by one of the functions in `kinds.py`. `commands.py` says
which groups each command takes. `--help` reads this package, so it imports nothing heavy.
"""

from evenhop.support.options.auditing import (
    AuditOptions,
    ComparisonOptions,
    DecisionOptions,
    EngineOptions,
    GateOptions,
    GroupingOptions,
    ModelOptions,
    RepairOptions,
    SampleOptions,
    TaskOptions,
    VerdictOptions,
)
from evenhop.support.options.explaining import ExplainOptions
from evenhop.support.options.monitoring import MonitorOptions
from evenhop.support.options.output import OUTPUT_PATH, RunOptions
from evenhop.support.options.reading import ColumnOptions, EdgeOptions, GraphOptions, NodeOptions, TextOptions
from evenhop.support.options.shifting import RewiringOptions, SplitOptions, TheoremOptions
from evenhop.support.options.training import PredictOptions, RunnerOptions, StressOptions, StudyOptions, TrainingOptions

__all__ = [
    "OUTPUT_PATH", "AuditOptions", "ColumnOptions", "ComparisonOptions", "DecisionOptions", "EdgeOptions",
    "EngineOptions", "ExplainOptions", "GateOptions", "GraphOptions", "GroupingOptions", "ModelOptions",
    "MonitorOptions", "NodeOptions", "PredictOptions", "RepairOptions", "RewiringOptions", "RunOptions",
    "RunnerOptions", "SampleOptions", "SplitOptions", "StressOptions", "StudyOptions", "TaskOptions", "TextOptions",
    "TheoremOptions", "TrainingOptions", "VerdictOptions",
]  # fmt: skip
