"""Opening an audit of any format. Format 1 was a classifier's, and format 2 that of means."""

from evenhop.records.audit import AUDIT_FORMAT, AuditRecord
from evenhop.records.document import Document
from evenhop.stored import audit_format_1, audit_format_2
from evenhop.stored.audit_parts import refusing_damage
from evenhop.stored.comparisons import migrate_comparison
from evenhop.stored.consistency import require_consistent
from evenhop.stored.rules import migrate_repair
from evenhop.support.documents import decode, read_json, require_format
from evenhop.support.files import PathLike

_MIGRATIONS = {1: audit_format_1.migrate, 2: audit_format_2.migrate}


def read_audit(path: PathLike) -> Document:
    """Today's document, checked. It keeps the keys that this version does not know."""
    stored, source = read_json(path, "audit", AUDIT_FORMAT), f"The audit file {path}"
    with refusing_damage(source):
        document = _migrated(stored, source)
        require_consistent(decode(document, AuditRecord, source))
    return document


def _migrated(stored: Document, source: str) -> Document:
    require_format(stored["format"], "audit", AUDIT_FORMAT, source)
    document = stored if stored["format"] == AUDIT_FORMAT else _MIGRATIONS[stored["format"]](stored)
    if "repair" in document:
        repair = document["repair"] | {"before": _migrated(document["repair"]["before"], source)}
        if repair.get("comparison") is not None:
            repair["comparison"] = migrate_comparison(repair["comparison"], source)
        document["repair"] = migrate_repair(repair, source)
    return document
