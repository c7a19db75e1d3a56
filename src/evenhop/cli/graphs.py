"""Commands on graphs alone."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import evenhop
from evenhop.cli.flags import Force, GraphArgument, GraphFlags, Json, Numbers, Seed, given
from evenhop.cli.output import announce, check_folder, present, save_and_present
from evenhop.support.files import check_output_csv, check_output_file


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

    Example: evenhop export tolokers-fair --out tolokers

    Args:
        out: The graph folder to write.
    """
    check_folder(out, force)
    loaded = evenhop.load(graph, **given(reading))
    evenhop.export(loaded, out=out, force=force)
    announce("Graph", out, loaded.nodes, json)


def split(
    graph: GraphArgument = None,
    /,
    *,
    gamma: float,
    out: Path,
    by: Literal["homophily", "degree"] = "homophily",
    bins: int = 5,
    bare: Annotated[bool, Parameter(show_default=False)] = False,
    seed: Seed = 0,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Split nodes so that the common kinds train and the rare kinds test.

    Example: evenhop split tolokers-fair --gamma 3 --out shifted.csv

    Args:
        gamma: The strength of the shift: 0 is none, and 3 is the paper's.
        out: A .csv file for the columns id and split. A page with the distributions goes beside it.
        by: What to shift.
        bins: The number of bins.
        bare: Use the paper's formula as it is, without keeping the test share at 20%.
    """
    table, page = check_output_csv(out, force), check_output_file(out.with_suffix(".html"), force)
    result = evenhop.split(graph, gamma=gamma, by=by, bins=bins, scaled=not bare, seed=seed, **given(reading))
    result._write_csv(table)
    result.save(page)
    present(result, json, page)


def rewire(
    graph: GraphArgument = None,
    /,
    *,
    out: Path,
    beta: tuple[float, float] | None = None,
    histogram: Numbers = None,
    bins: int | None = None,
    mode: Literal["keep-degrees", "paper"] = "keep-degrees",
    seed: Seed = 0,
    json: Json = False,
    force: Force = False,
    reading: GraphFlags | None = None,
) -> None:
    """Move edges until local homophily follows a goal distribution.

    Example: evenhop rewire penn94-fair --beta 10 3 --out homophilous

    Args:
        out: The graph folder to write, with rewiring.json and report.html.
        beta: The goal, as the two shapes of a Beta distribution.
        histogram: The goal, as a weight for each bin.
        bins: The number of bins. By default 5.
        mode: Exchange edge ends, or use the paper's method, which changes degrees.
    """
    check_folder(out, force)
    result = evenhop.rewire(graph, beta=beta, histogram=histogram, bins=bins, mode=mode, seed=seed, **given(reading))
    save_and_present(result, out, json)


def theorem(
    *,
    out: Path | None = None,
    nodes: int = 2000,
    class_zero: int = 800,
    degree: int = 10,
    homophily: float = 0.8,
    label_signal: float = 1.0,
    attribute_signal: float = 0.7,
    noise: float = 0.1,
    fits: int = 2000,
    seed: Seed = 0,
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
    check_folder(out, force)
    result = evenhop.theorem(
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
    save_and_present(result, out, json)
