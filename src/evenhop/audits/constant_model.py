"""An audited model against one that gives every node the same answer, and so has no gap for a gate to catch."""

from evenhop.measures.measure import BALANCED_ACCURACY
from evenhop.records.audit import AuditFigures


def labelled_classes(audit: AuditFigures) -> int:
    """How many classes some audited node is labelled with."""
    return sum(any(group.classes[code].labelled for group in audit.all_groups) for code in range(len(audit.classes)))


def never_predicted(audit: AuditFigures) -> list[str]:
    """The classes that no audited node is given."""
    groups = audit.all_groups
    return [name for code, name in enumerate(audit.classes) if not any(group.predicted(code) for group in groups)]


def is_no_better_than_a_constant(audit: AuditFigures) -> bool:
    """Whether it is not surely better. A classifier goes by balanced accuracy, and a ranking is held to more than 0."""
    if audit.classes:
        if len(audit.classes) - len(never_predicted(audit)) == 1:
            return True
        balanced, classes = audit.overall[BALANCED_ACCURACY], labelled_classes(audit)
        return balanced is not None and classes > 1 and balanced.low <= 1 / classes
    lead = audit.overall[audit.lead]
    if lead is None:
        return False
    if audit.constant is None:
        return audit.ranking is not None and lead.value == 0
    if audit.measures[audit.lead].better == "lower":
        return lead.high >= audit.constant
    return lead.low <= audit.constant
