"""An output folder: claimed before the work starts, and filled all at once."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from evenhop.support.errors import InputError
from evenhop.support.files import PathLike, check_output_folder, naming_failures
from evenhop.support.options import OUTPUT_PATH, RunOptions
from evenhop.support.outputs.inputs import NO_INPUTS, InputFiles
from evenhop.support.outputs.replacing import NEW, clear_up, replace_files
from evenhop.support.outputs.staging import files_under, flush, staging_place
from evenhop.support.outputs.superseded import stamp_as_one, superseded


@dataclass(frozen=True)
class OutputFolder:
    """A folder that no other run may write."""

    path: Path
    """As the user named it."""
    folder: Path
    """With links followed."""
    beside: Path
    """Where a folder that does not exist yet is written. One rename then gives it its name."""
    force: bool
    resume: bool

    @contextmanager
    def publishing(self, inputs: InputFiles = NO_INPUTS) -> Iterator[Path]:
        """Yield an empty folder, whose files then become the result. None of the `inputs` is lost."""
        staged = self.folder / NEW if self.folder.exists() else self.beside
        with naming_failures(self.path):
            try:
                staged.mkdir(parents=True)
                yield staged
                stamp_as_one(staged)
                if self.folder.exists():
                    self._replace(staged, inputs)
                else:
                    flush(staged)
                    staged.rename(self.folder)
            finally:
                clear_up(self.folder)

    def _replace(self, staged: Path, inputs: InputFiles) -> None:
        written = files_under(staged)
        overwritten = sorted(name for name in written if os.path.lexists(self.folder / name))
        for name in overwritten:
            if (self.folder / name).is_dir():
                raise InputError(f"{self.path / name} is a folder, and the result has a file of that name. Move it.")
            if not (self.force or self.resume):
                raise InputError(
                    f"{self.path / name} appeared during the run. Choose another {OUTPUT_PATH}, or pass "
                    f"{RunOptions.force(True)}."
                )
        set_aside = superseded(self.folder, staged, written, inputs) if self.force else set()
        if staged == self.beside:  # Someone has made the folder meanwhile.
            os.renames(staged, self.folder / NEW)
        replace_files(self.folder, overwritten, set_aside)


@contextmanager
def claim_folder(path: PathLike, force: bool, *, resume: bool = False) -> Iterator[OutputFolder]:
    """Refuse a folder that another run is writing, or that holds files.

    With `resume` it may hold files, and the caller judges whether they are its own.
    """
    shown = check_output_folder(path, force=True)
    folder = shown.resolve()
    with ExitStack() as held:
        with naming_failures(shown):
            beside = _reserve(held, folder, shown)
            clear_up(folder)
        check_output_folder(shown, force or resume)
        yield OutputFolder(shown, folder, beside, force, resume)


def _reserve(held: ExitStack, folder: Path, shown: Path) -> Path:
    """Lock it from beside where that can be, so that a new folder does not exist before it is whole."""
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
