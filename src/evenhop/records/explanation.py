"""What `evenhop explain` says of one node."""

from typing import Literal

from evenhop.records.groups import Estimate, Group
from evenhop.records.record import Count, Record, Share


class ExplanationRecord(Record, frozen=True, kw_only=True):
    """How one node was decided, and how the nodes like it fare."""

    kind: Literal["explanation"] = "explanation"
    """What the document is."""
    format: int = 1
    """The version of its layout, which is 1."""
    id: str
    """The node's id."""
    prediction: str
    """Its class, after any rule."""
    model_prediction: str
    """Its class by the model alone."""
    scores: dict[str, float]
    """Its score for each class, after any rule."""
    logit_of: tuple[str, str]
    """The class whose odds the logits are, and the class that it is set against."""
    parts: dict[str, float]
    """The model's own logit, and what each step and source added. They add up to `logit`."""
    logit: float
    """The final log of the odds."""
    threshold: float | None
    """The `logit` from which the node gets the first class of `logit_of`. Null with more than two classes, and where
    the predictions do not follow from the scores."""
    rule_group: str | None
    """Its group in the rule. Null unless a step of the rule goes by groups."""
    groups: dict[str, Group]
    """Its group on each axis of the audit, with the rates of the audited nodes there, after any rule. Homophily is left
    out, since it goes by the node's true label."""
    audited: Count
    """The number of audited nodes."""
    predicted_rates: dict[str, Share]
    """The share of them that are predicted as each class."""
    overall: dict[str, Estimate | None]
    """Each measure over all the audited nodes."""
    positive: str | None
    """The class that the groups' recall and false-positive rate speak of. Null unless there are two classes."""
    hops: int
    """Your `--hops`."""
    degree: str
    """Your `--degree`."""
    warnings: list[str]
    """Doubts about the input, and every fallback that the decision rests on."""
