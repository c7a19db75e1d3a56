"""Text that a spreadsheet would run. In a CSV file it gets a leading apostrophe, which reading takes off again."""

import re

FORMULA = r"'*(=|[-+@].*[(|])"
"""With any apostrophes of the text's own, so that those are read back too."""
GUARDED_STARTS = ("'=", "'+", "'-", "'@")
_FORMULA = re.compile(FORMULA, re.DOTALL)


def with_guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def without_guard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
