"""rule.sql: a rule's formula as one expression. SQLGlot is imported only to write one."""

from evenhop.fixes.applied import Applied
from evenhop.measures.axes import is_homophily
from evenhop.support.errors import InputError
from evenhop.support.options import RepairOptions

MAX_SQL_CLASSES = 20


def sql_of(applied: Applied, dialect: str | None = None) -> str | None:
    """What rule.sql holds. None where a decision needs the neighbours' scores or labels, or classes are too many."""
    rule, formula = applied.rule, applied.rule.formula()
    if formula is None or any(is_homophily(axis.name) for axis in rule.axes) or len(rule.classes) > MAX_SQL_CLASSES:
        if dialect is None:
            return None
        raise InputError(
            f"There is no rule.sql for a lift, for a rule by homophily, or for more than {MAX_SQL_CLASSES} classes. "
            f"Leave out {RepairOptions.dialect}."
        )
    from evenhop.fixes.sql.dialects import Writer
    from evenhop.fixes.sql.rule_text import rule_text

    return rule_text(applied, formula, Writer(dialect))
