"""Stopping a piece of work at each of its changes to the disk, as a kill or a full disk would."""

import errno
import itertools
import os
import sys
import traceback
from pathlib import Path

KILLED, UNTOUCHED, CRASHED = 77, 78, 79
_NEED_ROOM = {"open", "os.mkdir"}


def interrupted(work, fault, step):
    """Run `work` in a child process whose change number `step` meets the fault, "kill" or "full".

    The answer is KILLED, UNTOUCHED if the work had fewer steps, or else what `work` returned.
    """
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    steps, reached = itertools.count(), []

    def meet(event, arguments):
        if not _changes_the_disk(event, arguments):
            return
        if next(steps) == step:
            reached.append(event)
            if fault == "kill":
                os._exit(KILLED)
            if event == "os.rename":
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if reached and event in _NEED_ROOM:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    try:
        sys.dont_write_bytecode = True
        sys.addaudithook(meet)
        status = work()
        os._exit((status or 0) if reached else UNTOUCHED)
    except BaseException:
        traceback.print_exc()
        os._exit(CRASHED)


def _changes_the_disk(event, arguments):
    if event == "open":
        return bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)) and not os.path.lexists(arguments[0])
    if event == "os.mkdir":
        return not os.path.lexists(arguments[0])
    if event == "os.remove":
        # Clearing a hidden folder goes by file descriptor. Its rmdir stands for all of its files.
        return arguments[1] == -1 and os.path.lexists(arguments[0])
    return event in ("os.rename", "os.rmdir")


def contents(folder, hidden=False):
    """Every file's bytes, by its path."""
    files = {file.relative_to(folder).as_posix(): file for file in Path(folder).rglob("*") if file.is_file()}
    return {name: file.read_bytes() for name, file in files.items() if hidden or "/." not in f"/{name}"}


def litter(folder="."):
    return sorted(str(entry) for entry in Path(folder).rglob(".*"))
