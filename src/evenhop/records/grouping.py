"""The groups that a rule or a model keeps."""

import math
import re
from itertools import pairwise

from evenhop.graph.groups import Grouping, range_name
from evenhop.records.record import Record, require, require_distinct

_STATES_A_RANGE = re.compile(r"[≤>] |-?[0-9]")


class GroupingRecord(Record, frozen=True):
    """The groups that a rule or a model keeps, so that it can place new nodes."""

    names: tuple[str, ...]
    """The names of the groups. Without `ranges`, they are the column's own values, or the bins of homophily."""
    ranges: tuple[tuple[float | None, float | None], ...] | None
    """For each group, two bounds: its values are above the first and at most the second. A null bound is open. The
    whole key is null for categories, and for bins of homophily."""

    def __post_init__(self) -> None:
        if self.ranges is None:
            require_distinct("names", self.names)
            return
        require(len(self.ranges) == len(self.names) > 0, "`ranges` must hold one range for each of `names`")
        for name, (above, at_most) in zip(self.names, self.ranges, strict=True):
            if _STATES_A_RANGE.match(name):
                spellings = [range_name(above, at_most, whole=whole) for whole in (True, False)]
                fault = f"`ranges` gives the group {name!r} the values {spellings[1]}"
                require(name.removesuffix(" days") in spellings, fault)
        bounds = sorted(
            (-math.inf if above is None else above, math.inf if at_most is None else at_most)
            for above, at_most in self.ranges
        )
        require(all(low <= high for low, high in bounds), "one of `ranges` ends before it starts")
        require(all(end <= start for (_, end), (start, _) in pairwise(bounds)), "`ranges` overlap")

    def to_grouping(self) -> Grouping:
        return Grouping(self.names, self.ranges)
