"""What study.json holds."""

from typing import Annotated, Any, Literal

from msgspec import Meta

from evenhop.records.record import Count, NotNegative, Record, Share, require
from evenhop.records.rewiring import RewiringRecord

STUDY_RESULTS_FORMAT = 1
Label = str | int | float
"""A study's file may name a thing by a number, such as a year."""


class OverSeeds(Record, frozen=True):
    """A figure over the seeds of a study."""

    mean: float
    """Its mean over the seeds that have it."""
    sd: NotNegative | None
    """Its standard deviation over them. Null if there is only one."""


class AxisFigures(Record, frozen=True):
    """One method's gaps on one axis."""

    gaps: dict[str, OverSeeds | None]
    """Each of the grid's `gaps` on the test nodes. Null if no seed has it."""
    chance: dict[str, OverSeeds | None]
    """What a model that ignores the groups would show for each. Null likewise."""


class AgainstTheBest(Record, frozen=True):
    """One method against the best one, on the same graph and split."""

    is_best: bool
    """Whether its mean is the best, alone or in a tie."""
    p_value: Share | None
    """The p-value of a t-test against the best method, paired by seed. Null if the differences do not vary, as for the
    best method itself."""


class Choice(Record, frozen=True):
    """Settings that a search chose on validation nodes."""

    settings: dict[str, Any]
    """The chosen value of each setting that the search varies."""
    seeds: Count
    """The number of seeds on which they were chosen."""


class Cell(Record, frozen=True):
    """One method on one graph and split, over all its seeds. Figures are on the test nodes."""

    graph: Label
    """The graph's name in the study."""
    rewiring: str
    """The goal that the graph was rewired to, such as `Beta(3, 10)`, or `none`."""
    split: str
    """The name of the split, such as `default` or `γ=3`."""
    method: Label
    """The method's name in the study."""
    gamma: NotNegative | None
    """The strength of the split's shift. Null for a split that is not shifted."""
    seeds: Count
    """The number of seeds, with those that failed."""
    failed: Count
    """How many of them failed."""
    collapsed: Count
    """On how many of them the model predicted one class for every test node."""
    accuracy: OverSeeds | None
    """Its accuracy. Null if no seed has one."""
    worst_bin_accuracy: OverSeeds | None
    """Its accuracy in the worst bin of local homophily that has at least 10 labelled test nodes. Null if no seed has
    one."""
    axes: Annotated[dict[str, AxisFigures], Meta(min_length=1)]
    """Its gaps on each axis that the grid shows."""
    published: list[float] | None
    """The figures that the study file gives for it under `published`, as they are written there. Otherwise null."""
    measures: dict[str, OverSeeds | None]
    """Each of the grid's `measures`. Null if no seed has it."""
    tests: dict[str, AgainstTheBest]
    """How it stands against the best method, on each measure and on each gap of the first axis. Empty where there is no
    other method, and for the method `constant`."""
    chosen: list[Choice]
    """What a search chose, the commonest choice first. Empty without a search."""


_AccuracyAndParity = tuple[OverSeeds | None, OverSeeds | None]


class Curve(Record, frozen=True):
    """Accuracy and SP at the least and the most shifted split.

    SP is `parity_max` with two classes, and `opportunity_max` with more.
    """

    levels: tuple[_AccuracyAndParity, _AccuracyAndParity]
    """The pair of accuracy and SP at the lowest γ, and the same at the highest. A figure is null if no seed has it."""
    change: _AccuracyAndParity
    """The change in accuracy and the change in SP, from the lowest γ to the highest, paired by seed."""

    def __post_init__(self) -> None:
        means = [figure.mean for pair in (*self.levels, self.change) for figure in pair if figure]
        require(all(abs(mean) <= 2 for mean in means), "a `mean` is no difference between shares")


class ChangeUnderShift(Record, frozen=True):
    """What a shifted split does to one method on one graph."""

    graph: Label
    """The graph's name in the study."""
    rewiring: str
    """The goal that the graph was rewired to, or `none`."""
    method: str
    """The method's name in the study."""
    raw: Curve
    """The method's own figures."""
    relative: Curve | None
    """Its figures minus the baseline's. Null without a baseline, and for the baseline itself."""
    published_change: list[float] | None
    """The change that the study file gives under `published`, as it is written there. Otherwise null."""
    published_levels: list[float] | None
    """Likewise for the levels."""


class Rank(Record, frozen=True):
    """How one method ranks under shift, over all the graphs and rewirings of a grid. The best rank is 1."""

    method: str
    """The method's name in the study."""
    accuracy_ranks: tuple[NotNegative | None, NotNegative | None]
    """Its mean rank by accuracy at the lowest γ, and at the highest. Null where it has no figure."""
    sp_ranks: tuple[NotNegative | None, NotNegative | None]
    """Likewise by SP, where the smallest gap ranks first."""
    sp_changes: list[tuple[str, float]]
    """For each graph and seed, a description of the run and its change in SP. With a baseline, the baseline's change is
    subtracted."""
    sp_change_quartiles: list[float]
    """The least of those changes, their three quartiles, and the largest. Empty if there are none."""

    def __post_init__(self) -> None:
        whole = len(self.sp_change_quartiles) == (5 if self.sp_changes else 0)
        require(whole, "`sp_change_quartiles` must hold five numbers, or none if `sp_changes` is empty")


class Contestant(Record, frozen=True):
    """One method in a standing. The leader is the method with the best mean rank."""

    method: str
    """The method's name in the study."""
    mean: float
    """The mean of the measure over the standing's `places`."""
    mean_rank: NotNegative
    """Its mean rank over them. The best rank is 1."""
    behind_on: Count
    """The number of places in which it is behind the leader."""
    ahead_on: Count
    """The number in which it is ahead."""
    p_value: Share | None
    """The p-value of Wilcoxon's signed-rank test against the leader. Null if they differ in fewer than two places."""


class Standing(Record, frozen=True):
    """The methods of a grid, ranked by one measure."""

    name: str
    """The name of the measure."""
    title: str
    """The measure, in words."""
    better: Literal["higher", "lower"] | None
    """Which direction is better. Null if neither is, and then nothing is ranked."""
    places: Count
    """The number of graphs, rewirings and splits on which every method has a figure. Only those count."""
    methods: list[Contestant]
    """The methods, apart from `constant`. Empty if `places` is 0."""

    def __post_init__(self) -> None:
        require(bool(self.places) == bool(self.methods), "`places` and `methods` must both be empty, or neither")


class PublishedBest(Record, frozen=True):
    """The best figure that has been published for a graph, as the study file gives it."""

    measure: str
    """One of the grid's `measures`."""
    figure: Annotated[float, Meta(ge=0, le=10**6)]
    """In percent."""
    source: str
    """Whose it is, and of what model."""


class Grid(Record, frozen=True):
    """One table of a study: its methods on its graphs, rewirings and splits."""

    title: str
    """The grid's title."""
    gaps: Annotated[list[str], Meta(min_length=1)]
    """The names of the gaps that it shows. The gap in accuracy is called `accuracy_gap` here."""
    cells: list[Cell]
    """One for each graph, rewiring, split and method."""
    changes: list[ChangeUnderShift]
    """What the shift does to each method. Empty whenever `gammas` is null."""
    ranks: list[Rank]
    """How the methods rank under shift. Empty whenever `gammas` is null."""
    gammas: tuple[NotNegative, NotNegative] | None
    """The lowest and the highest γ of its shifted splits. Null unless there are two that differ."""
    measures: list[Standing]
    """A standing for each measure that the grid names."""
    published_best: dict[str, PublishedBest]
    """By graph, for those that the study file gives one for."""

    def __post_init__(self) -> None:
        require(self.gammas is not None or not self.changes, "`changes` need `gammas`")
        measures = {standing.name for standing in self.measures}
        named = {best.measure for best in self.published_best.values()}
        require(named <= measures, "`published_best` names a measure that the grid lacks")
        axes_by_graph: dict[Label, set[str]] = {}
        for place, cell in enumerate(self.cells):
            require(set(cell.measures) == measures, f"`cells[{place}].measures` are not those of its grid")
            axes_of_first_cell = axes_by_graph.setdefault(cell.graph, set(cell.axes))
            alike = set(cell.axes) == axes_of_first_cell
            require(alike, f"`cells[{place}].axes` are not those of the other cells of its graph")
            for name, axis in cell.axes.items():
                whole = set(axis.gaps) == set(axis.chance) == set(self.gaps)
                require(whole, f"`cells[{place}].axes.{name}` must have a figure and a chance level for each of `gaps`")


class Verdict(Record, frozen=True):
    """Whether the runs bear a claim out."""

    verdict: Literal["held", "failed", "within noise", "not judged"]
    """`held` if `difference` is above `margin`, `failed` if it is below minus `margin`, and otherwise `within noise`.
    `not judged` with fewer than two seeds."""
    difference: float | None
    """The side that is claimed to be higher minus the other, as a mean over seeds. Null if no seed has both."""
    margin: NotNegative | None
    """Half the width of the 95% interval of `difference`. Null with fewer than two seeds."""
    seeds: Count
    """The number of seeds that have a figure on both sides."""


class Claim(Record, frozen=True):
    """A claim in the study file, that one set of runs scores lower than another."""

    text: str
    """The claim, in words."""
    metric: str
    """The figure that it is judged on."""
    each: dict[str, Any]
    """For a claim that is repeated with `each`, the values of this repetition. Otherwise empty."""
    graphs: dict[str, Verdict]
    """The verdict on each graph."""
    overall: Verdict
    """The verdict on all the graphs together."""


class RewiredGraph(RewiringRecord, frozen=True, kw_only=True):
    """A graph that a study rewired, and what that changed. Of one for each split, the furthest from its goal."""

    graph: str
    """The graph's name in the study."""
    rewiring: str
    """The name of the goal, such as `Beta(3, 10)`."""
    reads_test_labels: bool
    """Whether every label decided the new edges, which then give test labels away. If not, only edges between training
    nodes were moved, and the figures are of those."""
    published: float | None
    """The EMD that the study file gives under `published`. Otherwise null."""


class Failure(Record, frozen=True):
    """A run that failed."""

    run: str
    """Its graph, rewiring, split, method and seed, in words."""
    error: str
    """What went wrong."""


class StudyRecord(Record, frozen=True, kw_only=True):
    """The summary of a study: its tables, ranks and claims."""

    kind: Literal["study"] = "study"
    """What the document is."""
    format: int = STUDY_RESULTS_FORMAT
    """The version of its layout, which is 1."""
    version: str
    """The version of evenhop that wrote it."""
    name: Label
    """The study's name."""
    budget: str
    """`--budget`: `quick`, `standard` or `full`."""
    baseline: Label | None
    """The method that relative figures are measured from. Null if there is none."""
    runs: Count
    """The number of training runs in the whole study."""
    failures: list[Failure]
    """The runs that failed."""
    claims: list[Claim]
    """One for each claim, metric and repetition."""
    grids: list[Grid]
    """The tables."""
    rewirings: list[RewiredGraph]
    """The graphs that were rewired."""
    notes: list[str]
    """Remarks, such as which graphs were left out, as sentences."""
    unfinished_runs: Count
    """How many of `runs` had not finished when the tables were made."""
