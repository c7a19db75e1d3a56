"""Every command, in the order of `--help`."""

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
from evenhop.support.options.command import Command
from evenhop.support.options.explaining import ExplainOptions
from evenhop.support.options.monitoring import MonitorOptions
from evenhop.support.options.output import RunOptions
from evenhop.support.options.reading import READING
from evenhop.support.options.shifting import RewiringOptions, SplitOptions, TheoremOptions
from evenhop.support.options.training import PredictOptions, RunnerOptions, StressOptions, StudyOptions, TrainingOptions

_JUDGING = (RunOptions.seed, *READING, ModelOptions, DecisionOptions, GroupingOptions, EngineOptions)

DEMO = Command(
    name="demo",
    summary=(
        "Plant a bias in a generated graph, find it and its cause, and lift the failed groups. It needs no network."
    ),
    example="--out evenhop-demo",
    out="A folder for the graph, the model and the repair.",
    default_out="evenhop-demo",
)
INSPECT = Command(
    name="inspect",
    summary="Show a graph's structure and whom it puts at risk, before any model exists.",
    example="--nodes nodes.csv --edges edges.csv --sensitive region",
    takes=(RunOptions.seed, *READING, GroupingOptions, EngineOptions),
    out="A folder for inspection.json and report.html.",
)
AUDIT = Command(
    name="audit",
    summary="Find whom a model fails, and whether that is more than chance.",
    example="--nodes nodes.csv --edges edges.csv --predictions predictions.csv --out audit",
    takes=(
        GateOptions.fail_above, GateOptions.fail_below, GateOptions.gate_on, VerdictOptions, AuditOptions, *_JUDGING,
        TaskOptions,
    ),
    out="A folder for audit.json and report.html.",
)  # fmt: skip
SAMPLE = Command(
    name="sample",
    summary="Say which nodes to label next, so that few labels give a true recall and its gaps.",
    example="my-graph --predictions predictions.csv --budget 500 --out to-label.csv",
    takes=(SampleOptions, VerdictOptions.tolerance, *_JUDGING),
    out="A .csv file for the columns id and sample_weight.",
    requires=(SampleOptions.budget, RunOptions.out),
)
COMPARE = Command(
    name="compare",
    summary="Is the new model better than the old one, and for whom?",
    example="my-graph --predictions next-week.csv --against predictions.csv --out comparison",
    takes=(ComparisonOptions, GateOptions.fail_if_worse, GateOptions.gate_on, VerdictOptions, *_JUDGING, TaskOptions),
    out="A folder for comparison.json and report.html.",
)
MONITOR = Command(
    name="monitor",
    summary="Watch a model period after period: what has changed since its baseline, for whom, and since when.",
    example="my-graph --predictions monthly.csv --period-column month --baseline 6 --out monitor",
    takes=(
        MonitorOptions, GateOptions.gate_on, VerdictOptions.tolerance, *READING, ModelOptions.predictions,
        ModelOptions.model_name, DecisionOptions, GroupingOptions, EngineOptions, TaskOptions,
    ),
    out="A folder for monitor.json and report.html.",
    requires=(MonitorOptions.baseline,),
)  # fmt: skip
REPAIR = Command(
    name="repair",
    summary="Repair a model's decisions with a rule on its scores, without retraining.",
    example="my-graph --predictions predictions.csv --fix lift --out lifted",
    takes=(RepairOptions, *_JUDGING),
    out="A folder for rule.json, rule.sql, predictions.csv, audit.json and report.html.",
    requires=(RunOptions.out,),
)
EXPLAIN = Command(
    name="explain",
    summary="Say how one node was decided, and how the nodes like it fare.",
    example="my-graph --predictions predictions.csv --id u1",
    takes=(
        ExplainOptions, RepairOptions.reference, RunOptions.seed, *READING, ModelOptions, DecisionOptions,
        GroupingOptions,
    ),
    requires=(ExplainOptions.id,),
)  # fmt: skip
TRAIN = Command(
    name="train",
    summary="Train a method, save it, and audit it on the test nodes.",
    example="my-graph --method degfair --seed 1 --set epochs=100 --out run",
    takes=(
        TrainingOptions, DecisionOptions.positive, ModelOptions.model_name, ModelOptions.population, RunOptions.seed,
        RunOptions.progress, VerdictOptions, *READING, GroupingOptions,
    ),
    out="A folder for the model, predictions.csv, audit.json and report.html.",
    requires=(RunOptions.out,),
)  # fmt: skip
PREDICT = Command(
    name="predict",
    summary="Predict every node of a graph with a saved model.",
    example="run my-graph --out predicted.csv",
    takes=(PredictOptions, TrainingOptions.device, *READING),
    out="A CSV file for id, prediction and a score for each class.",
    requires=(PredictOptions.model, RunOptions.out),
)
EXPORT = Command(
    name="export",
    summary="Write a graph as nodes.csv, edges.csv and features.npz.",
    example="--nodes nodes.csv --edges edges.csv --sensitive region --out graph-folder",
    takes=READING,
    out="The graph folder to write.",
    requires=(RunOptions.out,),
)
SPLIT = Command(
    name="split",
    audience="research",
    summary="Split nodes so that the common kinds train and the rare kinds test.",
    example="my-graph --gamma 3 --out shifted.csv",
    takes=(SplitOptions, RunOptions.seed, *READING),
    out="A .csv file for the columns id and split. A page with the distributions goes beside it.",
    requires=(SplitOptions.gamma, RunOptions.out),
)
REWIRE = Command(
    name="rewire",
    audience="research",
    summary="Move edges until local homophily follows a goal distribution.",
    example="my-graph --beta 10 3 --out homophilous",
    takes=(RewiringOptions, RunOptions.seed, *READING),
    out="The graph folder to write, with rewiring.json and report.html.",
    requires=(RunOptions.out,),
)
THEOREM = Command(
    name="theorem",
    audience="research",
    summary="Plot a linear model's gap against a homophily shift: as printed, corrected and simulated.",
    example="--homophily 0.8 --degree 10 --out theorem",
    takes=(TheoremOptions, RunOptions.seed),
    out="A folder for theorem.json and report.html.",
)
STRESS = Command(
    name="stress",
    audience="research",
    summary="Show how methods degrade on your graph as the split shifts and the graph is rewired.",
    example="my-graph --method gcn even --sensitive region --out stress",
    takes=(
        StressOptions, TrainingOptions.backbone, TrainingOptions.group, TrainingOptions.settings,
        TrainingOptions.device, RunnerOptions, RunOptions.progress, *READING,
    ),
    out="A folder for the runs and the tables.",
    requires=(RunOptions.out,),
)  # fmt: skip
STUDY = Command(
    name="study",
    audience="research",
    summary="Run a grid of graphs, splits, methods and seeds. Run it again to do only what is missing.",
    example="degree-fairness --budget quick --out study",
    takes=(StudyOptions, TrainingOptions.device, RunnerOptions, RunOptions.progress),
    out="A folder for the runs and the tables. It is required, except for a list of the runs.",
    requires=(StudyOptions.source,),
)
DATASETS = Command(
    name="datasets",
    audience="research",
    summary="List the named datasets, with their sizes, licences, citations and caveats.",
    example="--json",
)

COMMANDS = {
    command.name: command
    for command in (
        DEMO, INSPECT, AUDIT, COMPARE, REPAIR, MONITOR, EXPLAIN, SAMPLE, TRAIN, PREDICT, EXPORT, SPLIT, REWIRE, THEOREM,
        STRESS, STUDY, DATASETS,
    )
}  # fmt: skip
LOAD = Command(name="load", takes=READING)
"""For the functions that only read a graph, which the command line lacks."""
SCORER = Command(name="scorer", takes=(*READING, RepairOptions.reference))
