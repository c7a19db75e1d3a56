"""How an audit divides the nodes, and whom its intervals speak of."""

from evenhop.graph import Array
from evenhop.graph.distribution import Distribution
from evenhop.graph.groups import Grouping, degree_cuts, tails
from evenhop.support.options import GroupingOptions, ModelOptions, RunOptions
from evenhop.support.options.auditing import Population as Population
from evenhop.support.options.option import Option


class AuditSettings(GroupingOptions):
    seed: Option[int] = RunOptions.seed
    population: Option[Population] = ModelOptions.population

    def __post_init__(self) -> None:
        if self.cuts is not None:
            degree_cuts(self.cuts)  # It refuses cuts that do not rise.

    @property
    def allows_for_links(self) -> bool:
        """Within one graph, the draw of the test nodes is all that varies, however their errors are linked."""
        return self.population == "other-graphs"

    def degree_groups(self, degree: Array | Distribution) -> Grouping:
        return tails(degree, self.tails) if self.cuts is None else degree_cuts(self.cuts)
