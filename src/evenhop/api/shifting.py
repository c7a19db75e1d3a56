"""Stress tests without a model: shifted splits, rewired graphs and the theorem."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evenhop.api.graphs import load_with_classes
from evenhop.api.keywords import GraphLike
from evenhop.api.public import claim_out, function_of
from evenhop.api.results import Report
from evenhop.graph import SPLIT_NAMES, Array, Graph
from evenhop.records.document import Document
from evenhop.sources.input_files import inputs_of
from evenhop.sources.write import write_graph, write_split
from evenhop.support.files import PathLike
from evenhop.support.options import RewiringOptions, RunOptions, SplitOptions, commands
from evenhop.support.options.command import require_given
from evenhop.support.outputs.tables import claim_table


class Split(Report):
    """A shifted split: what `split` returns. Any function takes `split=result.masks`."""

    def __init__(self, document: Document, ids: Array, codes: Array) -> None:
        super().__init__(document)
        self._ids, self._codes = ids, codes

    @property
    def masks(self) -> dict[str, Array]:
        """For "train", "val" and "test", true or false for each node in the graph's order."""
        return {part: self._codes == code for code, part in enumerate(SPLIT_NAMES)}

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the split.

        Args:
            path: As for `Report.save`. A name that ends in .csv gets the columns id and split.
            force: Write to a folder even if it holds files.
        """
        if Path(path).suffix.lower() == ".csv":
            self._inputs.refuse_overwriting(path, "The path")
            self._write_csv(Path(path))
        else:
            super().save(path, force=force)

    def _write_csv(self, path: Path) -> None:
        write_split(path, self._ids, self._codes)

    def _write_folder(self, folder: Path) -> None:
        self._write_csv(folder / "split.csv")
        super()._write_folder(folder)


@function_of(commands.SPLIT)
def split(graph: GraphLike = None, *, gamma: float, **options: Any) -> Split:
    """Split the nodes so that the common kinds are for training and the rare kinds for testing.

    This is Loveland and Koutra's test of how a model does on nodes unlike those that it was trained on.

    Returns:
        The split. Pass its `masks` to any function as `split`.

    Raises:
        InputError: The graph cannot be read, or an argument is outside its limits.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> shifted = evenhop.split(club, gamma=3, label_column="club")
        >>> sorted(shifted.masks), len(shifted.masks["test"])
        (['test', 'train', 'val'], 34)
    """
    options["gamma"] = gamma
    require_given([SplitOptions.gamma], options)
    run, inputs = RunOptions.of(options), inputs_of(graph, options)
    if run.out is None:
        return _split(graph, options)._made_from(inputs)
    with claim_table(Path(run.out), run.force, inputs, with_page=True) as output:
        result = _split(graph, options)._made_from(inputs)
        with output.publishing() as folder:
            result._write_csv(folder / output.table.name)
            result.save(folder / output.table.with_suffix(".html").name)
    return result


def _split(graph: GraphLike, options: Mapping[str, Any]) -> Split:
    from evenhop.shift.splits import shifted_split

    own, seed, loaded = SplitOptions.of(options), RunOptions.of(options).seed, load_with_classes(graph, options)
    scaled = own.scaled and not own.bare
    codes, document = shifted_split(loaded, own.gamma, by=own.by, bins=own.bins, scaled=scaled, seed=seed)
    return Split(document, loaded.ids, codes)


@dataclass(frozen=True)
class ShiftedSplit:
    """`split` as a PyG transform. Called on a `Data`, it gives a shallow copy with three new masks.

    A `y` of -1 is unlabelled.

    Attributes:
        gamma: The strength of the shift. 0 is none, and 3 is the paper's.
        by: What makes a kind of node: "homophily" or "degree".
        bins: How many kinds there are.
        scaled: Keep the test share at 20%.
        seed: The same seed gives the same split.

    Examples:
        >>> import evenhop
        >>> from torch_geometric.datasets import KarateClub
        >>> data = evenhop.ShiftedSplit(gamma=3)(KarateClub()[0])
        >>> int((data.train_mask | data.val_mask | data.test_mask).sum())
        34
    """

    gamma: float
    by: str = SplitOptions.by.default
    bins: int = SplitOptions.bins.default
    scaled: bool = SplitOptions.scaled.default
    seed: int = RunOptions.seed.default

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
    """The account of what changed: what `rewire` returns. Saved as a folder, it is a graph folder."""

    def __init__(self, document: Document, graph: Graph) -> None:
        super().__init__(document)
        self.graph: Graph = graph
        """The same nodes, with the new edges."""

    def _write_folder(self, folder: Path) -> None:
        write_graph(folder, self.graph)
        super()._write_folder(folder)


@function_of(commands.REWIRE)
def rewire(graph: GraphLike = None, **options: Any) -> Rewiring:
    """Move a graph's edges until its local homophily follows a distribution of your choice.

    Returns:
        The new `graph`, and how near it came to the goal. Degrees can forbid a goal, and the result then says so.

    Raises:
        InputError: The graph cannot be read, or there is not exactly one goal.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> before = evenhop.load(club, label_column="club")
        >>> after = evenhop.rewire(before, beta=(3, 10)).graph
        >>> after.homophily() < before.homophily(), after.degree().tolist() == before.degree().tolist()
        (True, True)
    """
    from evenhop.shift import goals, rewiring

    own, seed = RewiringOptions.of(options), RunOptions.of(options).seed
    goal = goals.goal_histogram(own.beta, own.histogram, own.bins)
    with claim_out(options) as publish:
        rewired, document = rewiring.rewire(load_with_classes(graph, options), goal, own.mode, seed)
        return publish(Rewiring(document, rewired)._made_from(inputs_of(graph, options)))


@function_of(commands.THEOREM)
def theorem(**options: Any) -> Report:
    """Work out Loveland and Koutra's theorem: how a linear model's gap grows as test nodes' homophily shifts by α.

    Returns:
        For each α, the gap by the formula as it is printed, by the corrected formula, and in the simulation.

    Raises:
        InputError: An argument is outside its limits, or the gap is undefined at this degree and homophily.

    Examples:
        >>> import evenhop
        >>> point = evenhop.theorem(homophily=0.8, fits=200).to_dict()["points"][-1]
        >>> point["alpha"], round(point["corrected"], 1), round(point["simulated"], 1)
        (0.2, 0.4, 0.4)
    """
    from evenhop.shift.theory import LinearModel, gap_curve

    with claim_out(options) as publish:
        return publish(Report(gap_curve(LinearModel.of(options), RunOptions.of(options).seed)))
