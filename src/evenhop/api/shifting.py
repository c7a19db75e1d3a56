"""Stress tests without a model: shifted splits, rewired graphs and the theorem."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from evenhop.api.graphs import load_with_classes
from evenhop.api.keywords import ReadingKeywords
from evenhop.api.results import Report
from evenhop.graph import SPLIT_NAMES, Array, Graph
from evenhop.results.document import Document
from evenhop.sources.write import write_graph, write_split
from evenhop.support import defaults
from evenhop.support.files import PathLike


class Split(Report):
    """A shifted split. Any verb takes `split=result.masks`."""

    def __init__(self, document: Document, ids: Array, codes: Array) -> None:
        super().__init__(document)
        self._ids, self._codes = ids, codes

    @property
    def masks(self) -> dict[str, Array]:
        """For "train", "val" and "test", true or false for each node in the graph's order."""
        return {part: self._codes == code for code, part in enumerate(SPLIT_NAMES)}

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """As `Report.save`; a name that ends in .csv gets the columns id and split."""
        if Path(path).suffix.lower() == ".csv":
            self._write_csv(Path(path))
        else:
            super().save(path, force=force)

    def _write_csv(self, path: Path) -> None:
        write_split(path, self._ids, self._codes)

    def _write_folder(self, folder: Path) -> None:
        self._write_csv(folder / "split.csv")
        super()._write_folder(folder)


def split(
    graph: Any = None,
    *,
    gamma: float,
    by: str = defaults.SHIFT_BY,
    bins: int = defaults.BINS,
    scaled: bool = defaults.SHIFT_IS_SCALED,
    seed: int = defaults.SEED,
    **options: Unpack[ReadingKeywords],
) -> Split:
    """Put the common kinds of node in training and the rare kinds in test.

    Args:
        gamma: 0 is no shift, and 3 is the paper's.
        by: "homophily" or "degree".
        scaled: keep the test share at 20%. False is the paper's bare formula, whose sizes drift with `gamma`.
    """
    from evenhop.shift.splits import shifted_split

    loaded = load_with_classes(graph, **options)
    codes, document = shifted_split(loaded, gamma, by=by, bins=bins, scaled=scaled, seed=seed)
    return Split(document, loaded.ids, codes)._made_from(graph, *options.values())


@dataclass(frozen=True)
class ShiftedSplit:
    """`split` as a PyG transform: a shallow copy of the `Data` gets three masks. A `y` of -1 is unlabelled."""

    gamma: float
    by: str = defaults.SHIFT_BY
    bins: int = defaults.BINS
    scaled: bool = defaults.SHIFT_IS_SCALED
    seed: int = defaults.SEED

    def __call__(self, data: Any) -> Any:
        import torch

        shifted = copy.copy(data)
        for part in SPLIT_NAMES:
            shifted[f"{part}_mask"] = None
        result = split(
            shifted, gamma=self.gamma, by=self.by, bins=self.bins, scaled=self.scaled, seed=self.seed, unlabelled=-1
        )
        for part, mask in result.masks.items():
            shifted[f"{part}_mask"] = torch.tensor(mask, device=data.y.device)
        return shifted


class Rewiring(Report):
    """A rewired `graph`, and the account of what changed. Saved as a folder, it is a graph folder."""

    def __init__(self, document: Document, graph: Graph) -> None:
        super().__init__(document)
        self.graph = graph

    def _write_folder(self, folder: Path) -> None:
        write_graph(folder, self.graph)
        super()._write_folder(folder)


def rewire(
    graph: Any = None,
    *,
    beta: Sequence[float] | None = None,
    histogram: Sequence[float] | None = None,
    bins: int | None = None,
    mode: str = defaults.REWIRING_MODE,
    seed: int = defaults.SEED,
    **options: Unpack[ReadingKeywords],
) -> Rewiring:
    """Move edges until local homophily follows Beta(`*beta`) over `bins` bins (5), or a `histogram` of weights.

    The mode "keep-degrees" exchanges edge ends; "paper" is Loveland and Koutra's, which changes degrees.
    """
    from evenhop.shift import goals, rewiring

    goal = goals.goal_histogram(beta, histogram, bins)
    rewired, document = rewiring.rewire(load_with_classes(graph, **options), goal, mode, seed)
    return Rewiring(document, rewired)._made_from(graph, *options.values())


def theorem(
    *,
    nodes: int = defaults.THEOREM_NODES,
    class_zero: int = defaults.THEOREM_CLASS_ZERO,
    degree: int = defaults.THEOREM_DEGREE,
    homophily: float = defaults.THEOREM_HOMOPHILY,
    label_signal: float = defaults.THEOREM_LABEL_SIGNAL,
    attribute_signal: float = defaults.THEOREM_ATTRIBUTE_SIGNAL,
    noise: float = defaults.THEOREM_NOISE,
    fits: int = defaults.THEOREM_FITS,
    seed: int = defaults.SEED,
) -> Report:
    """A linear model's gap against the shift α: as Loveland and Koutra print it, corrected, and simulated."""
    from evenhop.shift.theory import LinearModel, gap_curve

    model = LinearModel(
        nodes=nodes,
        class_zero=class_zero,
        degree=degree,
        homophily=homophily,
        label_signal=label_signal,
        attribute_signal=attribute_signal,
        noise=noise,
    )
    return Report(gap_curve(model, fits, seed))
