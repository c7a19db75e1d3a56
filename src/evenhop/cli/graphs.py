"""Commands on graphs alone."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import evenhop
from evenhop.cli.flags import Force, GraphArgument, GraphFlags, Json, Numbers, Seed, given
from evenhop.cli.output import announce, present, run_and_present
from evenhop.support import defaults


def datasets(*, json: Json = False) -> None:
    """List the named datasets, with their sizes, licences, citations and caveats.

    Example: evenhop datasets --json
    """
    present(evenhop.list_datasets(), json)


def export(
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Write a graph as nodes.csv, edges.csv and features.npz.

    Example: evenhop export --nodes nodes.csv --edges edges.csv --sensitive region --out graph-folder

    Args:
        out: The graph folder to write.
    """
    from evenhop.api.graphs import load_and_export

    loaded = load_and_export(graph, out, force, **given(reading))
    announce("Graph", out, loaded.nodes, json)


def split(
    graph: GraphArgument = None,
    /,
    *,
    gamma: float,
    out: Path,
    by: Literal["homophily", "degree"] = defaults.SHIFT_BY,
    bins: int = defaults.BINS,
    bare: Annotated[bool, Parameter(show_default=False)] = False,
    seed: Seed = defaults.SEED,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Split nodes so that the common kinds train and the rare kinds test.

    Example: evenhop split my-graph --gamma 3 --out shifted.csv

    Args:
        gamma: The strength of the shift: 0 is none, and 3 is the paper's.
        out: A .csv file for the columns id and split. A page with the distributions goes beside it.
        by: What to shift.
        bins: The number of bins.
        bare: Use the paper's formula as it is, without keeping the test share at 20%.
    """
    from evenhop.sources.input_files import inputs_of
    from evenhop.support.outputs.tables import claim_table

    with claim_table(out, force, inputs_of(graph, given(reading)), with_page=True) as output:
        result = evenhop.split(graph, gamma=gamma, by=by, bins=bins, scaled=not bare, seed=seed, **given(reading))
        with output.publishing() as folder:
            result._write_csv(folder / out.name)
            result.save(folder / out.with_suffix(".html").name)
    present(result, json, output.page)


def rewire(
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    beta: tuple[float, float] | None = None,
    histogram: Numbers = None,
    bins: int | None = None,
    mode: Literal["keep-degrees", "paper"] = defaults.REWIRING_MODE,
    seed: Seed = defaults.SEED,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Move edges until local homophily follows a goal distribution.

    Example: evenhop rewire my-graph --beta 10 3 --out homophilous

    Args:
        out: The graph folder to write, with rewiring.json and report.html.
        beta: The goal, as the two shapes of a Beta distribution.
        histogram: The goal, as a weight for each bin.
        bins: The number of bins. By default 5.
        mode: Exchange edge ends, or use the paper's method, which changes degrees.
    """
    options = given(reading)
    work = partial(evenhop.rewire, graph, beta=beta, histogram=histogram, bins=bins, mode=mode, seed=seed, **options)
    run_and_present(work, out, force, json)


def theorem(
    *,
    out: Path | None = None,
    nodes: int = defaults.THEOREM_NODES,
    class_zero: int = defaults.THEOREM_CLASS_ZERO,
    degree: int = defaults.THEOREM_DEGREE,
    homophily: float = defaults.THEOREM_HOMOPHILY,
    label_signal: float = defaults.THEOREM_LABEL_SIGNAL,
    attribute_signal: float = defaults.THEOREM_ATTRIBUTE_SIGNAL,
    noise: float = defaults.THEOREM_NOISE,
    fits: int = defaults.THEOREM_FITS,
    seed: Seed = defaults.SEED,
    json: Json = False,
    force: Force = False,
) -> None:
    """Plot a linear model's gap against a homophily shift: as printed, corrected and simulated.

    Example: evenhop theorem --homophily 0.8 --degree 10 --out theorem

    Args:
        out: A folder for theorem.json and report.html.
        nodes: Training nodes, n.
        class_zero: How many of them are of class 0, k.
        degree: Every node's degree, d.
        homophily: The training nodes' homophily, h.
        label_signal: The mean of the feature that follows the label.
        attribute_signal: The mean of the feature that follows the attribute.
        noise: The features' standard deviation.
        fits: Simulated training sets.
    """
    work = partial(
        evenhop.theorem,
        nodes=nodes,
        class_zero=class_zero,
        degree=degree,
        homophily=homophily,
        label_signal=label_signal,
        attribute_signal=attribute_signal,
        noise=noise,
        fits=fits,
        seed=seed,
    )
    run_and_present(work, out, force, json)
