"""The names that key the objects of a JSON document: axes, rates, gaps and so on. A word in capitals is the user's."""

from dataclasses import dataclass

from evenhop.measures.axes import ITEM_DEGREE, STRENGTH, TENURE
from evenhop.measures.gaps import ALL_GAPS, GapKind
from evenhop.measures.gaps import GAPS as GAPS_OF_ANY_CLASSIFIER
from evenhop.measures.measure import BALANCED_ACCURACY, COVERAGE, MEASURES
from evenhop.measures.period_sums import EXTREME_SCORES, SCORE, SHARE
from evenhop.measures.tasks import TASKS


@dataclass(frozen=True)
class NameList:
    heading: str
    noun: str
    """What a key's type calls one of them."""
    summary: str
    meanings: dict[str, str]


AXES = NameList(
    "Names of axes",
    "axis name",
    "An axis is one way of dividing the nodes into groups. A word in capitals stands for a name in your data.",
    {
        "degree": "The nodes with the fewest neighbours and those with the most, or the groups that `--cuts` makes.",
        "degree_quantiles": "All the nodes, in up to five groups of about equal size by degree.",
        "homophily": "The bins of [local homophily](degree-and-homophily.md).",
        "attribute:NAME": "The groups of a sensitive attribute.",
        "degree:TYPE": "As `degree`, by the [edges of one type](edges.md) alone.",
        "homophily:TYPE": "As `homophily`, by the edges of one type alone.",
        STRENGTH: "The nodes whose edges' weights add up to the least, and to the most.",
        TENURE: "Groups by how long ago a node got its first edge.",
        ITEM_DEGREE: "In a ranking, the items and not the nodes, in up to five groups by degree.",
    },
)

RATES = NameList(
    "Names of rates",
    "rate name",
    "These are the measures of a classifier. Those that speak of positive nodes are there only with two classes.",
    {
        **{name: measure.meaning for name, measure in MEASURES.items()},
        BALANCED_ACCURACY: "The mean of the classes' recalls. It is in `overall`, and in a comparison's groups.",
        COVERAGE: "The share of the nodes that are due a prediction and have one. Any task has it, only in `overall`.",
    },
)

WATCHED = NameList(
    "Names that only a monitor has",
    "monitor's name",
    "A monitor watches these beside the rates and the means. It has `coverage` for each group too.",
    {
        SHARE: "A group's share of the period's nodes.",
        SCORE: "The mean rank of the scores among the baseline's, from 0 to 1. With many classes, of the top one.",
        EXTREME_SCORES: "The share of the scores that are in the baseline's lowest or highest tenth.",
        "recall:CLASS": "With 3 to 12 classes, the recall of each.",
        "selection_rate:CLASS": "With 3 to 12 classes, how often each is predicted.",
    },
)


def _gap_in_words(kind: GapKind) -> str:
    rate = kind.measure.title
    if kind.is_ratio:
        return f"The lowest group's {rate} divided by the highest's. It is 1 for equal groups, and needs two classes."
    difference = f"The highest group's {rate} minus the lowest's"
    if kind.over == "positive":
        return f"{difference}. It needs two classes, and speaks of the positive one."
    if not kind.measure.by_class:
        return f"{difference}."
    if kind.over == "mean":
        return f"{difference}, as a mean over the classes."
    return f"{difference}, in the class where that is largest."


GAPS = NameList(
    "Names of gaps",
    "gap name",
    "A gap says how unequal one [rate](#names-of-rates) is between the groups of an axis. Where it goes over the "
    "classes, each in turn is taken as the positive one. The `parity` gaps are differences in demographic parity, and "
    "the `opportunity` gaps in equal opportunity. The gap in a [mean](#names-of-means) has that mean's name.",
    {name: _gap_in_words(kind) for name, kind in ALL_GAPS.items()},
)

MEANS = NameList(
    "Names of means",
    "mean name",
    "These are the measures of the [other tasks](tasks.md). A word in capitals stands for a name in your data.",
    {
        **{name: meaning for kind in TASKS.values() for name, meaning in kind.meanings.items()},
        "NAME": "The mean of a column in `--measure`, or the value of one of your `metrics`.",
        "metric:NAME": "One of your `metrics`, if another measure has its name.",
    },
)

STUDY_FIGURES = NameList(
    "Names of figures in a study",
    "figure name",
    "A [study](studies.md) takes these on the test nodes. A word in capitals stands for a name in your study file.",
    {
        "accuracy": "The share of the nodes that are predicted rightly.",
        "low_degree_accuracy": "The accuracy in the lowest group of the axis `degree`.",
        "worst_bin_accuracy": "The accuracy in the worst bin of local homophily.",
        "auc": "The area under the ROC curve.",
        "macro_f1": "The mean of the classes' F1.",
        "average_precision": "Of the rarer of two classes, or else the mean over the classes.",
        "log_loss": "The mean of minus the natural logarithm of the true class's probability.",
        "accuracy_gap": "The [gap](#names-of-gaps) that an audit calls `accuracy`.",
        **{name: "The [gap](#names-of-gaps) of that name." for name in GAPS_OF_ANY_CLASSIFIER if name != "accuracy"},
        "GAP_above_chance": "One of those gaps, minus what a model that ignores the groups would show.",
        "NAME": "A measure of your own.",
    },
)

NAME_LISTS = (AXES, RATES, GAPS, MEANS, WATCHED, STUDY_FIGURES)
