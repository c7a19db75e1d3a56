"""The whole path on a generated graph: train, audit, repair, report."""

from evenhop.api.graphs import export
from evenhop.api.repairing import Repair, repair
from evenhop.api.training import train
from evenhop.datasets.generated import planted_bias
from evenhop.support.files import PathLike, check_output_folder
from evenhop.support.progress import say


def demo(out: PathLike, *, force: bool = False) -> Repair:
    """Find planted bias in a GCN and repair it. `out` gets the folders graph, model and repaired."""
    folder, graph = check_output_folder(out, force), planted_bias()
    say(f"Generated {graph.nodes:,} nodes with planted degree and homophily bias; training a GCN on them")
    model = train(graph, "gcn", settings={"epochs": 200, "select": "last"})
    repaired = repair(graph, model.predictions, axis="degree_quantiles", tolerance=0)
    export(graph, out=folder / "graph", force=force)
    model.save(folder / "model", force=force)
    repaired.save(folder / "repaired", force=force)
    return repaired
