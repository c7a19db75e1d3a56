"""The command line: arguments, one verb, output."""

import io
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from evenhop.cli import auditing, graphs, repairing, studies, training
from evenhop.cli.config import with_config
from evenhop.cli.output import BAD_INPUT, CRASHED, INTERRUPTED, complain, outliving_readers, show_input_warnings
from evenhop.support.errors import InputError, TrainingError
from evenhop.support.progress import showing
from evenhop.support.spelling import keeping_flags
from evenhop.support.version import __version__

app = App(
    name="evenhop",
    help="Find whom a graph model fails, how sure that is, why, and what will help.\n\n"
    "Example: evenhop audit --nodes nodes.csv --edges edges.csv --predictions predictions.csv --out audit\n\n"
    "Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 a crash or a failed run, 130 interrupted.",
    help_epilogue="--config FILE.toml holds any flags, such as min-count = 20. Typed flags win, but gates add up.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    training.demo, auditing.inspect, auditing.audit, auditing.compare, repairing.repair, training.train,
    training.predict, graphs.split, graphs.rewire, graphs.theorem, studies.stress, studies.study, graphs.datasets,
    graphs.export,
)  # fmt: skip
for _position, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_position)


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
        with showing(), keeping_flags(), _stopping_cleanly(), warnings.catch_warnings():
            show_input_warnings()
            tokens = with_config(app, arguments)
            return int(app(tokens, exit_on_error=False, print_error=False) or 0)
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
