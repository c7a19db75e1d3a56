"""The command line: arguments, one function, output."""

import io
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cyclopts import CycloptsError

from evenhop.cli.output import BAD_INPUT, CRASHED, INTERRUPTED, complain, outliving_readers, show_input_warnings
from evenhop.cli.parser import make_app
from evenhop.support.errors import InputError, TrainingError

app = make_app()


def _prepare_process() -> None:
    # POT would import torch, where it is installed, for a backend that rewiring never uses.
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    # Redirected on Windows, a stream is in a code page that lacks γ, ≤ and many of the names in users' data.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # A container's user may have no home at all. Altair would crash on import, and caches would go to a folder
    # called "~" in the working one. A home that cannot be written only turns the caches off.
    try:
        Path.home()
    except RuntimeError:
        os.environ["HOME"] = os.devnull


@contextmanager
def _stopping_cleanly() -> Iterator[None]:
    """A scheduler's SIGTERM unwinds as Ctrl-C does, so that temporary files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(arguments: Sequence[str] | None = None) -> int:
    _prepare_process()
    with outliving_readers():
        return _run(sys.argv[1:] if arguments is None else arguments)


def _run(arguments: Sequence[str]) -> int:
    try:
        with _stopping_cleanly(), warnings.catch_warnings():
            show_input_warnings()
            return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except (CycloptsError, InputError) as error:
        return complain(error, BAD_INPUT)
    except KeyboardInterrupt:
        return complain(InterruptedError("Interrupted."), INTERRUPTED)
    except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        return complain(error, BAD_INPUT)
    except (TrainingError, OSError) as error:
        return complain(error, CRASHED)
    except (Exception, SystemExit):  # A library or a user's method that exits must not pass for a gate's outcome.
        traceback.print_exc()
        return CRASHED
