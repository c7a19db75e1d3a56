"""One run at a time for each output, with a hidden place to write in. What a killed run left there is cleared."""

import errno
import hashlib
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import filelock

from evenhop.support.errors import InputError
from evenhop.support.options import OUTPUT_PATH

_LONGEST_NAME = 200
_NO_LOCKS_HERE = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)


@contextmanager
def staging_place(home: Path, name: str, output: Path) -> Iterator[Path]:
    """Lock `name` in the folder `home`, and yield an unused path there. `output` is what messages call it."""
    if len(os.fsencode(name)) > _LONGEST_NAME:
        name = hashlib.sha256(os.fsencode(name)).hexdigest()
    staged = home / f".{name}.evenhop-new"
    with _folder_made(home), _locked(home / f".{name}.evenhop-lock", output):
        discard(staged)
        try:
            yield staged
        finally:
            discard(staged)


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def files_under(folder: Path) -> list[Path]:
    """Relative to `folder`. Links to folders are not followed."""
    return [Path(parent, name).relative_to(folder) for parent, _, names in os.walk(folder) for name in names]


def flush(folder: Path) -> None:
    """The new files must be on the disk before the old ones go, and some disks only now say that they are full."""
    for name in files_under(folder):
        with (folder / name).open("r+b") as stream:
            os.fsync(stream.fileno())


@contextmanager
def _folder_made(folder: Path) -> Iterator[None]:
    """Folders that were made for a result that never came are removed again."""
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        for each in missing:
            with suppress(OSError):
                each.rmdir()


@contextmanager
def _locked(file: Path, output: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, so a file that a killed run left blocks nobody."""
    with ExitStack() as held:
        try:
            # Anyone who may write the output must be able to try its lock. A marker file, which filelock falls back
            # to where the system has no locks, would outlive a killed run and block its restart on another host.
            held.enter_context(filelock.FileLock(file, timeout=0, mode=0o666, fallback_to_soft=False))
        except filelock.Timeout:
            raise InputError(
                f"Another run is writing {output}. Wait for it, or choose another {OUTPUT_PATH}."
            ) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS_HERE:
                raise
        try:
            yield
        finally:
            # Removed while still held: filelock then turns away a run that had already opened this file.
            with suppress(OSError):
                file.unlink()
