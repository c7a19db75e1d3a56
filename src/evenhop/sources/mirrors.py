"""Types of edge that are another one reversed. Kept, they would count every weight twice."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from itertools import combinations

import numpy as np

from evenhop.graph import Array
from evenhop.graph.edge_view import EdgeView
from evenhop.sources.reading import Reading

CHECKSUM_FACTORS, CHECKSUM_TOLERANCE = 97, 1e-9
_FEWEST_EDGES = 5
_PASSIVE = re.compile(r"^(rev|inv)(erse)?[_ -]|(?<![a-z])(by|of|from|rev(erse)?|inv(erse)?)$", re.IGNORECASE)


def mirrored_kinds(view: EdgeView, reading: Reading) -> list[int]:
    if view.kinds is None or not view.by_kind:
        return []
    views = list(view.by_kind.values())
    from_things = [code for code, each in enumerate(views) if each.sources.min() >= view.nodes]
    return copies_among(
        view.kinds.names,
        view.kinds.sizes(),
        lambda one, other: _is_reversed(views[one], views[other]),
        from_things,
        reading,
    )


def copies_among(
    names: Sequence[str],
    sizes: Array,
    is_reversed: Callable[[int, int], bool],
    from_things: Collection[int],
    reading: Reading,
) -> list[int]:
    """The codes of the copies. Of two types, the copy is the one that starts at things, or has a passive name."""

    def seems_a_copy(code: int) -> tuple[bool, bool]:
        return code in from_things, bool(_PASSIVE.search(names[code]))

    copies: list[int] = []
    for one, other in combinations(range(len(names)), 2):
        could_mirror = sizes[one] == sizes[other] >= _FEWEST_EDGES and one not in copies and other not in copies
        if could_mirror and is_reversed(one, other):
            kept, copy = sorted((one, other), key=seems_a_copy)
            copies.append(copy)
            reading.note(f"The edges of type {names[copy]!r} mirror those of {names[kept]!r}, and were left out.")
    return copies


def _is_reversed(one: EdgeView, other: EdgeView) -> bool:
    forwards = one.sources.astype(np.int64) * one.ends + one.targets
    backwards = other.targets.astype(np.int64) * one.ends + other.sources
    if not (np.isin(forwards, backwards).all() and np.isin(backwards, forwards).all()):
        return False
    return all(
        math.isclose(
            _checksum(own - own.min(), forwards), _checksum(others - own.min(), backwards), rel_tol=CHECKSUM_TOLERANCE
        )
        for own, others in ((one.weights, other.weights), (one.times, other.times))
        if own is not None and others is not None
    )


def _checksum(values: Array, edges: Array) -> float:
    """Each value is weighted by its edge, so that the same values on other edges give another sum."""
    return float((values * (edges % CHECKSUM_FACTORS + 1)).sum())
