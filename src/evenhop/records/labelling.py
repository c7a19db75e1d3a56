"""How the labels came about, and what that lets an audit say."""

from msgspec import UNSET, UnsetType, field

from evenhop.measures.weights import Design, Doubt
from evenhop.records.record import NotNegative, Record, Share


class Bounds(Record, frozen=True):
    """The least and the most that a figure can be, whatever the missing labels are."""

    low: Share
    """The figure if every missing label is against the model."""
    high: Share
    """The figure if every missing label is for it."""


class Labelling(Record, frozen=True):
    """Which audited nodes have a label, and what each label counts."""

    design: Design
    """`all` have one; or they look drawn at `random`; or they are `weighted` as you said; or they follow the model, and
    are `reweighted` by the labelled share within decision, score and group; or what they stand for is `unknown`."""
    labelled_share: dict[str, Share] = field(default_factory=dict)
    """For each class that is predicted, the share of those nodes that have a label. Empty for any other task."""
    effective_labels: NotNegative | None = None
    """How many equal labels the weighted ones are worth, by Kish's formula. Null where every label counts once, and for
    the design `unknown`."""
    doubt: Doubt | None = None
    """Why the design is `unknown`. There are `no_labels`; or some decision has `few_labels`, or `only_positives`; or no
    label reaches some of its scores (`unlabelled_scores`) or a large group (`unlabelled_group`). With the design
    `weighted`, `weights_do_not_fit` says that the weighted labels are unlike the audited nodes. Otherwise null."""
    bounds: dict[str, Bounds] = field(default_factory=dict)
    """For the design `unknown` and two classes, what can still be said of the overall rates that are undefined."""
    test_nodes_follow_the_model: bool = False
    """Whether the test nodes all have a label, and get some decision over twice as often as the unlabelled nodes
    outside them. A split of only the reviewed nodes does that. No figure allows for it."""
    command: str | UnsetType = UNSET
    """The command that says which nodes to label next. Absent if more labels are not needed, if no audited node lacks
    one, and if the inputs were not files."""

    @property
    def has_weights(self) -> bool:
        """Whether a figure differs from a plain count of the labels."""
        return self.effective_labels is not None or self.is_in_doubt

    @property
    def is_in_doubt(self) -> bool:
        """Whether there are labels, and they do not stand for the audited nodes."""
        return self.doubt not in (None, "no_labels")
