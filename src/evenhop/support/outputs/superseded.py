"""Which files of a folder a new result pushes aside. They are kept, in a subfolder of their own."""

import filecmp
import json
import os
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from evenhop.support.outputs.inputs import InputFiles
from evenhop.support.outputs.staging import files_under

_MILLISECOND = 10**6
_AUDIT = {"audit.json", "report.html"}
_GRAPH = {"nodes.csv", "edges.csv", "features.npz", "graph.json"}
# By the kind of result, whose document is KIND.json.
_FILES = {
    "audit": _AUDIT,
    "comparison": {"comparison.json", "report.html"},
    "inspection": {"inspection.json", "report.html"},
    "model": {"model.json", "model.safetensors", "predictions.csv", *_AUDIT},
    "monitor": {"monitor.json", "report.html"},
    "rewiring": {"rewiring.json", "report.html", *_GRAPH},
    "rule": {"rule.json", "rule.sql", "predictions.csv", *_AUDIT},
    "split": {"split.json", "split.csv", "report.html"},
    "study": {"study.json", "results.parquet", "tables.md", "tables.tex", "report.html", "runs/about.json"},
    "theorem": {"theorem.json", "report.html"},
}


def stamp_as_one(staged: Path) -> None:
    """Give a result's files one time of change, a whole millisecond. One that differs later is someone's own."""
    now = time.time_ns() // _MILLISECOND * _MILLISECOND
    for name in files_under(staged):
        os.utime(staged / name, ns=(now, now))


def superseded(folder: Path, staged: Path, arriving: Collection[Path], inputs: InputFiles) -> set[Path]:
    """Relative to `folder`: what is left of the results that the new one breaks, and what it must not overwrite.

    That is any input, and any file that no earlier result wrote as it is now.
    """
    found: set[Path] = set()
    for part in {name.parent for name in arriving}:
        written = {name.relative_to(part).as_posix() for name in arriving if name.is_relative_to(part)}
        found.update(part / name for name in _superseded_in(folder / part, staged / part, written, inputs))
    return found


def _superseded_in(old: Path, new: Path, written: set[str], inputs: InputFiles) -> set[str]:
    def present(names: Iterable[str]) -> set[str]:
        return {name for name in names if (old / name).is_file()}

    def read(names: Iterable[str]) -> set[str]:
        return {name for name in names if old / name in inputs}

    changed = {name for name in present(written) if not filecmp.cmp(old / name, new / name, shallow=False)}
    stale: set[str] = set()
    for kind, files in _FILES.items():
        # An audit of a model's own predictions is still about that model.
        builds_on_it = read(files) and not read(files) & changed
        if files & changed and not builds_on_it and _kind_of(old / f"{kind}.json") == kind:
            stale |= files - _GRAPH - read(files)
    if "graph.json" in written:
        # Whoever wrote it, it would be read as the features of the new graph.
        stale.add("features.npz")
    return present(stale - written) | read(changed) | {name for name in changed if not _is_of_a_result(old / name)}


def _is_of_a_result(file: Path) -> bool:
    """Whether one of our documents beside it stands for a result that has such a file, which nobody changed since.

    A copy of a result has lost its stamp, and is taken as it is.
    """
    if file.suffix == ".json" and _kind_of(file):
        return True
    for kind, files in (_FILES | {"graph": _GRAPH}).items():
        if file.name in files and _kind_of(document := file.with_name(f"{kind}.json")) == kind:
            stamp = document.stat().st_mtime_ns
            if stamp % _MILLISECOND or stamp == file.stat().st_mtime_ns:
                return True
    return False


def _kind_of(file: Path) -> object:
    """None for a file that is no document of ours, such as a user's own model.json."""
    try:
        document = json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None
    return document.get("kind") if isinstance(document, dict) and "format" in document else None
