"""The options of watching a model over periods."""

from typing import Any, Literal, get_args

from evenhop.support.options.kinds import choice, number, text, texts, unchecked, whole
from evenhop.support.options.option import Option, OptionGroup

MAX_PERIODS = 1000
Every = Literal["day", "week", "month", "quarter"]


class MonitorOptions(OptionGroup):
    period_column: Option[str | None] = text(
        "When each node was scored, in the node table or the predictions: a date, a whole number, or a name such as "
        "2024-01. With timed edges, a node is seen as of that time."
    )
    every: Option[Every | None] = choice(
        "How long a period is, where the column holds dates. By default, each different date is one.", get_args(Every)
    )
    baseline: Option[int] = whole(
        "How many periods, from the first, the others are compared with. Six is a good number.", 1, MAX_PERIODS - 1
    )
    maturity: Option[float | None] = number(
        "How long after its node a label still counts, in days, or in the period column's own numbers. By default, as "
        "long as nine in ten of the baseline's took. With 0 and no label times, all labels are taken as final.",
        0,
        1e15,
    )
    audits: Option[Any] = unchecked(
        "A stored audit for each period, oldest first, in place of a graph and predictions.", list[str]
    )
    fail_if_worse: Option[tuple[str, ...]] = texts(
        "Gates that fail if a change of over a fraction stands in the latest judged period: recall=0.05 for all the "
        "nodes together, degree.recall=0.05 for the groups of an axis, each_group.recall=0.05 for any group.",
        adds_up=True,
    )
