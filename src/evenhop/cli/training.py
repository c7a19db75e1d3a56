"""Commands that train one model, or use it."""

from __future__ import annotations

from pathlib import Path

import evenhop
from evenhop.cli.flags import (
    AuditFlags,
    Backbone,
    Device,
    Force,
    GraphArgument,
    GraphFlags,
    GroupAxis,
    Json,
    MethodSettings,
    Seed,
    assignments,
    given,
)
from evenhop.cli.output import announce, present
from evenhop.support import defaults
from evenhop.support.progress import say


def demo(*, out: Path = Path("evenhop-demo"), json: Json = False, force: Force = False) -> None:
    """Plant a bias in a generated graph, find it and its cause, and lift the failed groups. It needs no network.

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
        print(to_text(demo_page(result._record)))
    say(f"Before: {out / 'model' / 'report.html'}\nAfter:  {out / 'repaired' / 'report.html'}")


def train(
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    method: str = defaults.METHOD,
    backbone: Backbone = None,
    group: GroupAxis = None,
    settings: MethodSettings = None,
    batch_size: int | None = None,
    seed: Seed = defaults.SEED,
    device: Device = defaults.DEVICE,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
    auditing: AuditFlags | None = None,
) -> None:
    """Train a method, save it, and audit it on the test nodes.

    Example: evenhop train my-graph --method degfair --seed 1 --set epochs=100 --out run

    Args:
        method: even (ours), constant, mlp, gcn, gat, sage, gnn, link, linkx, gpr-gnn, degfair, dsgcn, residual2vec,
            tail-gnn, graphpatcher, fairwalk, cfc, fairgnn, fairadj, fairvgnn, fairsin, nifty, or module:Class.
        out: A folder for the model, predictions.csv, audit.json and report.html.
        batch_size: Train on sampled neighbourhoods of this many nodes, for a graph that does not fit.
    """
    from evenhop.api.invocation import audit_command
    from evenhop.support.outputs.folders import claim_folder

    chosen = assignments("--set", settings) | ({} if batch_size is None else {"batch_size": str(batch_size)})
    options = given(reading, auditing)
    with claim_folder(out, force) as output:
        model = evenhop.train(
            graph, method, backbone=backbone, group=group, settings=chosen, seed=seed, device=device, **options
        )
        model._publish(output)
    present(model.audit, json, out / "report.html")
    if model.audit.findings:
        command = audit_command(graph, options | {"predictions": out / "predictions.csv"}, len(model.predictions))
        if command is not None:
            say(f"For the commands that fix its findings, audit the saved predictions:\n  {command}")


def predict(
    model: Path,
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    method: str | None = None,
    backbone: str | None = None,
    device: Device = defaults.DEVICE,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Predict every node of a graph with a saved model.

    Example: evenhop predict run my-graph --out predicted.csv

    Args:
        model: The folder that `train` wrote.
        out: A CSV file for id, prediction and a score for each class.
        method: module:Class, if the model was trained with your own method.
        backbone: module:Class, if it was trained with your own backbone.
    """
    from evenhop.sources.input_files import inputs_of
    from evenhop.support.outputs.tables import claim_table

    with claim_table(out, force, inputs_of(graph, given(reading))) as output:
        loaded = evenhop.load_model(model, method=method, backbone=backbone)
        predictions = evenhop.predict(loaded, graph, device=device, **given(reading))
        with output.publishing() as folder:
            predictions.save(folder / out.name)
    announce("Predictions", out, len(predictions), json)
