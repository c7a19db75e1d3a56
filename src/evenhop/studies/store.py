"""A study's folder: each finished run in a file of its own, written at once and whole."""

import json
from pathlib import Path

import msgspec
import numpy as np

from evenhop.graph import Array
from evenhop.records.document import to_document
from evenhop.records.runs import RUNS_FORMAT, RunFacts, RunFailure, RunsOwner
from evenhop.studies.jobs import RunOutcome
from evenhop.support.documents import read_stored
from evenhop.support.errors import InputError
from evenhop.support.files import atomic, check_output_folder, remove_partial_files, write_json
from evenhop.support.options import OUTPUT_PATH, RunOptions
from evenhop.support.outputs.folders import OutputFolder


def write_owner(folder: Path, name: str) -> None:
    """Record which study the folder's runs belong to."""
    write_json(folder / "runs" / "about.json", to_document(RunsOwner(study=name)))


class RunStore:
    def __init__(self, folder: Path, name: str, force: bool) -> None:
        """Only the same study may go on in a folder without `force`: another would overwrite its tables."""
        self.folder, self.name = folder / "runs", name
        if force:
            return
        if not (self.folder / "about.json").exists():
            check_output_folder(folder, force)
        elif (owner := self._owner()) != name:
            raise InputError(
                f"{folder} holds the study {owner!r}. Choose another {OUTPUT_PATH}, or pass {RunOptions.force(True)}."
            )

    def _owner(self) -> object:
        try:
            return read_stored(self.folder / "about.json", "runs", RUNS_FORMAT, RunsOwner).study
        except InputError as error:
            raise InputError(
                f"{error.message.rstrip('.')}. With {RunOptions.force(True)}, the study goes on from its runs."
            ) from error

    def claim(self, output: OutputFolder) -> None:
        """Make runs/ this study's, and clear away what a killed run left half written."""
        if self.folder.exists():
            remove_partial_files(self.folder)
            write_owner(output.path, self.name)
        else:
            # Killed between the two, a runs/ without its owner would look like someone else's folder.
            with output.publishing() as folder:
                write_owner(folder, self.name)

    def finished(self, key: str, nodes: int) -> bool:
        return self._scored(key, nodes) is not None

    def save(self, key: str, outcome: RunOutcome) -> None:
        archive, failure = self.folder / f"{key}.npz", self.folder / f"{key}.failed.json"
        if outcome.scores is None:
            write_json(failure, outcome.facts)
        elif not np.isfinite(outcome.scores).all():
            write_json(failure, {"error": "The scores are not all finite."})
        else:
            with atomic(archive) as scratch, scratch.open("wb") as stream:
                np.savez(stream, scores=outcome.scores, facts=json.dumps(outcome.facts))
            failure.unlink(missing_ok=True)

    def load(self, key: str, nodes: int | None = None) -> RunOutcome:
        return self._scored(key, nodes) or RunOutcome(None, {"error": self._reason(key)})

    def _scored(self, key: str, nodes: int | None) -> RunOutcome | None:
        """None for a run that is missing or damaged. Either is trained again."""
        try:
            with (self.folder / f"{key}.npz").open("rb") as stream, np.load(stream, allow_pickle=False) as archive:
                # NumPy checks a member's CRC only if its header leads it to read to the end.
                if archive.zip.testzip() is not None:
                    return None
                scores, facts = archive["scores"], json.loads(str(archive["facts"]))
            classes = msgspec.convert(facts, RunFacts).classes
        except Exception:  # zipfile and NumPy answer damage with many kinds of error
            return None
        return RunOutcome(scores, facts) if _are_scores(scores, nodes, classes) else None

    def _reason(self, key: str) -> str:
        try:
            return msgspec.convert(json.loads((self.folder / f"{key}.failed.json").read_bytes()), RunFailure).error
        except (OSError, ValueError, msgspec.ValidationError):
            return "The run's file is missing or damaged."


def _are_scores(scores: Array, nodes: int | None, classes: list[str]) -> bool:
    if scores.ndim != 2 or scores.dtype.kind != "f" or scores.size == 0:
        return False
    rows, columns = scores.shape
    return nodes in (None, rows) and columns == len(classes) and bool(np.isfinite(scores).all())
