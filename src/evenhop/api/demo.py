"""The whole path on a generated graph: train, audit, lift, compare."""

from typing import Any

from evenhop.api.public import function_of
from evenhop.api.repair_results import Repair
from evenhop.api.repairing import repair
from evenhop.api.training import train
from evenhop.datasets.generated import planted_bias
from evenhop.sources.write import write_graph
from evenhop.support.files import PathLike
from evenhop.support.options import RunOptions, commands
from evenhop.support.outputs.folders import claim_folder
from evenhop.support.progress import say


@function_of(commands.DEMO)
def demo(out: PathLike, **options: Any) -> Repair:
    """Plant a bias in a generated graph, train a GCN on it, audit that, and lift the failed groups.

    It needs the `[train]` extra, and no network.

    Returns:
        The repair, whose `before` is the audit of the GCN.

    Raises:
        InputError: `out` holds files, or PyTorch is not installed.

    Examples:
        >>> import evenhop
        >>> repaired = evenhop.demo("evenhop-demo")
        >>> repaired.before.status, repaired.accuracy > repaired.before.accuracy
        ('gaps', True)
    """
    with claim_folder(out, RunOptions.of(options).force) as output:
        graph = planted_bias()
        say(f"Generated {graph.nodes:,} nodes with planted degree and homophily bias; training a GCN on them")
        model = train(graph, "gcn", settings={"epochs": 200, "select": "last"})
        repaired = repair(graph, model.predictions, fix="lift", model_name="gcn")
        with output.publishing() as folder:
            write_graph(folder / "graph", graph)
            model._write_folder(folder / "model")
            repaired._write_folder(folder / "repaired")
    return repaired
