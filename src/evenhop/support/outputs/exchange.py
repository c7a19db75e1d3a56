"""Replacing a result in one step, on systems that can exchange two folders.

The staged folder gets hard links to everything that stays, and stands in for the real one. The real one is brought up
to date out of sight and comes back, so its owner, its subfolders and any shell that is in it are undisturbed. At every
moment the name leads to a whole result and to all of the user's own files.
"""

import ctypes
import os
import shutil
import sys
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from evenhop.support.outputs.staging import files_under

_AT_FDCWD = -100
_RENAME_EXCHANGE = 2  # macOS calls it RENAME_SWAP


def replace_by_exchange(folder: Path, staged: Path, leaving: Collection[Path], arriving: Collection[Path]) -> bool:
    """Whether it could be done. If not, `folder` is as it was."""
    if not _can_stand_in(folder, staged):
        return False
    try:
        _mirror(folder, staged, {folder / name for name in leaving})
        _exchange(staged, folder)
    except OSError:
        return False
    # The new result is out. If the real folder cannot come back, its stand-in serves as well.
    with suppress(OSError):
        _bring_back(staged, folder, leaving, arriving)
    return True


def copy_permissions(source: Path, copy: Path) -> None:
    if sys.platform != "win32":
        # The owner comes last: it is the one that a user in a shared folder may not give.
        os.chown(copy, -1, source.stat().st_gid)
        shutil.copystat(source, copy)
        os.chown(copy, source.stat().st_uid, -1)


def _can_stand_in(folder: Path, staged: Path) -> bool:
    if sys.platform not in ("linux", "darwin") or staged.parent == folder:
        return False
    try:
        # A kill would leave the user's shell in a hidden folder.
        return not Path.cwd().is_relative_to(folder)
    except FileNotFoundError:
        return True


def _mirror(source: Path, copy: Path, leaving: Collection[Path]) -> None:
    if not os.access(source, os.W_OK):
        raise PermissionError(f"A copy of the read-only folder {source} could not be removed again.")
    copy.mkdir(exist_ok=True)
    for entry in source.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            _mirror(entry, copy / entry.name, leaving)
        elif entry not in leaving:
            os.link(entry, copy / entry.name, follow_symlinks=False)
    copy_permissions(source, copy)


def _bring_back(hidden: Path, folder: Path, leaving: Collection[Path], arriving: Collection[Path]) -> None:
    for name in leaving:
        (hidden / name).unlink()
    for name in arriving:
        (hidden / name).parent.mkdir(parents=True, exist_ok=True)
        os.link(folder / name, hidden / name)
    _exchange(hidden, folder)
    # A file with no second link was written to the stand-in, by someone else, in the moment that it stood in.
    for name in files_under(hidden):
        if (hidden / name).lstat().st_nlink == 1:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (hidden / name).replace(folder / name)


def _exchange(first: Path, second: Path) -> None:
    libc, one, other = ctypes.CDLL(None, use_errno=True), os.fsencode(first), os.fsencode(second)
    if hasattr(libc, "renameat2"):
        failed = libc.renameat2(_AT_FDCWD, one, _AT_FDCWD, other, _RENAME_EXCHANGE)
    elif hasattr(libc, "renamex_np"):
        failed = libc.renamex_np(one, other, _RENAME_EXCHANGE)
    else:
        raise OSError("This system cannot exchange two folders.")
    if failed:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
