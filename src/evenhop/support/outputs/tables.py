"""An output that is one CSV file, with or without a page beside it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from evenhop.support.errors import InputError
from evenhop.support.files import check_output_csv, check_output_file, naming_failures
from evenhop.support.options import OUTPUT_PATH, RunOptions
from evenhop.support.outputs.inputs import InputFiles
from evenhop.support.outputs.staging import flush, staging_place

_OUR_PAGE = b"default-src 'none'; base-uri 'none'; form-action 'none'"
"""How each page's security policy starts."""


@dataclass(frozen=True)
class OutputTable:
    """A table and its page, which no other run may write."""

    table: Path
    page: Path | None
    staged: Path
    force: bool

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Yield an empty folder, in which to write the files under their own names."""
        with naming_failures(self.table):
            self.staged.mkdir()
            yield self.staged
            flush(self.staged)
            _check(self.table, self.page, self.force)
            if self.page is None:
                (self.staged / self.table.name).replace(self.table)
            else:
                self._replace_both(self.page)

    def _replace_both(self, page: Path) -> None:
        """Two files cannot change in one step. The old page goes first, so it is never beside the new table."""
        old_page, new_table = self.staged / "old" / page.name, self.staged / self.table.name
        old_page.parent.mkdir()
        try:
            if os.path.lexists(page):
                page.replace(old_page)
            new_table.replace(self.table)
        finally:
            fitting_page = old_page if new_table.exists() else self.staged / page.name
            if os.path.lexists(fitting_page):
                fitting_page.replace(page)


@contextmanager
def claim_table(table: Path, force: bool, inputs: InputFiles, *, with_page: bool = False) -> Iterator[OutputTable]:
    """Refuse files that exist, or that another run is writing."""
    inputs.refuse_overwriting(table, RunOptions.out)
    check_output_csv(table, force)
    page = table.with_suffix(".html") if with_page else None
    with ExitStack() as held:
        with naming_failures(table):
            staged = held.enter_context(staging_place(table.parent, table.name, table))
            if page is not None:
                held.enter_context(staging_place(page.parent, page.name, page))
        _check(table, page, force)
        yield OutputTable(table, page, staged, force)


def _check(table: Path, page: Path | None, force: bool) -> None:
    check_output_file(table, force)
    if page is not None:
        check_output_file(page, force)
        if page.exists() and _OUR_PAGE not in page.read_bytes():
            raise InputError(
                f"{page} would be overwritten, and is not a page of evenhop. Choose another {OUTPUT_PATH}."
            )
