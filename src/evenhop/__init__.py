"""Find whom a graph model fails, how sure that is, why, and what will help.

Start with `audit`, then `repair` and `compare`. `load` says what they take as a graph.
"""

import importlib
from typing import TYPE_CHECKING, Any

from evenhop.support.errors import InputError, TrainingError
from evenhop.support.version import __version__

if TYPE_CHECKING:
    from evenhop import methods as methods
    from evenhop import nn as nn
    from evenhop.api.audit_results import Audit, Comparison, load_audit
    from evenhop.api.auditing import audit
    from evenhop.api.comparing import compare
    from evenhop.api.demo import demo
    from evenhop.api.estimator import FairClassifier as FairClassifier
    from evenhop.api.explaining import explain
    from evenhop.api.graphs import export, list_datasets, load, to_pyg
    from evenhop.api.inspecting import inspect
    from evenhop.api.monitoring import Monitor, monitor
    from evenhop.api.prediction_table import PredictionTable
    from evenhop.api.repair_results import Repair
    from evenhop.api.repairing import repair
    from evenhop.api.results import Report
    from evenhop.api.sampling import Sample, sample
    from evenhop.api.serving import Decision, SavedRule, Scorer, load_rule
    from evenhop.api.shifting import Rewiring, ShiftedSplit, Split, rewire, split, theorem
    from evenhop.api.studies import Study, list_runs, load_study, stress, study
    from evenhop.api.training import Model, load_model, predict, train
    from evenhop.graph import Graph
    from evenhop.measures.measure import Measure

# Imported on first use, so that `evenhop --help` loads no numerical library and an audit needs no torch.
_HOMES = {
    "api.audit_results": ("Audit", "Comparison", "load_audit"),
    "api.auditing": ("audit",),
    "api.comparing": ("compare",),
    "api.demo": ("demo",),
    "api.estimator": ("FairClassifier",),  # Not in __all__, so that `import *` needs no scikit-learn.
    "api.explaining": ("explain",),
    "api.graphs": ("export", "list_datasets", "load", "to_pyg"),
    "api.inspecting": ("inspect",),
    "api.monitoring": ("Monitor", "monitor"),
    "api.prediction_table": ("PredictionTable",),
    "api.repair_results": ("Repair",),
    "api.repairing": ("repair",),
    "api.results": ("Report",),
    "api.sampling": ("Sample", "sample"),
    "api.serving": ("Decision", "SavedRule", "Scorer", "load_rule"),
    "api.shifting": ("Rewiring", "ShiftedSplit", "Split", "rewire", "split", "theorem"),
    "api.studies": ("Study", "list_runs", "load_study", "stress", "study"),
    "api.training": ("Model", "load_model", "predict", "train"),
    "graph": ("Graph",),
    "measures.measure": ("Measure",),
}

__all__ = [
    "Audit", "Comparison", "Decision", "Graph", "InputError", "Measure", "Model", "Monitor", "PredictionTable",
    "Repair", "Report", "Rewiring", "Sample", "SavedRule", "Scorer", "ShiftedSplit", "Split", "Study", "TrainingError",
    "__version__", "audit", "compare", "demo", "explain", "export", "inspect", "list_datasets", "list_runs", "load",
    "load_audit", "load_model", "load_rule", "load_study", "monitor", "predict", "repair", "rewire", "sample", "split",
    "stress", "study", "theorem", "to_pyg", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in ("nn", "methods"):
        return importlib.import_module(f"evenhop.{name}")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"evenhop.{home}"), name)
    raise AttributeError(f"module 'evenhop' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "methods", "nn"]
