"""Progress on standard error: a live bar in a terminal, an occasional line in a log."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress, TextColumn

from evenhop.support.spelling import with_flags

T = TypeVar("T")

_LOG_EVERY_SECONDS, _REMIND_EVERY_SECONDS = 5.0, 60.0
_shown: ContextVar[bool] = ContextVar("progress_shown", default=False)


@contextmanager
def showing(shown: bool = True) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def say(message: str) -> None:
    if _shown.get():
        Console(stderr=True).print(with_flags(message), markup=False, emoji=False, highlight=False, soft_wrap=True)


@contextmanager
def bar(description: str) -> Iterator[Progress]:
    """A transient display with one task, which draws only in a terminal."""
    console = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), *Progress.get_default_columns()[1:])
    live = _shown.get() and console.is_terminal
    display = Progress(*columns, console=console, transient=True, disable=not live)
    # Stopping a display that is disabled prints an empty line, in older versions of Rich.
    with display if live else nullcontext():
        display.add_task(description, total=None)
        yield display


@contextmanager
def stage(description: str) -> Iterator[None]:
    """For a long step that cannot count its work. A stage within a stage is part of it."""
    if not _shown.get():
        yield
        return
    started, is_done = time.monotonic(), threading.Event()

    def remind() -> None:
        wait = _LOG_EVERY_SECONDS
        with showing():
            while not is_done.wait(wait):
                say(f"{description}: {time.monotonic() - started:,.0f} s so far")
                wait = _REMIND_EVERY_SECONDS

    with bar(description) as display, showing(False):
        if display.disable:
            threading.Thread(target=remind, daemon=True).start()
        try:
            yield
        finally:
            is_done.set()


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    with bar(description) as display:
        started = last_line = time.monotonic()
        for done, item in enumerate(items, 1):
            yield item
            display.update(display.task_ids[0], completed=done, total=total)
            if display.disable and time.monotonic() - last_line > _LOG_EVERY_SECONDS:
                last_line = time.monotonic()
                left = (last_line - started) / done * (total - done)
                say(f"{description}: {done:,} of {total:,}" + (f", about {_duration(left)} left" if left > 0 else ""))


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
