"""An output folder: claimed before the work starts, and filled all at once."""

import errno
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from evenhop.support.errors import InputError, listing
from evenhop.support.files import PathLike, check_output_folder, naming_failures
from evenhop.support.outputs.exchange import copy_permissions, replace_by_exchange
from evenhop.support.outputs.in_place import replace_in_place, undo_unfinished
from evenhop.support.outputs.inputs import NO_INPUTS, Inputs
from evenhop.support.outputs.staging import discard, files_under, flush, staging_place
from evenhop.support.outputs.superseded import free_subfolder, stamp_as_one, superseded
from evenhop.support.progress import say, showing


@dataclass(frozen=True)
class OutputFolder:
    """A folder that no other run may write."""

    path: Path
    """As the user named it."""
    folder: Path
    """With links followed."""
    staged: Path
    force: bool
    resume: bool

    @contextmanager
    def publishing(self, inputs: Inputs = NO_INPUTS) -> Iterator[Path]:
        """Yield an empty folder, whose files then become the result. None of the `inputs` is lost."""
        with naming_failures(self.path):
            try:
                self.staged.mkdir()
                # New files take a shared folder's group, and a private folder's stay private meanwhile.
                with suppress(OSError):
                    copy_permissions(self.folder, self.staged)
                yield self.staged
                stamp_as_one(self.staged)
                if self.folder.exists():
                    self._replace(inputs)
                else:
                    flush(self.staged)
                    self.staged.rename(self.folder)
            finally:
                discard(self.staged)

    def _replace(self, inputs: Inputs) -> None:
        written = files_under(self.staged)
        overwritten = {name for name in written if os.path.lexists(self.folder / name)}
        self._check_overwriting(overwritten)
        aside = superseded(self.folder, self.staged, written, inputs) if self.force else set()
        keep = free_subfolder(self.folder)
        for name in aside:
            (self.staged / keep / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.folder / name, self.staged / keep / name)
        flush(self.staged)
        for name in aside:
            shutil.copystat(self.folder / name, self.staged / keep / name)
        leaving, arriving = overwritten | aside, files_under(self.staged)
        if not replace_by_exchange(self.folder, self.staged, leaving, arriving):
            replace_in_place(self.folder, self.staged, leaving, arriving)
        if aside:
            with showing():
                say(f"Moved to {self.path / keep}, as no part of the new result: {listing(sorted(aside))}")

    def _check_overwriting(self, names: Collection[Path]) -> None:
        for name in sorted(names):
            if (self.folder / name).is_dir():
                raise InputError(f"{self.path / name} is a folder, and the result has a file of that name. Move it.")
            if not (self.force or self.resume):
                raise InputError(f"{self.path / name} appeared during the run. Choose another --out, or pass --force.")


@contextmanager
def claim_folder(path: PathLike, force: bool, *, resume: bool = False) -> Iterator[OutputFolder]:
    """Refuse a folder that another run is writing, or that holds files.

    With `resume` it may hold files, and the caller judges whether they are its own.
    """
    shown = check_output_folder(path, force=True)
    folder = shown.resolve()
    with ExitStack() as held:
        with naming_failures(shown):
            staged = _reserve(held, folder, shown)
            undo_unfinished(folder)
        check_output_folder(shown, force or resume)
        yield OutputFolder(shown, folder, staged, force, resume)


def _reserve(held: ExitStack, folder: Path, shown: Path) -> Path:
    """Beside the folder where that can be, so that a new one does not exist before it is whole."""
    if folder.exists() and not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "The folder is read-only")
    if not os.path.ismount(folder):
        try:
            return held.enter_context(staging_place(folder.parent, folder.name, shown))
        except OSError as error:
            parent_is_closed = isinstance(error, PermissionError) or error.errno == errno.EROFS
            if not (parent_is_closed and folder.exists()):
                raise
    return held.enter_context(staging_place(folder, "here", shown))
