"""Replacing the result in a folder that exists, by renames inside that folder.

The folder itself never moves, so it may be a mount point, the working folder or in a read-only parent, on any system.
Every old file moves out before any new one moves in, so the two results never mix. The moves are noted first: an error
undoes them at once, and after a kill the next run does.
"""

import itertools
import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import msgspec

from evenhop.support.errors import listing
from evenhop.support.files import WORK_FOLDER, write_json
from evenhop.support.outputs.staging import discard, files_under, flush
from evenhop.support.progress import say, showing

NEW, _OLD, _SINCE, _JOURNAL = (WORK_FOLDER / name for name in ("new", "old", "since", "moves.json"))


class _Journal(msgspec.Struct):
    """Its paths are relative to the folder, which may be moved after a kill."""

    moves: list[tuple[str, str]] = []
    written: dict[str, int] = {}
    """When each new file was last changed. Only a file that is still so may be thrown away."""


def replace_files(folder: Path, overwritten: Collection[Path], set_aside: Collection[Path]) -> None:
    """Move in the files under `NEW`. The `overwritten` are deleted, but for those `set_aside`, which get a subfolder.

    Whatever happens, the caller then calls `clear_up`.
    """
    arriving, kept = sorted(files_under(folder / NEW), key=_opens_the_result), _free_subfolder(folder)
    leaving = sorted({*overwritten, *set_aside}, key=_opens_the_result, reverse=True)
    moves = [(name, (kept if name in set_aside else _OLD) / name) for name in leaving]
    moves += [(NEW / name, name) for name in arriving]
    journal = _Journal(
        moves=[(source.as_posix(), goal.as_posix()) for source, goal in moves],
        written={(NEW / name).as_posix(): (folder / NEW / name).stat().st_mtime_ns for name in arriving},
    )
    write_json(folder / _JOURNAL, msgspec.to_builtins(journal))
    flush(folder / WORK_FOLDER)
    for source, goal in moves:
        _move(folder / source, folder / goal)
    (folder / _JOURNAL).unlink()
    _say_moved(folder / kept, set_aside)


def clear_up(folder: Path) -> None:
    """Remove what a replacement left in the resolved `folder`. If it was cut short, first put the old result back."""
    if (folder / _JOURNAL).exists():
        journal = _read_journal(folder)
        for source, goal in reversed(journal.moves):
            _move_back(folder, Path(source), Path(goal))
        _keep_strays(folder, journal)
        (folder / _JOURNAL).unlink()
    discard(folder / WORK_FOLDER)


def _read_journal(folder: Path) -> _Journal:
    try:
        return msgspec.json.decode((folder / _JOURNAL).read_bytes(), type=_Journal)
    except msgspec.DecodeError:
        # A power cut may leave it empty, but only before the first move.
        return _Journal()


def _move_back(folder: Path, source: Path, goal: Path) -> None:
    # The folder may have come from anyone, and its journal must not reach other files.
    if not all((folder / name).parent.resolve().is_relative_to(folder) for name in (source, goal)):
        return
    if os.path.lexists(folder / goal):
        if os.path.lexists(folder / source) and not source.is_relative_to(NEW):
            _move(folder / source, folder / _SINCE / source)
        if not os.path.lexists(folder / source):
            _move(folder / goal, folder / source)
    with suppress(OSError):
        os.removedirs((folder / goal).parent)


def _keep_strays(folder: Path, journal: _Journal) -> None:
    """Since a kill, someone may have edited a new file, or have given an old one's name to their own."""
    hidden = {WORK_FOLDER / name for name in files_under(folder / WORK_FOLDER)} - {_JOURNAL}
    strays = [name for name in hidden if journal.written.get(name.as_posix()) != (folder / name).lstat().st_mtime_ns]
    kept = folder / _free_subfolder(folder)
    for name in strays:
        _move(folder / name, kept / name.relative_to(WORK_FOLDER))
    _say_moved(kept, [name.relative_to(WORK_FOLDER) for name in strays])


def _opens_the_result(name: Path) -> tuple[bool, bool, Path]:
    """Such files leave first and arrive last, so that part of a result cannot be opened as a whole one."""
    return name.name == "nodes.csv", name.suffix == ".json", name


def _free_subfolder(folder: Path) -> Path:
    names = (Path(f"superseded-{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(folder / name))


def _move(source: Path, goal: Path) -> None:
    goal.parent.mkdir(parents=True, exist_ok=True)
    source.rename(goal)


def _say_moved(subfolder: Path, names: Collection[Path]) -> None:
    if names:
        with showing():
            say(f"Moved to {subfolder}, as no part of the result: {listing(sorted(names))}")
