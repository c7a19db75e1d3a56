"""A Markdown extension: a line such as `<!-- generated: commands -->` in a page becomes that part of the reference."""

import re

from commands import command_reference
from json_keys import json_reference
from markdown import Extension, Markdown
from markdown.preprocessors import Preprocessor

_MARKER = re.compile(r"^<!-- generated: (\w+) -->$", re.MULTILINE)
_FLAG_TERM = re.compile(r"^(`--.+`)\n:   ", re.MULTILINE)
_BEFORE_ALL_OTHERS = 100


def _commands_with_a_heading_for_each_flag() -> str:
    """The search ranks a heading above any text, so this leads `--top-k` and `top_k` to the flag's own entry."""
    return _FLAG_TERM.sub(r"#### \1\n\n", command_reference())


_PARTS = {"commands": _commands_with_a_heading_for_each_flag, "json": json_reference}


class GeneratedParts(Extension):
    def extendMarkdown(self, md: Markdown) -> None:
        md.preprocessors.register(_FillMarkers(md), "generated_parts", _BEFORE_ALL_OTHERS)


class _FillMarkers(Preprocessor):
    def run(self, lines: list[str]) -> list[str]:
        return _MARKER.sub(lambda marker: _PARTS[marker[1]](), "\n".join(lines)).split("\n")
