"""Naming an option as its reader would type it.

Messages are written once, with the command line's flags. Errors and warnings that reach a Python caller are respelt:
"--tails is 2" becomes "`tails` is 2", and "pass --id-column none" becomes "pass `id_column='none'`".
"""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# Only these are respelt, so that a file name or another program's flag stays as it is.
FLAGS = """
    add-unknown-nodes against as-of attribute-signal audits axis backbone batch-size beta bins bipartite budget by
    categorical class-zero classes config control cost cuts degree delimiter device drop edge-type edge-type-column
    edges encoding engine export-nodes fail-above fail-below fail-if-worse features finished-only fit-on fits fix force
    gamma gap gate-on group histogram homophily hops id-column k keep label-column label-signal labels measure
    memory-limit method min-count min-known missing mode no-header node-type nodes noise out population positive
    prediction-column prediction-id-column predictions ray reference rule score-column seed seeds sensitive set since
    skip-rows source-column spark-master split-column split-file split-index tails target-column task threshold
    time-column tolerance top-k truth unlabelled weight-column workers
""".split()  # noqa: SIM905
# After a flag, one of these words goes on with the sentence. Any other word is the flag's value.
PROSE = """
    and applies are as cannot explains file for has if instead is it may must name names naming need needs of one or
    replaces says sets takes that to was were with would
""".split()  # noqa: SIM905
_SWITCHES = ("add-unknown-nodes", "bipartite", "finished-only", "force", "no-header")
KEYWORD_OF_FLAG = {"cost": "costs", "set": "settings", "split_file": "split"}
"""Where the two differ by more than underscores."""

_QUOTED = r"""(?:'[^']*'|"[^"]*")+"""
_WORD_END = r"(?=[.,;:)]*(?:\s|$))"
_VALUE = rf"(?:=| (?!(?:{'|'.join(PROSE)}){_WORD_END}|--|\())(?:{_QUOTED}|\S+?){_WORD_END}"
# Left as text, so that only a process that has a message to respell compiles it.
_MENTION = rf"""(?<![^\s(])(?:
        {_QUOTED}                                                  # a user's text, which is passed over
        | (?P<graph>GRAPH){_WORD_END}
        | --(?P<flag>{"|".join(FLAGS)})(?:{_WORD_END}|(?==))
          (?P<values>(?-x:{_VALUE}(?: --(?P=flag){_VALUE})*))?      # a flag may be repeated
          (?:\ \(`\w+`\ in\ Python\))?
    )"""
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_keeps_flags: ContextVar[bool] = ContextVar("keeps_flags", default=False)


@contextmanager
def keeping_flags() -> Iterator[None]:
    """For the command line, and for messages that are stored, which must not depend on who asked."""
    token = _keeps_flags.set(True)
    try:
        yield
    finally:
        _keeps_flags.reset(token)


def as_typed(message: str) -> str:
    """The message with flags on the command line, and with keywords in Python."""
    return message if _keeps_flags.get() else re.sub(_MENTION, _in_python, message, flags=re.VERBOSE)


def _in_python(mention: re.Match[str]) -> str:
    flag = mention["flag"]
    if flag is None:
        return "`graph`" if mention["graph"] else mention[0]
    if flag == "out":  # Its keyword is `out`, `path` or `folder`.
        return f"output path{mention['values'] or ''}"
    name = flag.replace("-", "_")
    keyword, values = KEYWORD_OF_FLAG.get(name, name), _values(flag, mention["values"] or "")
    if flag == "batch-size":
        return f"`settings={{'batch_size': {values[0]}}}`" if values else "`batch_size` setting"
    if flag == "set" and values:
        setting, _, value = values[0].partition("=")
        return f"`settings={{{setting!r}: {_literal(value)}}}`"
    if flag in _SWITCHES and not mention.string.startswith(" is ", mention.end()):
        return f"`{keyword}=True`"
    if len(values) > 1:
        return f"`{keyword}=[{', '.join(map(_literal, values))}]`"
    return f"`{keyword}={_literal(values[0])}`" if values else f"`{keyword}`"


def _values(flag: str, text: str) -> list[str]:
    """Of what follows a flag, such as ` NA --missing '?'`."""
    try:
        words = shlex.split(text.removeprefix("="))
    except ValueError:  # A value with an apostrophe, which the message did not quote.
        words = [text[1:]]
    return [word for word in words if word != f"--{flag}"]


def _literal(value: str) -> str:
    return value if _NUMBER.fullmatch(value) else repr(value)
