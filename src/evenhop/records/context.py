"""What an audit records beside its groups."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType

from evenhop.measures.settings import Population
from evenhop.records.groups import Coverage
from evenhop.records.record import Count, NotNegative, Record, Share, require


class GraphSummary(Record, frozen=True):
    """The size and structure of the whole graph."""

    name: str
    """The name of its dataset, folder or file."""
    nodes: Count
    """The number of nodes."""
    edges: Count | None
    """The number of pairs that are linked. Null if degree and homophily were given as columns, without edges."""
    isolated: Count
    """The number of nodes that have no neighbour."""
    homophily: Share | None
    """Of the edges between two labelled nodes, the share whose ends have the same class. Null if there is no such
    edge."""
    labelled: Count
    """The number of nodes that have a label."""
    labelled_neighbours: Share | None
    """The share of the labelled nodes' neighbours that have a label too. Null without edges, with things, and for
    numbers or sets of labels."""
    things: Count | UnsetType = UNSET
    """The number of things, such as devices or items, that edges lead to and that are not nodes. Absent if the edges
    join only nodes."""


class MapCell(Record, frozen=True):
    """The audited nodes that share a degree quantile and a bin of local homophily."""

    degree: str
    """The name of the degree quantile."""
    homophily: str
    """The name of the bin."""
    nodes: Count
    """How many of those nodes have a label."""
    accuracy: Share | None
    """The share of them that are predicted rightly. Null if there are none."""


class Histograms(Record, frozen=True):
    """How the training nodes and the audited nodes fall into the same groups."""

    groups: list[str]
    """The names of the groups."""
    train: list[Count]
    """The number of training nodes in each group."""
    test: list[Count]
    """The number of audited nodes in each group."""

    def __post_init__(self) -> None:
        require(len(self.train) == len(self.test) == len(self.groups), "`train`, `test` and `groups` differ in length")


class Shift(Record, frozen=True):
    """How the training nodes differ in structure from the audited ones."""

    homophily: Histograms
    """Both sets by bin of local homophily."""
    degree_quantiles: Histograms
    """Both sets by degree quantile."""
    emd: NotNegative | None
    """The EMD between the two sets' local homophily. Null if either has no node with a homophily."""
    barely_covered: Count | None
    """The number of audited nodes in bins of homophily that are rare in training: under a quarter as common there as
    among the audited nodes. Null whenever `emd` is."""


class SettingsRecord(Record, frozen=True):
    """The options of an audit. Each key is the flag of that name."""

    hops: int | float
    """The length of the walks that a degree counts. With 1, it counts neighbours."""
    tails: float
    """The share of the nodes in each of the two tails that the axis `degree` compares."""
    cuts: list[int | float] | None
    """Your own cut points for the axis `degree`. Null where `tails` chose them."""
    degree: str
    """Which edges a degree counts: `both`, `in` or `out`."""
    bins: int | float
    """The number of bins of local homophily."""
    min_count: Annotated[int, Meta(ge=1)] | Annotated[float, Meta(ge=1)]
    """The fewest nodes that a group, or a rate within it, needs to count in a gap."""
    min_known: int | float
    """The fewest labelled neighbours that a node needs to have a local homophily."""
    seed: Count
    """The seed of the random draws behind the tests and intervals."""
    threshold: float | None
    """The score from which a node is positive. Null if no threshold decided."""
    top_k: Count | None
    """The number of highest-scoring nodes that are positive. Null if no such number decided."""
    population: Population | None
    """Whom the intervals speak of: the nodes of `this-graph`, or `other-graphs` like it, for which they allow for
    errors that linked nodes share. Null if that was not recorded: such intervals take the nodes as independent."""
    tolerance: Share = 0.05
    """A finding whose whole interval is under this is minor, and `clear` rules out a gap of twice as much."""


class Scope(Record, frozen=True):
    """Which nodes were due a prediction, and what was known about them. What was not recorded is null."""

    due: Count | None
    """The number of nodes that should have a prediction: the test nodes, or all nodes if no split is known. In a
    ranking, they are the nodes that have a held-out edge."""
    has_split: bool | None
    """Whether a split said which nodes are test nodes."""
    has_scores: bool | None
    """Whether a classifier's predictions came with scores. False for any other task."""
    positive_is_assumed: bool | None
    """Whether evenhop had to guess which of two classes is the positive one. `--positive` settles it."""
    coverage: list[Coverage]
    """How many nodes have a prediction, overall and in every group. A class within them is listed only where it lacks
    predictions beyond chance. Empty if no node is known to lack one."""


class ItemCounts(Record, frozen=True):
    """How much of the catalogue a ranking shows."""

    k: Count
    """`--k`: how many places of each list count."""
    items: Count
    """The number of items."""
    shown: Count
    """How many of them are among the first `k` of some audited node."""
