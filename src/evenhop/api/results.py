"""What every result can do: give its data, show itself, and be saved."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Self

import msgspec

from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.records.document import Document
from evenhop.records.monitor import MonitorRecord
from evenhop.report.audit_page import audit_page
from evenhop.report.comparison_page import comparison_page
from evenhop.report.documents import to_latex, to_markdown
from evenhop.report.explanation_page import explanation_page
from evenhop.report.graph_pages import datasets_page, inspection_page, rewiring_page, split_page, theorem_page
from evenhop.report.monitor_page import monitor_page
from evenhop.report.notebook import framed
from evenhop.report.page import Page
from evenhop.report.sample_page import sample_page
from evenhop.report.study_page import runs_page, study_page
from evenhop.report.terminal import to_text
from evenhop.support.files import PathLike, strict_json, write_json, write_text
from evenhop.support.outputs.folders import OutputFolder, claim_folder
from evenhop.support.outputs.inputs import NO_INPUTS, InputFiles

_PAGES: dict[str, Callable[[Document], Page]] = {
    "audit": lambda document: audit_page(msgspec.convert(document, AuditRecord)),
    "comparison": lambda document: comparison_page(msgspec.convert(document, ComparisonRecord)),
    "datasets": datasets_page,
    "explanation": explanation_page,
    "inspection": inspection_page,
    "monitor": lambda document: monitor_page(msgspec.convert(document, MonitorRecord)),
    "plan": runs_page,
    "rewiring": rewiring_page,
    "sample": sample_page,
    "split": split_page,
    "study": study_page,
    "theorem": theorem_page,
}


def page_of(document: Document) -> Page:
    return _PAGES[document["kind"]](document)


def _to_html(page: Page) -> str:
    from evenhop.report.html import to_html

    return to_html(page)


_RENDERERS = {".html": _to_html, ".md": to_markdown, ".tex": to_latex}


class Report:
    """What every result can do: give its data, show itself, and be saved.

    `print(result)` gives the short form that the command line prints. A notebook shows the whole page.

    Examples:
        >>> import evenhop
        >>> report = evenhop.theorem(fits=20)
        >>> report.to_dict()["kind"]
        'theorem'
        >>> report.save("theorem.html")
    """

    _inputs = NO_INPUTS

    def __init__(self, document: Document) -> None:
        self._document = document

    def _made_from(self, inputs: InputFiles) -> Self:
        """Note the files that it was made from, so that saving it loses none of them."""
        self._inputs = inputs
        return self

    def to_dict(self) -> Document:
        """Give the result as plain data.

        Returns:
            A copy of the JSON document, as `--json` prints it.
        """
        document: Document = json.loads(strict_json(self._document))
        return document

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the result. It appears whole or not at all.

        Args:
            path: A file that ends in .html, .json, .md or .tex, which is replaced if it exists. Any other name is a
                folder, which gets all that the command's `--out` would.
            force: Write to a folder even if it holds files.

        Raises:
            InputError: The folder holds files, another run is writing it, or the file was an input.
            OSError: The disk is full. Any earlier result stays.
        """
        suffix = Path(path).suffix.lower()
        if suffix in (".json", *_RENDERERS):
            self._inputs.refuse_overwriting(path, "The path")
        if suffix == ".json":
            write_json(path, self._document)
        elif suffix in _RENDERERS:
            write_text(path, _RENDERERS[suffix](self._page()))
        else:
            with claim_folder(path, force) as output:
                self._publish(output)

    def _publish(self, output: OutputFolder) -> None:
        with output.publishing(self._inputs) as folder:
            self._write_folder(folder)

    def _write_folder(self, folder: Path) -> None:
        self.save(folder / f"{self._document['kind']}.json")
        self.save(folder / "report.html")

    def _page(self) -> Page:
        return page_of(self._document)

    def __str__(self) -> str:
        return to_text(self._page())

    def __repr__(self) -> str:
        page = self._page()
        return f"<{page.title}. {page.lead}>"

    def _repr_html_(self) -> str:
        return framed(_to_html(self._page()))
