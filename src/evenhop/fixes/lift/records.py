"""What a lift adds to rule.json. Its tables go by position, in the order of the rule's `classes`."""

from typing import Annotated, Literal

from msgspec import Meta

from evenhop.records.encoding import EncodingRecord
from evenhop.records.record import Count, Difference, Record, Share, require, require_distinct

# Bounded, so that no sum of products overflows in single precision.
_Number = Annotated[float, Meta(ge=-1e12, le=1e12)]
_Scale = Annotated[float, Meta(ge=1e-38, le=3.4e38)]
_Table = list[list[_Number]]

Source = Literal["model", "reference", "own_features", "neighbours_labels", "together"]
HOMOPHILY_BINS = 5
GATES = ("always", "log_degree", "agreement")


class Scaling(Record, frozen=True):
    """How a lift puts the encoded features on one scale. The scaled matrix has the `measures`, then the `marks`."""

    measures: list[Count]
    """The positions of the encoded columns that most nodes have a value in."""
    centres: list[float]
    """What is subtracted from each of `measures`."""
    spreads: list[_Scale]
    """What each is then scaled by."""
    marks: list[Count]
    """The positions of the encoded columns that are mostly 0, such as words."""
    rarities: list[_Scale]
    """The weight of each of `marks`. A node's weighted marks are then scaled to length 1."""
    for_trees: list[Count]
    """The positions, in the scaled matrix, of the columns that the trees may ask about."""

    def __post_init__(self) -> None:
        require(len(self.measures) == len(self.centres) == len(self.spreads), "`measures` lack centres or spreads")
        require(len(self.marks) == len(self.rarities), "`marks` lack rarities")
        require(all(place < self.width for place in self.for_trees), "`for_trees` go past the columns")

    @property
    def width(self) -> int:
        return len(self.measures) + len(self.marks)


class LinearExpert(Record, frozen=True):
    """A linear model. A class's logit is its weights times the inputs, plus its bias."""

    weights: _Table
    """A row for each class, with a weight for each input."""
    bias: list[_Number]
    """A number for each class."""

    def has_shape(self, classes: int, inputs: int) -> bool:
        return len(self.bias) == classes and has_shape(self.weights, classes, inputs)


class Tree(Record, frozen=True):
    """A decision tree that asks every node the same questions, each of the form `input > cut`."""

    inputs: list[str]
    """The name of the input in each question."""
    cuts: list[_Number]
    """The cut in each question."""
    leaves: _Table
    """What is added to the logits: a row for each class, with a number for each leaf. A node's answers, read as binary
    digits, number its leaf."""

    def has_shape(self, classes: int) -> bool:
        questions = len(self.cuts)
        return len(self.inputs) == questions and has_shape(self.leaves, classes, 2**questions)


class Expert(Record, frozen=True):
    """A lift's small models, fitted on the training labels and on one half of the validation labels."""

    own_features: LinearExpert
    """The model of a node's own scaled features."""
    neighbours_features: LinearExpert
    """The model of its neighbours' scaled features."""
    neighbours_labels: LinearExpert
    """The model of the labels around it. Its inputs are the `label_inputs`."""
    together: LinearExpert
    """The model of all the evidence. Its inputs are the `inputs`."""
    trees: list[Tree]
    """Boosted trees that add to `together`."""


class Learnt(Record, frozen=True):
    """What a lift learnt from the graph's labels and features."""

    encoding: EncodingRecord
    """How the features become a matrix. Sensitive columns are left out."""
    scaling: Scaling
    """How that matrix is scaled."""
    class_shares: list[Annotated[float, Meta(gt=0, le=1)]]
    """The share of each class among the labels that it learnt from."""
    label_inputs: list[str]
    """The names of the inputs of `neighbours_labels`, in order."""
    inputs: list[str]
    """The names of the inputs of `together` and of the trees, in order."""
    experts: Annotated[list[Expert], Meta(min_length=1, max_length=2)]
    """Two sets of models, one for each half of the validation labels. A new node gets their mean. A lift that was
    fitted with a time for each node has one, which learnt only from labels older than its validation nodes."""
    is_local: bool = False
    """Whether it was fitted with a time for each node, or on edges that lead to things. It then reads nothing further
    than two steps from a node, and nothing past a neighbour that has over 1,000 neighbours."""

    @property
    def is_timed(self) -> bool:
        return len(self.experts) == 1

    def __post_init__(self) -> None:
        classes, names = len(self.class_shares), set(self.inputs)
        columns = [*self.scaling.measures, *self.scaling.marks]
        require(max(columns, default=0) < self.encoding.to_encoding().width, "`scaling` goes past `encoding`")
        require_distinct("inputs", self.inputs)
        require(self.is_local or not self.is_timed, "`experts` must be two")
        for expert in self.experts:
            widths = [
                (expert.own_features, self.scaling.width),
                (expert.neighbours_features, self.scaling.width),
                (expert.neighbours_labels, len(self.label_inputs)),
                (expert.together, len(self.inputs)),
            ]
            require(all(each.has_shape(classes, width) for each, width in widths), "`experts` lack some weights")
            for tree in expert.trees:
                fits = tree.has_shape(classes) and names.issuperset(tree.inputs)
                require(fits, "one of `trees` does not fit its `inputs`")


class Blend(Record, frozen=True):
    """How much each source counts in a lift's logits. It depends on three gates: 1, log degree and agreement."""

    weights: dict[Source, Annotated[list[_Number], Meta(min_length=len(GATES), max_length=len(GATES))]]
    """For each source, a weight for each gate. The source's logits are multiplied by the weighted sum of the gates."""
    biases: _Table
    """For each class, a weight for each gate. Their weighted sum is added to the class's logit."""
    gate_centres: tuple[_Number, _Number]
    """What is subtracted from log degree and from agreement, which is the chance that two labelled neighbours are of
    one class."""
    gate_spreads: tuple[_Scale, _Scale]
    """What those two are then divided by."""


class Guard(Record, frozen=True):
    """What a lift adds to the blended logits, so that its gain does not come at a group's cost."""

    tilt: Annotated[list[_Number], Meta(min_length=HOMOPHILY_BINS, max_length=HOMOPHILY_BINS)]
    """For each of five bins of local homophily, what a class gains if the node would be in that bin as that class."""
    stay: Annotated[float, Meta(ge=0, le=1e12)]
    """What the class that was predicted before gains."""
    lean: list[_Number]
    """What each class gains."""


class LiftFit(Record, frozen=True):
    """How a lift did on the validation nodes, each decided by a blend that was fitted without it."""

    training_nodes: Count
    """The number of training nodes whose labels it learnt from."""
    validation_nodes: Count
    """The number of validation nodes that have a label and a score."""
    accuracy_before: Share
    """The model's own accuracy on the validation nodes."""
    gain: Difference
    """The accuracy after the lift minus `accuracy_before`. With `--cost`, each node counts by its class's cost."""
    gain_by_source: dict[Source, Difference]
    """The gain from blending the model with that source alone. For `model`, it is the gain from recalibration."""
    twins: Count
    """How many of the validation nodes have the very same neighbours as another labelled node."""
    gain_among_twins: Difference
    """The part of `gain` that comes from those nodes."""
    features: list[str]
    """The names of the columns that it read. Empty if the features are a matrix."""
    labelled_neighbours: Share
    """The mean share of a validation node's neighbours whose labels it could use."""
    homophily_is_shifted: bool
    """Whether the test nodes seemed to differ in local homophily from the validation nodes. The blend then gives no
    weight to what the neighbours say."""
    agreement: Share | None
    """The mean chance, by the model, that a validation node is of a labelled neighbour's class. Later nodes that are
    far from it are not lifted. Null if it is not known."""
    copies_of_the_label: list[str]
    """The columns that it left out, because each alone gives away the label."""
    edges: Count | None = None
    """The number of edges that its validation nodes were scored among. Null if it is not known."""
    has_label_times: bool = False
    """Whether `--label-time-column` said when the labels became known. It must then be given again."""


def has_shape(table: list[list[float]], rows: int, columns: int) -> bool:
    return len(table) == rows and all(len(row) == columns for row in table)
