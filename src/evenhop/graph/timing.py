"""When a monitor's nodes were scored, and when their labels came."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

C = TypeVar("C")


@dataclass(frozen=True, eq=False)
class Timing(Generic[C]):
    """Both columns are in one unit, and are missing where a node has no such time."""

    scored: C
    labelled: C | None
    are_dates: bool
    """Whether they are seconds since 1970."""
    spellings: Mapping[float, str] = field(default_factory=dict)
    """Where the periods have names, such as 2024Q1: each by its time."""
