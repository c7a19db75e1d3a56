"""From a name, or `module:Class`, to a method or a backbone."""

from collections.abc import Callable
from typing import TypeVar

from torch import nn

from evenhop.methods.base import Method
from evenhop.nn.layers import GATLayer, GCNLayer, LayerFactory, PyGLayer, SAGELayer
from evenhop.support.errors import InputError, listing
from evenhop.support.importing import import_named

M = TypeVar("M", bound=type[Method])

BUILT_IN = {
    "constant": "plain:Constant",
    "mlp": "plain:MLP",
    "gcn": "plain:GCN",
    "gat": "plain:GAT",
    "sage": "plain:GraphSAGE",
    "gnn": "plain:GNN",
    "deep-gcn": "deep:DeepGCN",
    "deep-sage": "deep:DeepSAGE",
    "trees": "trees:Trees",
    "lift-alone": "lift_alone:LiftAlone",
    "linkx": "linkx:LINKX",
    "dsgcn": "dsgcn:DSGCN",
    "residual2vec": "residual2vec:Residual2Vec",
    "tail-gnn": "tail_gnn:TailGNN",
    "fairwalk": "fairwalk:FairWalk",
    "cfc": "cfc:CFC",
    "fairgnn": "fairgnn:FairGNN",
    "fairadj": "fairadj:FairAdj",
    "fairvgnn": "fairvgnn:FairVGNN",
    "nifty": "nifty:NIFTY",
    "link": "link:LINK",
    "gpr-gnn": "gpr_gnn:GPRGNN",
    "graphpatcher": "graphpatcher:GraphPatcher",
    "fairsin": "fairsin:FairSIN",
    "even": "even:Even",
    "degfair": "degfair:DegFair",
}
_LAYERS: dict[str, LayerFactory] = {"gcn": GCNLayer, "gat": GATLayer, "sage": SAGELayer}
_registered: dict[str, type[Method]] = {}


def register(name: str) -> Callable[[M], M]:
    """A class decorator that lets `name` stand for your method, in `train` and in studies.

    The name holds only in this process. On the command line, name the method as `module:Class`.

    Args:
        name: The method's name. Registering a name again replaces the earlier method.

    Returns:
        A decorator for a subclass of `Method`, which returns the class unchanged.

    Raises:
        InputError: If `name` has a colon, or is that of a built-in method.

    Examples:
        >>> import torch
        >>> from torch_geometric.data import Data
        >>> import evenhop
        >>> from evenhop.methods import Method, register
        >>> @register("logistic")
        ... class Logistic(Method):
        ...     def __init__(self, settings, task):
        ...         super().__init__(settings, task)
        ...         self.linear = torch.nn.Linear(task.features, task.classes)
        ...
        ...     def forward(self, data):
        ...         return self.linear(data.dense_x)

        Train it on a ring of 200 nodes, whose features give their class away:

        >>> nodes = torch.arange(200)
        >>> ring = Data(x=torch.eye(2)[nodes % 2], y=nodes % 2, edge_index=torch.stack([nodes, nodes.roll(1)]))
        >>> model = evenhop.train(ring, "logistic", settings={"epochs": 20, "learning_rate": 0.1}, progress=False)
        >>> model.audit.accuracy
        1.0
    """
    if ":" in name:
        raise InputError(f"Cannot register {name!r}: the name has a colon.")
    if name in BUILT_IN:
        raise InputError(
            f"Cannot register {name!r}: the name is built in. Choose another. A model of yours that was saved under "
            "this name opens with `load_model(folder, method=YourClass)`."
        )

    def add(method: M) -> M:
        _registered[name] = method
        return method

    return add


def is_registered(name: str) -> bool:
    return name in _registered


def find_method(name: str | type[Method]) -> type[Method]:
    found: object = name
    if name in _registered:
        found = _registered[str(name)]
    elif name in BUILT_IN:
        found = import_named(f"evenhop.methods.zoo.{BUILT_IN[str(name)]}")
    elif isinstance(name, str) and ":" in name:
        found = import_named(name)
    elif isinstance(name, str):
        names = listing([*BUILT_IN, *_registered], 60)
        raise InputError(f"There is no method {name!r}. Choose from {names}, or module:Class.")
    if not (isinstance(found, type) and issubclass(found, Method)):
        raise InputError(
            f"{name} is not a subclass of evenhop.methods.Method. A function that trains a model of its own goes to "
            "`study` or `stress`."
        )
    return found


def choose_backbone(name: str, method: type[Method], backbone: str | None) -> str | None:
    """The backbone that was asked for, once it is checked, or else the method's default."""
    if backbone is None:
        return method.backbones[0] if method.backbones else None
    if ":" in str(backbone) and method.takes_custom_backbone:
        layer_factory(backbone)  # only to fail now if it cannot be imported
    elif backbone not in method.backbones:
        choices = [*method.backbones, "module:Class"] if method.takes_custom_backbone else list(method.backbones)
        hint = f"Choose from {listing(choices)}" if choices else "It takes none; the method 'gnn' takes any"
        raise InputError(f"{name} does not run on the backbone {backbone!r}. {hint}.")
    return backbone


def layer_factory(backbone: str | None) -> LayerFactory:
    """A built-in layer, or a PyG-style class that is built as `Class(in_channels, out_channels)`."""
    name = backbone or "gcn"
    if name in _LAYERS:
        return _LAYERS[name]
    layer = import_named(name)
    if not (isinstance(layer, type) and issubclass(layer, nn.Module)):
        raise InputError(f"The backbone {name} is not a torch.nn.Module class.")
    return lambda inputs, outputs: PyGLayer(layer(inputs, outputs))
