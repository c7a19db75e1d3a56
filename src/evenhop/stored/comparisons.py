"""Comparisons of every format, as today's document.

Format 1 was of two classifiers. Format 2 had means, and described only those. Both gained keys as they went.
"""

from evenhop.records.comparison import COMPARISON_FORMAT
from evenhop.records.document import Document
from evenhop.stored.audit_parts import (
    as_list,
    described_means,
    described_rates,
    each_with_defaults,
    migrate_gate,
    notes_without_warnings,
    refusing_damage,
    with_defaults,
    with_provenance,
)
from evenhop.support.documents import require_format
from evenhop.support.options import VerdictOptions


def migrate_comparison(old: Document, source: str = "The comparison") -> Document:
    with refusing_damage(source):
        require_format(old["format"], "comparison", COMPARISON_FORMAT, source)
        if old["format"] == COMPARISON_FORMAT:
            return old
        task, means = ("classes", {}) if old["format"] == 1 else (old["task"], described_means(old["measures"]))
        # Intervals allowed for linked errors before there was a choice.
        new = with_defaults(old, population="other-graphs", min_count=None, coverage={"before": [], "after": []})
        files = old.get("inputs", {})
        return with_provenance(new) | {
            "model_names": {
                "before": files.get("against", files.get("old audit")),
                "after": files.get("predictions", files.get("new audit")),
            },
            "format": COMPARISON_FORMAT,
            "task": task,
            "tolerance": VerdictOptions().tolerance,
            "measures": (described_rates() if task == "classes" else {}) | means,
            "differences": _changes(old["differences"]),
            "axes": {name: _axis(axis) for name, axis in old["axes"].items()},
            "gates": [migrate_gate(gate) for gate in as_list(old["gates"])],
            "notes": notes_without_warnings(old),
        }


def _axis(axis: Document) -> Document:
    groups = [group | {"measures": _changes(group["measures"])} for group in as_list(axis["groups"])]
    return with_defaults(axis, rest=None, worst={}) | {"groups": groups}


def _changes(changes: Document) -> Document:
    return each_with_defaults(changes, p_value=None, cases=None)
