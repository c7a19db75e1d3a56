"""The options of training one model, or a grid of them."""

from typing import Any

from evenhop.support.options.kinds import assignments, choice, switch, unchecked, whole
from evenhop.support.options.option import Option, OptionGroup

BUDGETS = ("quick", "standard", "full")


class TrainingOptions(OptionGroup):
    method: Option[Any] = unchecked(
        "even (ours), constant, mlp, gcn, gat, sage, gnn, deep-gcn, deep-sage, trees, lift-alone, link, linkx, "
        "gpr-gnn, degfair, dsgcn, residual2vec, tail-gnn, graphpatcher, fairwalk, cfc, fairgnn, fairadj, fairvgnn, "
        "fairsin, nifty, or module:Class.",
        default="even",
        in_python="Or a registered name, or a subclass of `evenhop.methods.Method`.",
    )
    backbone: Option[str | None] = unchecked(
        "gcn, gat, sage, deep-gcn, deep-sage or module:Class, where the method takes one."
    )
    group: Option[str | None] = unchecked(
        "What a fair method evens out: degree or an attribute. By default the first sensitive one, or degree."
    )
    settings: Option[Any] = assignments(
        "The method's own, such as epochs=200 width=64.", in_python='Or a mapping: `{"epochs": 200}`.', flag="--set"
    )
    batch_size: Option[int | None] = unchecked(
        "Train on sampled neighbourhoods of this many nodes, for a graph that does not fit.", int
    )
    device: Option[str] = unchecked("Where to train or predict: cpu, cuda or cuda:N.", default="cpu")


class PredictOptions(OptionGroup):
    model: Option[Any] = unchecked("The folder that `train` wrote.", in_python="Or a `Model`.", is_positional=True)
    method: Option[Any] = unchecked("module:Class, if a saved model was trained with your own method.")
    backbone: Option[str | None] = unchecked("module:Class, if it was trained with your own backbone.")


class StudyOptions(OptionGroup):
    source: Option[Any] = unchecked(
        "official, contest, degree-fairness, homophily-shift, or a study's TOML file.",
        in_python="Or a mapping with such a file's keys.",
        is_positional=True,
    )
    budget: Option[str] = choice(
        "How much of a built-in study to run. quick takes minutes, standard can take hours on two cores, and full is "
        "the whole grid.",
        BUDGETS,
        default="standard",
    )
    list: Option[bool] = switch("Check the study and list its runs, without training.", in_python="See `list_runs`.")
    finished_only: Option[bool] = switch("Train nothing, and make the tables of the runs that are done.")
    figures: Option[Any] = unchecked("A folder for each chart as SVG and PDF.")


class StressOptions(OptionGroup):
    method: Option[Any] = unchecked(
        "One method or several. Each is what `train` takes, or module:function for a function of (graph, seed). That "
        "gets the graph without its test labels, and returns a class or a row of scores for each node.",
        list[str],
        default="gcn",
        in_python="Or the function itself.",
    )
    gammas: Option[Any] = unchecked("The strengths of the shift.", list[float], default=(0, 1, 2, 3), flag="--gamma")
    betas: Option[Any] = unchecked(
        "The goals to rewire to, each as two shapes.", list[tuple[float, float]], ((3, 10), (10, 3)), flag="--beta"
    )
    no_rewiring: Option[bool] = switch("Use the graph only as it is.", in_python="So does an empty `betas`.")
    seeds: Option[int] = whole("How many times each method is trained.", 1, 10_000, default=3)


class RunnerOptions(OptionGroup):
    workers: Option[int | None] = whole("How many local processes train. By default, one for each core.", 1, 1024)
    ray: Option[str | None] = unchecked(
        "The address of a Ray cluster, or `local` to start one. It needs the `[cluster]` extra."
    )
