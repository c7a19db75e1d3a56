"""A study's folder: each finished run in a file of its own, written at once and whole."""

import json
import zipfile
from pathlib import Path

import numpy as np

from evenhop.experiments.jobs import Outcome
from evenhop.support.errors import InputError
from evenhop.support.files import atomic, check_output_folder, read_versioned_json, write_json

RUNS_FORMAT = 1


class RunStore:
    def __init__(self, folder: Path, name: str, force: bool) -> None:
        """Only the same study may go on in a folder without `force`: another would overwrite its tables."""
        self.folder, self.name = folder / "runs", name
        if (self.folder / "about.json").exists():
            owner = read_versioned_json(self.folder / "about.json", "runs", RUNS_FORMAT).get("study")
            if owner != name and not force:
                raise InputError(f"{folder} holds the study {owner!r}. Choose another --out, or pass --force.")
        else:
            check_output_folder(folder, force)

    def claim(self) -> None:
        write_json(self.folder / "about.json", {"kind": "runs", "format": RUNS_FORMAT, "study": self.name})

    def finished(self, key: str) -> bool:
        return zipfile.is_zipfile(self.folder / f"{key}.npz")

    def save(self, key: str, outcome: Outcome) -> None:
        failure = self.folder / f"{key}.failed.json"
        if outcome.scores is None:
            write_json(failure, outcome.facts)
            return
        with atomic(self.folder / f"{key}.npz") as scratch, scratch.open("wb") as stream:
            np.savez(stream, scores=outcome.scores, facts=json.dumps(outcome.facts))
        failure.unlink(missing_ok=True)

    def load(self, key: str) -> Outcome:
        if not self.finished(key):
            return Outcome(None, json.loads((self.folder / f"{key}.failed.json").read_text(encoding="utf-8")))
        with np.load(self.folder / f"{key}.npz", allow_pickle=False) as archive:
            return Outcome(archive["scores"], json.loads(str(archive["facts"])))
