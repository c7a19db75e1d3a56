"""What theorem.json holds."""

from typing import Literal

from evenhop.records.record import Count, NotNegative, Record

THEOREM_FORMAT = 1


class TheoremSettings(Record, frozen=True):
    """The linear model of the theorem, and its simulation."""

    nodes: Count
    """The number of training nodes, n."""
    class_zero: Count
    """How many of them are of class 0, k."""
    degree: int | float
    """The degree of every node, d."""
    homophily: int | float
    """The local homophily of every training node, h."""
    label_signal: int | float
    """The mean size of the feature that tells the label, μ_l."""
    attribute_signal: int | float
    """The mean size of the feature that tells the attribute, μ_s."""
    noise: int | float
    """The standard deviation of both features, σ."""
    fits: Count
    """How many times the model was fitted on new random features."""
    seed: Count
    """The seed of the random draws."""


class TheoremPoint(Record, frozen=True):
    """The expected gap in output between two test nodes that differ only in their attribute, at one shift."""

    alpha: float
    """The shift α: the test nodes' local homophily minus the training nodes'."""
    printed: float
    """The gap by the formula as Loveland and Koutra print it."""
    corrected: float
    """The gap by the corrected formula, which has a factor of 2 and the noise."""
    simulated: float
    """The mean gap over the simulated fits."""
    standard_error: NotNegative
    """The standard error of `simulated`."""


class TheoremRecord(Record, frozen=True, kw_only=True):
    """A linear model's gap against a shift in homophily: as printed, corrected, and simulated."""

    kind: Literal["theorem"] = "theorem"
    """What the document is."""
    format: int = THEOREM_FORMAT
    """The version of its layout, which is 1."""
    settings: TheoremSettings
    """The model and the simulation."""
    points: list[TheoremPoint]
    """One for each test homophily from 0 to 1, in steps of 0.1."""
