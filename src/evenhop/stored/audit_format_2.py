"""The audit of means had a shape of its own: format 2. It lacked all that only a classifier fills."""

from evenhop.records.audit import AUDIT_FORMAT
from evenhop.records.document import Document, to_document
from evenhop.records.trials import Trials
from evenhop.stored.audit_parts import (
    as_list,
    described_means,
    each_with_defaults,
    migrate_gate,
    notes_without_warnings,
    with_defaults,
    with_provenance,
)

TOLERANCE = 0.05
"""`clear` ruled out twice as much before there was a choice."""


def migrate(old: Document) -> Document:
    return with_later_keys(old) | {
        "measures": described_means(old["measures"]),
        "overall": each_with_defaults(old["overall"], cases=None),
        "findings": [untried(_finding(each)) for each in as_list(old["findings"])],
        "axes": {name: _axis(axis) for name, axis in old["axes"].items()},
        **{key: [] for key in ("classes", "slices", "intersections", "map")},
        **dict.fromkeys(("positive", "constant_accuracy", "shift", "leaked")),
    }


def with_later_keys(old: Document) -> Document:
    """The keys that both old formats gained as they went, or that have changed alike in both."""
    return with_provenance(old) | {
        "format": AUDIT_FORMAT,
        # Intervals allowed for linked errors before there was a choice.
        "settings": with_defaults(old["settings"], population="other-graphs", tolerance=TOLERANCE),
        "trials": to_document(Trials("skipped")),
        "scope": with_defaults(old["scope"], coverage=_coverage(old)),
        "gates": [migrate_gate(gate) for gate in as_list(old["gates"])],
        "notes": notes_without_warnings(old),
    }


def _coverage(old: Document) -> list[Document]:
    """An audit without each group's coverage still has that of all its nodes, and any that is uneven."""
    if old["scope"]["due"] in (None, old["audited"]):
        return []
    whole = {"axis": None, "group": None, "label": None, "due": old["scope"]["due"], "predicted": old["audited"]}
    uneven = [(name, group) for name, axis in old["axes"].items() for group in axis["uneven_coverage"] or ()]
    return [whole, *({"axis": name, "label": None} | group for name, group in uneven)]


def _axis(axis: Document) -> Document:
    return axis | {
        "groups": [_group(group) for group in as_list(axis["groups"])],
        "rest": None if axis.get("rest") is None else _group(axis["rest"]),
        "gaps": each_with_defaults(axis["gaps"], cases=None),
        "worst": each_with_defaults(axis["worst"], cases=None),
        "needs": [],
        **dict.fromkeys(("label_parity", "design_effect", "effective_nodes")),
    }


def _group(group: Document) -> Document:
    return group | {"classes": [], "measures": each_with_defaults(group["measures"], cases=None)}


def _finding(finding: Document) -> Document:
    contrast = finding["contrast"]
    sides = {side: contrast[side] | {"hits": None} for side in ("lower", "higher")}
    return with_defaults(finding, cases=None) | {
        "contrast": contrast | sides | {"class": None, "class_mix": None},
        "harmed": None,
        **without_a_cause(),
    }


def untried(finding: Document) -> Document:
    """Every finding counted, and no fix was tried."""
    return finding | {"minor": False, "avoidable": None, "trials": []}


def without_a_cause() -> Document:
    evidence: Document = {"left": None, "tied_with": [], "shared_with": [], "apart_from": [], "obstacle": None}
    return {"cause": None, "parts": None, "explained_by": None, "evidence": evidence, "why": None, "next": []}
