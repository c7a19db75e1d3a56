"""Which edges count. A rule and a model keep this, since their degrees would mean something else on other edges."""

import msgspec


class EdgeChoice(msgspec.Struct, frozen=True):
    """How the edges were chosen when it was fitted. They are chosen alike when it is applied."""

    edge_type: tuple[str, ...] = ()
    """Your `--edge-type`. Empty if every type counted."""
    edge_type_column: str | None = None
    """The column that held the types. Null if every type counted, or if the graph had types of its own."""
    bipartite: bool = False
    """Your `--bipartite`."""
    has_since: bool = False
    """Whether `--since` left out old edges. It must then be given again."""
    has_own_times: bool = False
    """Whether `--as-of` named a time for each node. It must then be given again."""
