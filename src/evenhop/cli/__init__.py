"""The command line: arguments, one verb, output."""

import os
import sys
import traceback
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from evenhop.cli import auditing, graphs, studies, training
from evenhop.cli.output import BAD_INPUT, CRASHED, complain
from evenhop.support.errors import InputError, TrainingError
from evenhop.support.progress import showing
from evenhop.support.version import __version__

app = App(
    name="evenhop",
    help="Find, test and remove degree and homophily bias in node classifiers.\n\n"
    "Example: evenhop audit --nodes nodes.csv --edges edges.csv --predictions predictions.csv --out audit\n\n"
    "Exit status: 0 done, 1 a gate failed, 2 bad input or usage, 3 a crash or a failed run.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=(), json_list=False, json_dict=False),
    result_action="return_value",
)
_COMMANDS: tuple[Callable[..., int | None], ...] = (
    *(training.demo, auditing.inspect, auditing.audit, auditing.repair, training.train, training.predict),
    *(graphs.split, graphs.rewire, graphs.theorem, studies.stress, studies.study, graphs.datasets, graphs.export),
)
for _position, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_position)


def main(arguments: Sequence[str] | None = None) -> int:
    # POT would import torch, where it is installed, for a backend that rewiring never uses.
    os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
    try:
        with showing():
            return int(app(arguments, exit_on_error=False, print_error=False) or 0)
    except (CycloptsError, InputError) as error:
        return complain(error, BAD_INPUT)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would try the pipe again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return CRASHED
    except (PermissionError, FileExistsError, IsADirectoryError, NotADirectoryError) as error:
        return complain(error, BAD_INPUT)
    except (TrainingError, OSError) as error:
        return complain(error, CRASHED)
    except Exception:
        traceback.print_exc()
        return CRASHED
