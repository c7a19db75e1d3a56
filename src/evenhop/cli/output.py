"""Results on standard output; everything else on standard error."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TextIO

from evenhop.support.errors import message_of
from evenhop.support.spelling import with_flags
from evenhop.support.warning import InputWarning

if TYPE_CHECKING:
    from evenhop.report.page import Page

DONE, GATE_FAILED, BAD_INPUT, CRASHED = range(4)
INTERRUPTED = 130


class _Unread:
    """A stream that goes on without its reader."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._discarding_once_closed():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._discarding_once_closed():
            self._stream.flush()

    @contextmanager
    def _discarding_once_closed(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            # Python would try the pipe again on its way out.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


@contextmanager
def outliving_readers() -> Iterator[None]:
    """A reader that leaves early, as `head` does, changes neither the work nor its exit status.

    Rich would exit with 1, which means a failed gate.
    """
    streams: list[Any] = [_Unread(sys.stdout), _Unread(sys.stderr)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        yield
        sys.stdout.flush()


def complain(error: Exception, status: int) -> int:
    _tell(message_of(error))
    return status


def show_input_warnings() -> None:
    """Each as one line, without Python's file and line number. Other warnings show as they did."""
    show_other = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if isinstance(message, InputWarning):
            _tell(f"warning: {message.message}")
        else:
            show_other(message, category, *where, **more)

    warnings.simplefilter("always", InputWarning)
    warnings.showwarning = show


def _tell(message: str) -> None:
    from evenhop.report.page import printable

    print(f"evenhop: {printable(' '.join(with_flags(message).splitlines()))}", file=sys.stderr)


def present(page: Page, last_line: str) -> None:
    from rich.console import Console

    from evenhop.report.terminal import show

    if sys.stdout.isatty() and sys.stderr.isatty():
        # The warnings are on this screen already.
        show(replace(page, warnings=()), Console(), last_line)
    else:
        show(page, Console(width=None if sys.stdout.isatty() else 120), last_line)
