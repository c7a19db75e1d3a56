"""The options of reading, together. `support/options/reading.py` declares them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from evenhop.sources.seen import Seen
from evenhop.support.options import ColumnOptions, EdgeOptions, GraphOptions, NodeOptions, TextOptions
from evenhop.support.options.commands import LOAD

NONE = "none"
"""Given for a column, it says that there is no such column."""
SAMPLE_WEIGHT = "sample_weight"
"""What evenhop calls the column of weights that it writes."""


@dataclass(frozen=True, eq=False)
class Options:
    tables: GraphOptions = field(default_factory=GraphOptions)
    values: NodeOptions = field(default_factory=NodeOptions)
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    text: TextOptions = field(default_factory=TextOptions)
    edges: EdgeOptions = field(default_factory=EdgeOptions)
    given: tuple[str, ...] = ()
    """The keywords that are not at their default."""
    period_column: str | None = None
    """Only a monitor reads one."""
    seen: Seen = field(default_factory=Seen)
    """A reading with these options fills it in."""

    @classmethod
    def of(cls, keywords: Mapping[str, Any]) -> Self:
        """From those of a function's keywords that are for reading."""
        given = {}
        for name, value in keywords.items():
            if name in LOAD.options and value is not None:
                checked, default = LOAD.options[name].checked(value), LOAD.options[name].default
                if default is None or checked != default:
                    given[name] = checked
        return cls(
            tables=GraphOptions.of(given),
            values=NodeOptions.of(given),
            columns=ColumnOptions.of(given),
            text=TextOptions.of(given),
            edges=EdgeOptions.of(given),
            given=tuple(given),
        )
