"""What the split in a model's table adds to the graph's."""

from typing import NamedTuple

import numpy as np

from evenhop.graph import NO_SPLIT, TEST, TRAIN, Array
from evenhop.sources.reading import Reading
from evenhop.support.errors import InputError
from evenhop.support.files import without_folders
from evenhop.support.options import NodeOptions


class SplitRows(NamedTuple):
    """Each row stands for `sizes` nodes that are alike in the other fields."""

    own: Array
    is_listed: Array
    """Whether the model's table has them."""
    is_labelled: Array
    of_graph: Array | None
    sizes: Array


def models_split(rows: SplitRows, where: str, reading: Reading) -> Array | None:
    """The model's part for each of the rows, or None if its split adds nothing."""
    own, of_graph = rows.own, rows.of_graph
    if of_graph is None:
        if not (own == TRAIN).any():
            return own
        # A table that lists its training nodes speaks for all. Its hardest test nodes must not just go missing.
        return np.where(rows.is_labelled & ~rows.is_listed, TEST, own).astype(own.dtype)

    named = reading.options.values
    if named.split is not None or named.split_index is not None:
        if (rows.is_listed & (own != of_graph)).any():
            raise InputError(
                f"The split in {where} differs from the one you named. Leave out {NodeOptions.split} or "
                f"{NodeOptions.split_index}, or remove that column."
            )
        return None

    is_contested = (own >= 0) & (of_graph >= 0) & ((own == TEST) != (of_graph == TEST))
    if (of_graph == TEST).any() and not (of_graph == TRAIN).any():
        # Where a graph marks only its test nodes, the others are its training nodes.
        is_contested = is_contested | ((own == TEST) & (of_graph < 0))
        own = np.where((own == TEST) & (of_graph < 0), NO_SPLIT, own).astype(own.dtype)
    if contested := int(rows.sizes[is_contested].sum()):
        reading.warn(
            f"The split in {without_folders(where)} and the graph's differ on whether {contested:,} nodes are test "
            "nodes, so those are not audited. If the model was trained with its own split, also give that table with "
            f"{NodeOptions.split}."
        )
    return own
