"""One training epoch beside PyTorch Geometric's, with the same threads, width, depth, dropout and optimiser.

python benchmarks/epoch.py [--threads 1] [--device cpu] [DATASET ...]
"""

import argparse
import warnings
from collections.abc import Callable

import torch
import torch.nn.functional as F
from timing import interleaved_medians, print_table
from torch_geometric.nn import GATConv, GCNConv
from torch_geometric.utils import to_torch_csr_tensor

from evenhop.datasets.catalog import load_dataset
from evenhop.methods import Inputs
from evenhop.methods.fitting import Recipe, set_up, with_split
from evenhop.methods.loop import train_epoch
from evenhop.methods.memory import reusing_memory
from evenhop.nn.sparse import SparseMatrix

WIDTH, HEADS = 32, 4
Epoch = Callable[[], object]


def pyg_epoch(
    first: torch.nn.Module, second: torch.nn.Module, x: torch.Tensor, edges: torch.Tensor, data: Inputs
) -> Epoch:
    layers = torch.nn.ModuleList([first, second]).to(x.device)
    optimizer = torch.optim.Adam(layers.parameters(), lr=0.01, weight_decay=5e-4, fused=True)

    def epoch() -> float:
        optimizer.zero_grad()
        logits = second(F.dropout(first(x, edges).relu(), 0.5), edges)
        loss = F.cross_entropy(logits[data.train], data.y[data.train])
        loss.backward()
        optimizer.step()
        return loss.item()

    return epoch


def gcn_products(data: Inputs, classes: int) -> Epoch:
    """The sparse and dense products of our GCN epoch, forward and backward, and nothing else."""
    gcn, x, device = data.structure.gcn, data.x, data.structure.device
    first, second = torch.rand(x.shape[1], WIDTH, device=device), torch.rand(WIDTH, classes, device=device)

    def products() -> float:
        narrow = not isinstance(x, SparseMatrix) and x.shape[1] < WIDTH
        start = gcn @ x if narrow else x
        hidden = start @ first if narrow else gcn @ (start @ first)
        back = gcn @ (gcn @ (hidden @ second))
        of_hidden, _ = back @ second.T, hidden.T @ back
        return float((start.T @ (of_hidden if narrow else gcn @ of_hidden))[0, 0])

    return products


@reusing_memory()
def measure(name: str, device: torch.device) -> dict[str, float]:
    graph = with_split(load_dataset(name), 0)

    def ours(method: str) -> tuple[Epoch, Inputs]:
        recipe = Recipe.resolve(method, None, {"width": WIDTH}, graph.benchmark)
        trained, data = set_up(graph, recipe, None, 0, device)
        optimizers = trained.network.optimizers()
        return lambda: train_epoch(trained.network, data, optimizers).item(), data

    gcn, data = ours("gcn")
    x, edges, classes = data.dense_x, data.edge_index, len(graph.classes)
    csr = to_torch_csr_tensor(edges, size=(graph.nodes, graph.nodes))

    def pyg_gcn(features: torch.Tensor, adjacency: torch.Tensor) -> Epoch:
        layers = GCNConv(x.shape[1], WIDTH, cached=True), GCNConv(WIDTH, classes, cached=True)
        return pyg_epoch(*layers, features, adjacency, data)

    attention = GATConv(x.shape[1], WIDTH // HEADS, heads=HEADS), GATConv(WIDTH, classes)
    return interleaved_medians(
        {
            "PyG GCN, CSR (the comparator)": pyg_gcn(x, csr),
            "PyG GCN, edge_index": pyg_gcn(x, edges),
            "PyG GCN, CSR, sparse features": pyg_gcn(x.to_sparse_csr(), csr),
            "evenhop GCN": gcn,
            "its products alone": gcn_products(data, classes),
            "evenhop DegFair-GCN": ours("degfair")[0],
            "PyG GAT": pyg_epoch(*attention, x, edges, data),
            "evenhop GAT": ours("gat")[0],
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", nargs="*", default=["chameleon", "squirrel", "tolokers-fair"])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "Sparse")
    torch.set_num_threads(arguments.threads)
    times = [measure(name, torch.device(arguments.device)) for name in arguments.datasets]
    rows = [[f"{what}, ms", *(f"{1000 * each[what]:.1f}" for each in times)] for what in times[0]]
    comparator = "PyG GCN, CSR (the comparator)"
    for label, slow, fast in (
        ("GCN speed-up (target 8×)", comparator, "evenhop GCN"),
        ("DegFair-GCN speed-up (target 3×)", comparator, "evenhop DegFair-GCN"),
        ("GAT speed-up (target 2×)", "PyG GAT", "evenhop GAT"),
        ("GCN epoch over its products", "evenhop GCN", "its products alone"),
    ):
        rows.append([f"**{label}**", *(f"**{each[slow] / each[fast]:.1f}×**" for each in times)])
    print_table(["One epoch", *arguments.datasets], rows)


if __name__ == "__main__":
    main()
