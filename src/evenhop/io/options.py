"""How to read a graph and its predictions."""

from dataclasses import dataclass
from typing import Any

IF_PRESENT = "label, if there is one"
"""The `label_column` of verbs that need no labels."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """In Python, `nodes`, `edges`, `labels`, `split`, `features` and `sensitive` also take values."""

    nodes: Any = None
    edges: Any = None
    labels: Any = None
    split: Any = None
    split_index: int | None = None
    sensitive: Any = None
    features: Any = None
    drop: tuple[str, ...] | list[str] | str = ()
    keep: tuple[str, ...] | list[str] | str = ()
    categorical: tuple[str, ...] | list[str] | str = ()
    id_column: str | None = None
    label_column: str | None = None
    prediction_column: str | None = None
    score_column: str | None = None
    split_column: str | None = None
    source_column: str | None = None
    target_column: str | None = None
    unlabelled: str | int | None = None
    add_unknown_nodes: bool = False
    encoding: str = "utf-8-sig"


def as_names(value: Any) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)
