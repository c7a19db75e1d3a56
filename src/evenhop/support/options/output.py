"""The options that every command has, or nearly."""

from typing import Any

from evenhop.support.errors import MAX_SEED
from evenhop.support.options.kinds import switch, unchecked, whole
from evenhop.support.options.option import Option, OptionGroup
from evenhop.support.spelling import mention


class RunOptions(OptionGroup):
    out: Option[Any] = unchecked("Where the result goes. Each command says what that is.")
    force: Option[bool] = switch("Overwrite what the output path holds.")
    json: Option[bool] = switch("Print one JSON document.")
    config: Option[Any] = unchecked("A TOML file of options, such as min-count = 20. Typed ones win, but gates add up.")
    seed: Option[int] = whole("The same seed gives the same result.", 0, MAX_SEED, default=0)
    progress: Option[bool] = switch("Show progress on standard error.", default=True, has_flag=False)


OUTPUT_PATH = mention(RunOptions.out.flag, "output path")
"""For a message that `save(path)` may give too."""
