"""The notes without which a short answer could mislead. Notes are stored as sentences, so they are known by those."""

import re
from collections.abc import Iterable

from evenhop.audits.constant_model import is_no_better_than_a_constant
from evenhop.records.audit import AuditRecord
from evenhop.records.repair import RepairAccount

_CAUTION = re.compile(
    r"No split is known|.* without a (prediction|value), left out|Balanced accuracy is|Never predicted"
    r"|No audited node has a label|Without labels|The audited nodes' labels are all of one class"
    r"|Predicted, and never a label|No features, since|There are no validation nodes"
    r"|By (?!local homophily).*: (uninformative|its (groups or )?cut points differ)|In only one of the audits"
)
_OF_A_CONSTANT = ("Always predicting", "Giving every node one and the same")
# Most of a rule's notes are cautions, so here it is the others that are named.
_ROUTINE = re.compile(
    r"In predictions\.csv|There is no rule\.sql|A rule by degree|The rule estimates homophily|To flag about as many"
    r"|Lift reads the training|The model leans towards"
)


def cautions_among(notes: Iterable[str]) -> list[str]:
    return [note for note in notes if _CAUTION.match(note)]


def audit_cautions(audit: AuditRecord) -> list[str]:
    of_constant = _OF_A_CONSTANT if is_no_better_than_a_constant(audit) else ()
    return [note for note in audit.notes if _CAUTION.match(note) or note.startswith(of_constant)]


def rule_cautions(repair: RepairAccount) -> list[str]:
    return [note for note in repair.notes if not _ROUTINE.match(note)]
