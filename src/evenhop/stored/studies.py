"""study.json and the rows of results.parquet, from any release, as they are written today.

Every release wrote format 1. The first had no measures, tests or searches to report. The first two had no published
best, and rewired by every label.
"""

from pathlib import Path
from typing import Any

from evenhop.records.document import Document
from evenhop.records.record import Record
from evenhop.records.study import STUDY_RESULTS_FORMAT, StudyRecord
from evenhop.support.documents import decode, read_json

_COLUMNS_SINCE_THE_FIRST = ("not_repaired", "low_degree_accuracy", "auc", "macro_f1")
_COLUMNS_SINCE_THE_SECOND = ("average_precision", "log_loss")


class _GridOfAnyRelease(Record, frozen=True):
    cells: list[dict[str, Any]]


class _StudyOfAnyRelease(Record, frozen=True):
    """The keys that the migration reads."""

    grids: list[_GridOfAnyRelease]
    rewirings: list[dict[str, Any]]


def read_summary(file: Path) -> tuple[Document, StudyRecord]:
    """The document keeps the keys that the record does not name."""
    document, source = read_json(file, "study", STUDY_RESULTS_FORMAT), f"The study file {file}"
    decode(document, _StudyOfAnyRelease, source)
    if "unfinished_runs" not in document and not any("measures" in grid for grid in document["grids"]):
        document = _from_the_first_release(document)
    if not any("published_best" in grid for grid in document["grids"]):
        document = _from_the_second_release(document)
    return document, decode(document, StudyRecord, source)


def migrate_row(row: Document) -> Document:
    if row.keys().isdisjoint(_COLUMNS_SINCE_THE_FIRST):
        row = row | dict.fromkeys(_COLUMNS_SINCE_THE_FIRST)
    return row | {column: row.get(column) for column in _COLUMNS_SINCE_THE_SECOND}


def _from_the_second_release(study: Document) -> Document:
    return study | {
        "grids": [grid | {"published_best": {}} for grid in study["grids"]],
        "rewirings": [{"reads_test_labels": True} | each for each in study["rewirings"]],
    }


def _from_the_first_release(study: Document) -> Document:
    grids = [
        grid | {"measures": [], "cells": [cell | {"measures": {}, "tests": {}, "chosen": []} for cell in grid["cells"]]}
        for grid in study["grids"]
    ]
    return study | {"unfinished_runs": 0, "grids": grids}
