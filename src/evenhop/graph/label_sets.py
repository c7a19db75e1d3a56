"""Several labels for each node."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenhop.graph.arrays import distinct_rows
from evenhop.graph.columns import Array, Categories, distinct_values, value_key
from evenhop.support.errors import InputError

DIVIDER = "|"
MAX_LABELS = 200


@dataclass(frozen=True, eq=False)
class LabelSets:
    members: Array
    """[node, label]: whether the node has the label."""
    known: Array
    """[node]: False for a node without a set, which is not the same as an empty one."""
    names: tuple[str, ...]

    @classmethod
    def of_spellings(cls, spellings: Categories, where: str) -> LabelSets:
        """From sets that are written as `a|b`. Code -1 is a node without a set. `where` names them in an error."""
        parts = [[part for part in name.split(DIVIDER) if part.strip()] for name in spellings.names]
        names = distinct_values({part for each in parts for part in each})
        require_few_labels(len(names), where)
        place = {value_key(name): code for code, name in enumerate(names)}
        sets = np.zeros((len(parts) + 1, len(names)), bool)
        for row, each in enumerate(parts):
            sets[row, [place[value_key(part)] for part in each]] = True
        return cls(sets[spellings.codes], spellings.codes >= 0, names)

    def __len__(self) -> int:
        return len(self.known)

    def __getitem__(self, rows: Array) -> LabelSets:
        return LabelSets(self.members[rows], self.known[rows], self.names)

    def over(self, names: Sequence[str]) -> LabelSets:
        """The same sets with a column for each of `names`, among which its own labels must be."""
        own_columns = np.arange(len(self.names))
        new_columns = Categories(own_columns, self.names).recoded(names).codes
        # A label that is new is read from one further column, which is False throughout.
        read_from = np.full(len(names), len(self.names))
        read_from[new_columns] = own_columns
        members = np.column_stack([self.members, np.full(len(self.known), False)])[:, read_from]
        return LabelSets(members, self.known, tuple(names))

    def spelt(self) -> Categories:
        """Each set as `a|b`. The empty one is a lone divider, so that it is not taken for a missing one."""
        sets, codes = distinct_rows(np.column_stack([self.known, self.members]))
        is_known, members = sets[:, 0], sets[:, 1:]
        names = np.array(self.names, dtype=object)
        spelt = Categories(codes, tuple(DIVIDER.join(names[row]) or DIVIDER for row in members))
        return spelt.without(np.flatnonzero(~is_known).tolist())


def require_few_labels(labels: int, where: str) -> None:
    if labels > MAX_LABELS:
        raise InputError(
            f"{where} has {labels:,} different labels; the limit is {MAX_LABELS}. Write each set as a{DIVIDER}b, and "
            "keep the labels that matter most."
        )
