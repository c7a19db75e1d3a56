"""What split.json holds."""

from typing import Literal

from evenhop.records.record import Count, NotNegative, Record, Share

SPLIT_FORMAT = 1


class SplitSettings(Record, frozen=True):
    """The options of a shifted split."""

    gamma: int | float
    """The strength of the shift. With 0 there is none."""
    by: str
    """What the nodes were binned by: `homophily` or `degree`."""
    bins: Count
    """The number of bins that was asked for. By degree, there may be fewer."""
    scaled: bool
    """Whether the odds were scaled so that a fifth of the nodes are test nodes. False with `--bare`."""
    seed: Count
    """The seed of the random draws."""


class SplitRecord(Record, frozen=True, kw_only=True):
    """How a shifted split put the common kinds of node in training, and the rare kinds in test."""

    kind: Literal["split"] = "split"
    """What the document is."""
    format: int = SPLIT_FORMAT
    """The version of its layout, which is 1."""
    graph: str
    """The graph's name."""
    settings: SplitSettings
    """The options that made the split."""
    bins: list[str]
    """The names of the bins, from the lowest."""
    train: list[Count]
    """The number of training nodes in each bin."""
    val: list[Count]
    """The number of validation nodes in each bin."""
    test: list[Count]
    """The number of test nodes in each bin."""
    undefined: Count
    """The number of labelled nodes that are in no bin. They were split at random."""
    unlabelled: Count
    """The number of nodes without a label. They are in no set."""
    training_share: Share
    """The share of the labelled nodes that are training or validation nodes."""
    emd: NotNegative | None
    """The EMD between those nodes and the test nodes. Null if either set has no node in a bin."""
