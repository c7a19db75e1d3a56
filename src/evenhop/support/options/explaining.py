"""The options of `explain`."""

from typing import Any

from evenhop.support.options.kinds import text, unchecked
from evenhop.support.options.option import Option, OptionGroup


class ExplainOptions(OptionGroup):
    id: Option[str | None] = text("The id of the node to explain.")
    rule: Option[Any] = unchecked(
        "The rule.json that decides it. By default, the model alone.", in_python="Or `Repair.rule`."
    )
