"""How an audit divides the nodes, and whom its intervals speak of."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, get_args

from evenhop.graph import Array
from evenhop.graph.groups import (
    Grouping,
    degree_cuts,
    tails,
)
from evenhop.graph.structure import MAX_BINS, MAX_DEGREE, MAX_HOPS
from evenhop.support import defaults
from evenhop.support.errors import MAX_SEED, as_list, as_whole, require_choice, require_range

Population = Literal["this-graph", "other-graphs"]


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    hops: int = defaults.HOPS
    tails: float = defaults.TAILS
    cuts: tuple[int, ...] | None = None
    degree: str = defaults.DEGREE
    bins: int = defaults.BINS
    min_count: int = defaults.MIN_COUNT
    min_known: int = defaults.MIN_KNOWN
    seed: int = defaults.SEED
    population: Population = defaults.POPULATION

    def __post_init__(self) -> None:
        require_range("--tails", self.tails, 0.001, 0.5)
        require_choice("--degree", self.degree, ("both", "in", "out"))
        require_choice("--population", self.population, get_args(Population))
        # The fields are frozen, and 5.0 must become 5 before anything counts with it.
        set_field = partial(object.__setattr__, self)
        set_field("hops", as_whole("--hops", self.hops, 1, MAX_HOPS))
        set_field("bins", as_whole("--bins", self.bins, 2, MAX_BINS))
        set_field("min_count", as_whole("--min-count", self.min_count, 1, 10**9))
        set_field("min_known", as_whole("--min-known", self.min_known, 1, 10**6))
        set_field("seed", as_whole("--seed", self.seed, 0, MAX_SEED))
        if self.cuts is not None:
            cuts = as_list("--cuts", self.cuts)
            set_field("cuts", tuple(as_whole("A degree in --cuts", cut, 0, MAX_DEGREE) for cut in cuts))
            degree_cuts(self.cuts)  # It refuses cuts that do not rise.

    @property
    def allows_for_links(self) -> bool:
        """Within one graph, the draw of the test nodes is all that varies, however their errors are linked."""
        return self.population == "other-graphs"

    def degree_groups(self, degree: Array) -> Grouping:
        return tails(degree, self.tails) if self.cuts is None else degree_cuts(self.cuts)
