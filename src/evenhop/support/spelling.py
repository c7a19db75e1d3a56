"""Naming an option as its reader would type it.

An option that is put into a message, as in f"Check {ColumnOptions.id_column}.", leaves a *mention* there, which holds
both of its spellings. Each front end then picks its own. A user's text is never respelt, since it holds no mention.
"""

import re

# Unicode keeps these noncharacters for a program's own use.
_START, _OR, _END = "\ufdd0", "\ufdd1", "\ufdd2"
_MENTION = re.compile(f"{_START}(?P<flag>[^{_OR}]*){_OR}(?P<keyword>[^{_END}]*){_END}")


def mention(flag: str, keyword: str) -> str:
    return f"{_START}{flag}{_OR}{keyword}{_END}"


def with_flags(message: str) -> str:
    """For the command line, and for what is stored, which must not depend on who asked."""
    return _MENTION.sub(r"\g<flag>", message)


def with_keywords(message: str) -> str:
    return _MENTION.sub(r"\g<keyword>", message)
