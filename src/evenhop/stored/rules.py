"""Rules of every format, and a repair's section of an audit, as today's documents."""

from collections.abc import Mapping
from typing import Any

from evenhop.records.document import Document
from evenhop.records.remedy import REMEDY_FORMAT
from evenhop.support.documents import require_format


def migrate_rule(document: Mapping[str, Any], source: str = "The rule") -> Document:
    """`source` names the rule at the start of an error."""
    require_format(document.get("format", 1), "rule", REMEDY_FORMAT, source)
    return dict(document)


def migrate_repair(document: Mapping[str, Any], source: str = "The audit") -> Document:
    """An audit's `repair`, with its `rule`. The audit and the comparison inside it are left as they are."""
    rule = document.get("rule")
    return {**document, "rule": migrate_rule(rule, source)} if isinstance(rule, Mapping) else dict(document)
