"""model.json of any format, as today's record."""

from pathlib import Path
from typing import Any

from evenhop.records.document import Document
from evenhop.records.encoding import EncodingRecord
from evenhop.records.record import Record
from evenhop.stored.model_record import MODEL_FORMAT, ModelRecord, TaskRecord, TrainingGroupsRecord, layout_digest
from evenhop.stored.rules import migrate_rule
from evenhop.support.documents import decode, read_json

_FIRST_METHODS = (
    "constant", "mlp", "gcn", "gat", "sage", "gnn", "linkx", "dsgcn", "residual2vec", "tail-gnn", "fairwalk", "cfc",
    "fairgnn", "fairadj", "fairvgnn", "nifty", "even", "degfair",
)  # fmt: skip
_METHODS_WITH_A_LAYOUT = ("link", "gpr-gnn", "graphpatcher", "fairsin")
"""They came with `layout_sha256`. In a model without that key, such a name is the user's own."""
_NOTES_OF_SKIPPED_FIXES = {"lift": "The predictions were not lifted.", "even-out": "The predictions were not repaired."}
_SETTINGS_BEFORE_FORMAT_3: dict[str, Document] = {
    "degfair": {"depth": 2, "norm": "none", "residual": False},
    "even": {"validation_as_input": True, "label_depth": 0},
}
"""By method: the settings that it gained in that format, at the values that give what it was until then."""


class _ModelOfFormat2(Record, frozen=True):
    """The keys that its migration reads."""

    method: str
    built_in: bool
    settings: dict[str, Any]


class _ModelOfFormat1(Record, frozen=True):
    """The keys that its migration reads."""

    method: str
    settings: dict[str, Any]
    task: TaskRecord
    classes: tuple[str, ...]
    group: TrainingGroupsRecord | None
    encoding: EncodingRecord
    notes: tuple[str, ...]
    layout_sha256: str | None = None


def read_model(file: Path) -> ModelRecord:
    document, source = read_json(file, "model", MODEL_FORMAT), f"The model file {file}"
    if document["format"] == 1:
        document = _from_format_1(document, decode(document, _ModelOfFormat1, source))
    if document["format"] == 2:
        old = decode(document, _ModelOfFormat2, source)
        gained = _SETTINGS_BEFORE_FORMAT_3.get(old.method, {}) if old.built_in else {}
        document = document | {"format": 3, "settings": gained | old.settings}
    return decode(_with_todays_rules(document, source), ModelRecord, source)


def _with_todays_rules(part: Document, source: str, path: str = "") -> Document:
    """A rule has a format of its own. What is no object is left for the record to refuse."""
    part = dict(part)
    for key in ("rule", "remedy"):
        if isinstance(part.get(key), dict):
            part[key] = migrate_rule(part[key], f"{source}, in `{path}{key}`,")
    if isinstance(part.get("lift"), dict):
        part["lift"] = _with_todays_rules(part["lift"], source, "lift.")
    return part


def _from_format_1(document: Document, old: _ModelOfFormat1) -> Document:
    has_layout = old.layout_sha256 is not None
    groups = old.group.grouping.names if old.group else None
    layout = layout_digest(old.classes, old.encoding.to_encoding(), groups, old.task.group_columns)
    skipped = [fix for fix, words in _NOTES_OF_SKIPPED_FIXES.items() if any(n.startswith(words) for n in old.notes)]
    return {
        "lift": None,
        "edges": None,
        **document,
        "format": 2,
        "built_in": old.method in _FIRST_METHODS or (has_layout and old.method in _METHODS_WITH_A_LAYOUT),
        "settings": {"depth": None} | old.settings if old.method == "nifty" and not has_layout else old.settings,
        "layout_sha256": old.layout_sha256 if has_layout else layout,
        "skipped_fixes": skipped,
    }
