"""Commands that train, and so need the [train] extra."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

import evenhop
from evenhop.cli.flags import (
    Assignments,
    AuditFlags,
    Device,
    Force,
    GraphArgument,
    GraphFlags,
    Json,
    Names,
    Numbers,
    Seed,
    assignments,
    given,
)
from evenhop.cli.output import CRASHED, DONE, check_folder, present
from evenhop.support.errors import InputError
from evenhop.support.files import check_output_file
from evenhop.support.progress import say

Backbone = Annotated[str | None, Parameter(help="gcn, gat, sage or module:Class, where the method takes one.")]
GroupAxis = Annotated[
    str | None,
    Parameter(help="What a fair method evens out: degree or a column. By default the first --sensitive, or degree."),
]
MethodSettings = Annotated[Assignments, Parameter(name="--set", help="The method's settings: epochs=200 width=64.")]
Workers = Annotated[int | None, Parameter(help="Local processes. By default one for each core.")]
Ray = Annotated[str | None, Parameter(help="The address of a Ray cluster, or `local` to start one.")]


def demo(*, out: Path = Path("evenhop-demo"), json: Json = False, force: Force = False) -> None:
    """Train on a generated graph with planted bias, find the bias and repair it. It needs no network.

    Example: evenhop demo --out evenhop-demo

    Args:
        out: A folder for the graph, the model and the repair.
    """
    from evenhop.report.demo_page import demo_page
    from evenhop.report.terminal import to_text

    result = evenhop.demo(out, force=force)
    if json:
        present(result, json)
    else:
        print(to_text(demo_page(result.to_dict())))
    say(f"Before: {out / 'model' / 'report.html'}\nAfter:  {out / 'repaired' / 'report.html'}")


def train(
    graph: GraphArgument = None,
    /,
    *,
    method: str,
    out: Path,
    backbone: Backbone = None,
    group: GroupAxis = None,
    settings: MethodSettings = None,
    batch_size: int | None = None,
    seed: Seed = 0,
    device: Device = "cpu",
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    auditing: AuditFlags | None = None,
) -> None:
    """Train a method, save it, and audit it on the test nodes.

    Example: evenhop train chameleon --method degfair --seed 1 --set epochs=300 --out run

    Args:
        method: even (ours), constant, mlp, gcn, gat, sage, gnn, linkx, degfair, dsgcn, residual2vec, tail-gnn,
            fairwalk, cfc, fairgnn, fairadj, fairvgnn, nifty, or module:Class.
        out: A folder for the model, predictions.csv, audit.json and report.html.
        batch_size: Train on sampled neighbourhoods of this many nodes, for a graph that does not fit.
    """
    check_folder(out, force)
    chosen = assignments("--set", settings) | ({} if batch_size is None else {"batch_size": str(batch_size)})
    options = given(reading, auditing)
    model = evenhop.train(
        graph, method, backbone=backbone, group=group, settings=chosen, seed=seed, device=device, **options
    )
    model.save(out, force=True)
    present(model.audit, json, out / "report.html")


def predict(
    model: Path,
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    method: str | None = None,
    backbone: str | None = None,
    device: Device = "cpu",
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Predict every node of a graph with a saved model.

    Example: evenhop predict run chameleon --out predictions.csv

    Args:
        model: The folder that `train` wrote.
        out: A CSV file for id, prediction and a score for each class.
        method: module:Class, if the model was trained with your own method.
        backbone: module:Class, if it was trained with your own backbone.
    """
    check_output_file(out, force)
    loaded = evenhop.load_model(model, method=method, backbone=backbone)
    evenhop.predict(loaded, graph, device=device, **given(reading)).save(out)
    say(f"Predictions: {out}")


def study(
    source: str,
    /,
    *,
    out: Path | None = None,
    budget: Literal["quick", "standard", "full"] = "standard",
    list_only: Annotated[bool, Parameter(name="--list", show_default=False)] = False,
    workers: Workers = None,
    ray: Ray = None,
    device: Device = "cpu",
    json: Json = False,
    force: Force = False,
) -> int:
    """Run a grid of graphs, splits, methods and seeds. Run it again to do only what is missing.

    Example: evenhop study degree-fairness --budget quick --out study

    Args:
        source: degree-fairness, homophily-shift, or a TOML file.
        out: A folder for the runs and the tables.
        budget: quick takes minutes, standard about an hour on two cores, and full is the paper's own grid.
        list_only: Check the study and list its runs, without training.
    """
    if list_only:
        present(evenhop.list_runs(source, out=out, budget=budget), json)
        return DONE
    if out is None:
        raise InputError("Name a folder for the results with --out, or pass --list.")
    return _finish(
        evenhop.study(source, out=out, budget=budget, device=device, workers=workers, ray=ray, force=force), out, json
    )


def stress(
    graph: GraphArgument = None,
    /,
    *,
    method: Names,
    out: Path,
    backbone: Backbone = None,
    group: GroupAxis = None,
    settings: MethodSettings = None,
    gamma: Numbers = None,
    beta: list[tuple[float, float]] | None = None,
    no_rewiring: Annotated[bool, Parameter(show_default=False)] = False,
    seeds: int = 3,
    workers: Workers = None,
    ray: Ray = None,
    device: Device = "cpu",
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> int:
    """Show how methods degrade on your graph as the split shifts and the graph is rewired.

    Example: evenhop stress my-graph --method gcn even --sensitive region --out stress

    Args:
        method: Names, module:Class, or module:function for a function of (graph, seed).
        out: A folder for the runs and the page.
        gamma: The shifts. By default 0 1 2 3.
        beta: A goal to rewire to. Repeatable; by default 3 10 and 10 3.
        no_rewiring: Use the graph only as it is.
        seeds: How many seeds.
    """
    grid: dict[str, Any] = {"gammas": gamma, "betas": [] if no_rewiring else beta}
    result = evenhop.stress(
        graph,
        method,
        out=out,
        backbone=backbone,
        group=group,
        settings=assignments("--set", settings),
        seeds=seeds,
        device=device,
        workers=workers,
        ray=ray,
        force=force,
        **({name: values for name, values in grid.items() if values is not None} | given(reading)),
    )
    return _finish(result, out, json)


def _finish(result: evenhop.Study, out: Path, as_json: bool) -> int:
    present(result, as_json, out / "report.html")
    return CRASHED if result.failures else DONE
