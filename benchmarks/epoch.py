"""One training epoch beside PyTorch Geometric's, with the same threads, width, depth, dropout and optimiser.

python benchmarks/epoch.py [--threads 1] [--device cpu] [--compile] [DATASET ...]

A method's *bare products* are the matrix products that its epoch cannot do without, each made by the fastest routine
that we have, with nothing between them. An epoch over their time is how far it is from its floor.
"""

import argparse
import statistics
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
import torch.nn.functional as F
from timing import interleaved_medians, print_table
from torch_geometric.nn import GATConv, GCNConv
from torch_geometric.utils import to_torch_csr_tensor

from evenhop.datasets.catalog import load_dataset
from evenhop.methods import Inputs
from evenhop.methods.fitting import Recipe, set_up, with_split
from evenhop.methods.loop import at_most_threads, threads_for, train_epoch
from evenhop.methods.memory import reusing_memory
from evenhop.nn.dense import product, transposed_product
from evenhop.nn.sparse import Features, SparseMatrix

WIDTH, HEADS = 32, 4
DEEP_WIDTH, DEEP_LAYERS = 64, 12
COMPARATOR = "PyG GCN, CSR (the comparator)"
OURS = ("GCN", "DegFair-GCN", "GAT", "deep GCN")
SPEED_UPS = {
    "GCN": (COMPARATOR, "evenhop GCN"),
    "DegFair-GCN": (COMPARATOR, "evenhop DegFair-GCN"),
    "GAT": ("PyG GAT", "evenhop GAT"),
    "Deep GCN, 12 × 64": ("PyG deep GCN, CSR", "evenhop deep GCN"),
    "GCN, against compiled": ("PyG GCN, compiled", "evenhop GCN"),
    "GAT, against compiled": ("PyG GAT, compiled", "evenhop GAT"),
    **{f"{name}, over its bare products": (f"evenhop {name}", f"Bare products of {name}") for name in OURS},
    **{f"{name}, against one thread": (f"evenhop {name}, one thread", f"evenhop {name}") for name in OURS},
}
Epoch = Callable[[], object]


class TwoLayers(torch.nn.ModuleList):
    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        return self[1](F.dropout(self[0](x, edges).relu(), 0.5), edges)


class DeepGCN(torch.nn.Module):
    def __init__(self, widths: list[int], classes: int) -> None:
        super().__init__()
        self.convs = torch.nn.ModuleList(GCNConv(*sizes, cached=True) for sizes in pairwise(widths))
        self.skips = torch.nn.ModuleList(torch.nn.Linear(*sizes, bias=False) for sizes in pairwise(widths))
        self.norms = torch.nn.ModuleList(map(torch.nn.BatchNorm1d, widths[1:]))
        self.classifier = torch.nn.Linear(widths[-1], classes)

    def forward(self, x: torch.Tensor, edges: torch.Tensor) -> torch.Tensor:
        for conv, skip, norm in zip(self.convs, self.skips, self.norms, strict=True):
            x = F.dropout(norm(conv(x, edges) + skip(x)).relu(), 0.5)
        return self.classifier(x)


def pyg_epoch(
    network: torch.nn.Module, x: torch.Tensor, edges: torch.Tensor, data: Inputs, is_compiled: bool = False
) -> Epoch:
    optimizer = torch.optim.Adam(network.to(x.device).parameters(), lr=0.01, weight_decay=5e-4, fused=True)

    def plain_loss() -> torch.Tensor:
        return F.cross_entropy(network(x, edges)[data.train], data.y[data.train])

    # Once before compiling, so that the layers' caches are filled.
    plain_loss()
    loss_of = torch.compile(plain_loss, dynamic=False) if is_compiled else plain_loss

    def epoch() -> float:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss.item()

    return epoch


def bare_products(data: Inputs, maps: list[tuple[int | None, int]], spreads: list[tuple[SparseMatrix, int]]) -> Epoch:
    """Forward and backward. A map is the size of a weight, with None for the features. A spread has a width."""
    nodes, device = data.structure.nodes, data.structure.device

    def random(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device=device)

    def times(left: Features, right: torch.Tensor) -> torch.Tensor:
        return product(left, right) if isinstance(left, torch.Tensor) and left.is_cpu else left @ right

    def of_weight(x: Features, gradient: torch.Tensor) -> torch.Tensor:
        return transposed_product(x, gradient) if isinstance(x, torch.Tensor) and x.is_cpu else x.T @ gradient

    tall = {width: random(nodes, width) for *_, width in (*maps, *spreads)}
    weights = [random(inputs or data.x.shape[1], outputs) for inputs, outputs in maps]

    def epoch() -> float:
        for (inputs, outputs), weight in zip(maps, weights, strict=True):
            x = tall[inputs] if inputs else data.x
            times(x, weight), of_weight(x, tall[outputs])
            if inputs:
                times(tall[outputs], weight.T)
        for operator, width in spreads:
            last = operator.T @ (operator @ tall[width])
        return last[0, 0].item()

    return epoch


def floors(data: Inputs, classes: int) -> dict[str, Epoch]:
    """Dense features are spread once and for all, so a first layer that is linear in them needs no spread."""
    whole, training = data.structure.gcn, data.structure.gcn.of_rows(data.train)
    first, two_maps = int(isinstance(data.x, SparseMatrix)), [(None, WIDTH), (WIDTH, classes)]
    deep_maps = [(None, DEEP_WIDTH)] * 2 + [(DEEP_WIDTH, DEEP_WIDTH)] * 2 * (DEEP_LAYERS - 1) + [(DEEP_WIDTH, classes)]
    shapes = {
        "GCN": (two_maps, [(whole, WIDTH)] * first + [(training, classes)]),
        # Beside the second layer's map, the first has its correction's. Those on the training nodes are left out.
        "DegFair-GCN": ([(None, WIDTH), *[(WIDTH, WIDTH)] * 2], [(whole, WIDTH)] * first + [(training, WIDTH)]),
        "GAT": (two_maps, [(whole, WIDTH), (whole, classes)]),
        "deep GCN": (deep_maps, [(whole, DEEP_WIDTH)] * (DEEP_LAYERS - 1 + first)),
    }
    return {f"Bare products of {name}": bare_products(data, *shape) for name, shape in shapes.items()}


@reusing_memory()
def measure(name: str, device: torch.device, with_compiled: bool) -> dict[str, float]:
    graph = with_split(load_dataset(name), 0)

    def ours(method: str, **settings: object) -> tuple[Epoch, Inputs]:
        recipe = Recipe.resolve(method, None, {"width": WIDTH} | settings, graph.benchmark)
        trained, data = set_up(graph, recipe, None, 0, device)
        optimizers = trained.network.optimizers()

        def epoch(threads: int = threads_for(trained.network, data)) -> float:
            with at_most_threads(threads):
                return train_epoch(trained.network, data, optimizers).item()

        return epoch, data

    gcn, data = ours("gcn")
    x, edges, classes = data.dense_x, data.edge_index, len(graph.classes)
    csr = to_torch_csr_tensor(edges, size=(graph.nodes, graph.nodes))

    def pyg_gcn(features: torch.Tensor, adjacency: torch.Tensor, is_compiled: bool = False) -> Epoch:
        layers = GCNConv(x.shape[1], WIDTH, cached=True), GCNConv(WIDTH, classes, cached=True)
        return pyg_epoch(TwoLayers(layers), features, adjacency, data, is_compiled)

    def pyg_gat(is_compiled: bool = False) -> Epoch:
        layers = GATConv(x.shape[1], WIDTH // HEADS, heads=HEADS), GATConv(WIDTH, classes)
        return pyg_epoch(TwoLayers(layers), x, edges, data, is_compiled)

    epochs = {
        COMPARATOR: pyg_gcn(x, csr),
        "PyG GCN, edge_index": pyg_gcn(x, edges),
        "PyG GCN, CSR, sparse features": pyg_gcn(x.to_sparse_csr(), csr),
        "evenhop GCN": gcn,
        "evenhop DegFair-GCN": ours("degfair")[0],
        "PyG GAT": pyg_gat(),
        "evenhop GAT": ours("gat")[0],
        "PyG deep GCN, CSR": pyg_epoch(DeepGCN([x.shape[1], *[DEEP_WIDTH] * DEEP_LAYERS], classes), x, csr, data),
        "evenhop deep GCN": ours(
            "deep-gcn", width=DEEP_WIDTH, depth=DEEP_LAYERS, dropout=0.5, norm="batch", residual=True
        )[0],
        **floors(data, classes),
    }
    if torch.get_num_threads() > 1:
        epochs |= {f"evenhop {each}, one thread": partial(epochs[f"evenhop {each}"], 1) for each in OURS}
    if with_compiled:
        torch.compiler.reset()
        epochs |= {"PyG GCN, compiled": pyg_gcn(x, edges, is_compiled=True), "PyG GAT, compiled": pyg_gat(True)}
    return interleaved_medians(epochs, rounds=5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["chameleon", "squirrel", "tolokers-fair"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--compile", action="store_true", help="also PyG under torch.compile; needs a C++ compiler")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_num_threads(arguments.threads)
    times = [measure(name, torch.device(arguments.device), arguments.compile) for name in arguments.datasets]
    rows = [[f"{what}, ms", *(f"{1000 * each[what]:.1f}" for each in times), ""] for what in times[0]]
    for label, (slow, fast) in SPEED_UPS.items():
        if slow in times[0]:
            ratios = [each[slow] / each[fast] for each in times]
            rows.append(
                [f"**{label}**", *(f"**{each:.1f}×**" for each in (*ratios, statistics.geometric_mean(ratios)))]
            )
    print_table(["One epoch", *arguments.datasets, "Geometric mean"], rows)


if __name__ == "__main__":
    main()
