"""Replacing a result file by file, where its folder cannot be exchanged.

Every old file moves out before any new one moves in, so the two results never mix. The moves are noted first: an error
undoes them at once, and after a kill the next run does.
"""

import json
import os
import shutil
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from evenhop.support.files import write_json
from evenhop.support.outputs.staging import discard

# Inside the folder, so that it goes along if the folder is moved or deleted after a kill.
_MOVING = Path(".evenhop-moving")
_JOURNAL = _MOVING / "moves.json"

Moves = list[tuple[Path, Path]]


def replace_in_place(folder: Path, staged: Path, leaving: Collection[Path], arriving: Collection[Path]) -> None:
    moves = [(name, _MOVING / "old" / name) for name in sorted(leaving, key=_opens_the_result, reverse=True)]
    moves += [(_MOVING / "new" / name, name) for name in sorted(arriving, key=_opens_the_result)]
    try:
        for name in arriving:
            (folder / _MOVING / "new" / name).parent.mkdir(parents=True, exist_ok=True)
            # This copies if the folder is a mount of its own.
            shutil.move(staged / name, folder / _MOVING / "new" / name)
        write_json(folder / _JOURNAL, {"moves": [[str(source), str(goal)] for source, goal in moves]})
        for source, goal in moves:
            _move(folder / source, folder / goal)
        (folder / _JOURNAL).unlink()
    finally:
        undo_unfinished(folder)


def undo_unfinished(folder: Path) -> None:
    """Put the old result back, if a replacement was cut short."""
    if (folder / _JOURNAL).exists():
        for source, goal in reversed(_noted_moves(folder)):
            if os.path.lexists(goal) and not os.path.lexists(source):
                _move(goal, source)
            if goal.parent != folder:
                with suppress(OSError):
                    goal.parent.rmdir()
        (folder / _JOURNAL).unlink()
    discard(folder / _MOVING)


def _noted_moves(folder: Path) -> Moves:
    noted = json.loads((folder / _JOURNAL).read_text(encoding="utf-8"))["moves"]
    moves = [(folder / source, folder / goal) for source, goal in noted]
    # The folder may have come from anyone, and its journal must not reach other files.
    return [move for move in moves if all(path.parent.resolve().is_relative_to(folder) for path in move)]


def _opens_the_result(name: Path) -> tuple[bool, bool]:
    """Such files leave first and arrive last, so that part of a result cannot be opened as a whole one."""
    return name.name == "nodes.csv", name.suffix == ".json"


def _move(source: Path, goal: Path) -> None:
    goal.parent.mkdir(parents=True, exist_ok=True)
    source.rename(goal)
