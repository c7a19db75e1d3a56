"""A row for each audited node, with the groups and the findings that it falls under."""

from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path

import numpy as np
from msgspec import UNSET

from evenhop.audits.answers import ModelAnswers
from evenhop.graph import Array, Categories, Column
from evenhop.graph.arrays import all_of, distinct_rows, spread
from evenhop.graph.label_sets import LabelSets
from evenhop.measures.axes import make_axes
from evenhop.measures.settings import AuditSettings
from evenhop.records.audit import AuditRecord
from evenhop.reduce.memory.audited import Audited
from evenhop.reduce.sql.databases.database import Database as Backend
from evenhop.reduce.sql.databases.spark_session import is_spark_frame
from evenhop.report.wording.findings import failed_and_other
from evenhop.sources.write import write_csv, write_parquet
from evenhop.support.errors import InputError
from evenhop.support.files import PathLike, is_url
from evenhop.support.options import AuditOptions, RunOptions
from evenhop.support.outputs.inputs import InputFiles

_WRITERS = {".csv": write_csv, ".parquet": write_parquet, ".pq": write_parquet}


def check_export(path: PathLike, inputs: InputFiles) -> Path | str:
    if is_url(path):
        return path
    if not isinstance(path, str | Path) or Path(path).suffix.lower() not in _WRITERS or Path(path).is_dir():
        raise InputError(
            f"{AuditOptions.export_nodes} is {str(path)!r}; give a file name that ends in .csv or .parquet."
        )
    inputs.refuse_overwriting(path, AuditOptions.export_nodes)
    return Path(path)


def check_url(url: str, backend: Backend | None, force: bool, inputs: Iterable[object]) -> bool:
    """Whether an earlier export is there, to be replaced. Spark deletes all that a folder holds, so no other is."""
    spark = require_spark_for(url, backend)
    if not spark.exists(url):
        return False
    if not force:
        raise InputError(
            f"{url} already exists. Choose another {AuditOptions.export_nodes}, or pass {RunOptions.force(True)}."
        )
    in_spark = [each for each in inputs if is_url(each) or is_spark_frame(each)]
    if not {"id", "findings"} <= set(spark.columns_of_parts(url, in_spark)):
        raise InputError(
            f"{url} is not just an earlier export of nodes, or this run reads it. Choose another "
            f"{AuditOptions.export_nodes}."
        )
    return True


def export_nodes(
    path: Path | str, audit: AuditRecord, model: ModelAnswers, settings: AuditSettings, *, replace: bool
) -> None:
    graph, rows = model.graph, model.select(model.split).rows
    axes = [axis for axis in make_axes(graph, rows, settings) if axis.name in audit.axes]
    groups = {axis.name: axis.groups[rows] for axis in axes}
    structure = [axis for axis in axes if axis.name != "degree_quantiles"]
    columns: dict[str, Column] = {
        "id": graph.ids[rows],
        **{axis.name: axis.values[rows] for axis in structure if axis.values is not None},
        **_labels_and_predictions(model, rows),
    }
    for scored in model.score(rows):
        if scored.measure.weight == 1:
            columns[f"measure:{scored.measure.name}"] = spread(scored.values, scored.rows, len(rows), np.nan)
    columns |= {f"group:{name}": each for name, each in groups.items()}
    columns["findings"] = _findings_of_nodes(_failed_groups(audit), groups, rows)
    if isinstance(path, Path):
        _WRITERS[path.suffix.lower()](path, columns)
    else:
        write_parts(path, columns, replace=replace)


def _labels_and_predictions(model: ModelAnswers, rows: Array) -> dict[str, Column]:
    if model.decisions is not None:
        audited = Audited.select(model.graph, model.decisions)
        codes = {"label": audited.labels, "prediction": audited.predicted}
        return {name: Categories(each, audited.classes) for name, each in codes.items()}
    values = {"label": model.graph.target, "prediction": model.answers.predicted}
    return {
        name: each[rows].spelt() if isinstance(each, LabelSets) else each[rows]
        for name, each in values.items()
        if isinstance(each, LabelSets | np.ndarray)
    }


def _failed_groups(audit: AuditRecord) -> Iterator[dict[str, str]]:
    """For each finding, the group on each axis that a node must be in."""
    for each in audit.findings:
        within = {} if each.within is UNSET or each.group is UNSET else {each.within: each.group}
        yield {each.axis: failed_and_other(audit, each)[0].group} | within


def _findings_of_nodes(failed: Iterable[dict[str, str]], groups: dict[str, Categories], rows: Array) -> Categories:
    """Such as "1;3": the numbers, from 1, of the findings whose failed group holds the node."""
    masks = {
        str(number): all_of([groups[axis].codes == groups[axis].names.index(name) for axis, name in place_of.items()])
        for number, place_of in enumerate(failed, 1)
        if set(place_of) <= set(groups)  # Any other is about items.
    }
    if not masks:
        return Categories(np.full(len(rows), -1), ())
    sets, codes = distinct_rows(np.column_stack(list(masks.values())))
    found = Categories(codes, tuple(";".join(compress(masks, members)) for members in sets))
    return found.without(np.flatnonzero(~sets.any(axis=1)).tolist())
