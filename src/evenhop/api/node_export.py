"""A row for each audited node, with the groups and the findings that it falls under."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import UNSET

from evenhop.records.audit import AuditRecord
from evenhop.reduce import HeldModel
from evenhop.reduce.audited import select, select_classified
from evenhop.reduce.axes import make_axes
from evenhop.reduce.engines import Engine
from evenhop.reduce.listing import Listing
from evenhop.reduce.reducer import Named
from evenhop.report.wording.findings import failed_and_other
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike, is_url
from evenhop.support.options import AuditOptions, RunOptions
from evenhop.support.outputs.inputs import InputFiles

_WRITERS = {".csv": Listing.write_csv, ".parquet": Listing.write_parquet, ".pq": Listing.write_parquet}


def check_export(path: PathLike, inputs: InputFiles) -> Path | str:
    if is_url(path):
        return path
    if not isinstance(path, str | Path) or Path(path).suffix.lower() not in _WRITERS or Path(path).is_dir():
        raise InputError(
            f"{AuditOptions.export_nodes} is {str(path)!r}; give a file name that ends in .csv or .parquet."
        )
    inputs.refuse_overwriting(path, AuditOptions.export_nodes)
    return Path(path)


def check_url(url: str, engine: Engine, force: bool) -> bool:
    """Whether an earlier export is there, to be replaced. Spark deletes all that a folder holds, so no other is."""
    if (columns := engine.columns_at(url)) is None:
        return False
    if not force:
        raise InputError(
            f"{url} already exists. Choose another {AuditOptions.export_nodes}, or pass {RunOptions.force(True)}."
        )
    if not {"id", "findings"} <= set(columns):
        raise InputError(
            f"{url} is not just an earlier export of nodes, or this run reads it. Choose another "
            f"{AuditOptions.export_nodes}."
        )
    return True


def export_nodes(path: Path | str, audit: AuditRecord, model: HeldModel[Any], *, replace: bool) -> None:
    nodes = model.graph.nodes
    if model.decisions is None:
        is_audited, values = select(model, model.split).is_audited, model.listed_values()
    else:
        audited = select_classified(model, model.split, model.decisions.positive)
        codes, is_audited = {"label": audited.labels, "prediction": audited.predicted}, audited.is_audited
        values = {name: Named(key.codes, key.size, audited.classes) for name, key in codes.items()}
    axes = {name: axis for name, axis in make_axes(model.graph, is_audited).items() if name in audit.axes}
    # Such as "1;3": the numbers, from 1, of the findings whose failed group holds the node.
    findings = {
        str(number): nodes.all_of(
            *(nodes.among(axes[on].key, [axes[on].groups.index(name)]) for on, name in place.items())
        )
        for number, place in enumerate(_failed_groups(audit), 1)
        if set(place) <= set(axes)  # Any other is about items.
    }
    columns = {
        "id": model.graph.ids,
        **{name: axis.values for name, axis in axes.items() if axis.attribute is None and name != "degree_quantiles"},
        **values,
        **{
            f"measure:{each.measure.name}": each.column()
            for each in model.summers(is_audited)
            if each.measure.weight == 1
        },
        **{f"group:{name}": axis.defined(nodes) for name, axis in axes.items()},
        "findings": nodes.spelt(findings, ";"),
    }
    listing = nodes.listing(columns, is_audited)
    if isinstance(path, Path):
        _WRITERS[path.suffix.lower()](listing, path)
    else:
        listing.write_to_url(path, replace=replace)


def _failed_groups(audit: AuditRecord) -> Iterator[dict[str, str]]:
    """For each finding, the group on each axis that a node must be in."""
    for each in audit.findings:
        within = {} if each.within is UNSET or each.group is UNSET else {each.within: each.group}
        yield {each.axis: failed_and_other(audit, each)[0].group} | within
