"""The options of the stress tests that need no model."""

from typing import Any

from evenhop.support.options.auditing import MAX_BINS
from evenhop.support.options.kinds import choice, number, switch, unchecked, whole
from evenhop.support.options.option import Option, OptionGroup


class SplitOptions(OptionGroup):
    gamma: Option[float] = number("The strength of the shift: 0 is none, and 3 is the paper's.", 0, 1000)
    by: Option[str] = choice("What makes a kind of node.", ("homophily", "degree"), default="homophily")
    bins: Option[int] = whole("How many kinds there are.", 2, MAX_BINS, default=5)
    bare: Option[bool] = switch("Use the paper's formula as it is, without keeping the test share at 20%.")
    scaled: Option[bool] = switch("False is the same as `bare=True`.", default=True, has_flag=False)


class RewiringOptions(OptionGroup):
    beta: Option[Any] = unchecked(
        "The goal, as the two shapes of a Beta distribution. 10 and 3 is mostly alike, and 3 and 10 mostly unlike.",
        tuple[float, float],
    )
    histogram: Option[Any] = unchecked("The goal, as a weight for each bin of homophily.", list[float])
    bins: Option[int | None] = whole("How many bins a Beta distribution is cut into. By default 5.", 2, MAX_BINS)
    mode: Option[str] = choice(
        "keep-degrees exchanges the ends of edges. paper is Loveland and Koutra's method, which changes degrees.",
        ("keep-degrees", "paper"),
        default="keep-degrees",
    )


class TheoremOptions(OptionGroup):
    nodes: Option[int] = whole("How many training nodes there are, n.", 10, 100_000, default=2000)
    class_zero: Option[int] = whole("How many of them are of class 0, k.", 1, 100_000, default=800)
    degree: Option[float] = number("Every node's degree, or the mean, d.", 0, 10**6, default=10)
    homophily: Option[float] = number("The training nodes' homophily, h.", 0, 1, default=0.8)
    label_signal: Option[float] = number("The mean of the feature that follows the label.", 0.001, 1000, default=1.0)
    attribute_signal: Option[float] = number("The mean of the one that follows the attribute.", 0, 1000, default=0.7)
    noise: Option[float] = number("The features' standard deviation.", 0.001, 1000, default=0.1)
    fits: Option[int] = whole("How many training sets to simulate.", 2, 100_000, default=2000)
