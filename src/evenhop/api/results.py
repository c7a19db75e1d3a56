"""What every result can do: give its data, show itself, and be saved."""

import html
import json
from pathlib import Path

from evenhop.fairness.document import Document
from evenhop.report.audit_page import audit_page
from evenhop.report.documents import to_latex, to_markdown
from evenhop.report.graph_pages import datasets_page, inspection_page, rewiring_page, split_page, theorem_page
from evenhop.report.page import Page
from evenhop.report.study_page import runs_page, study_page
from evenhop.report.terminal import to_text
from evenhop.support.files import PathLike, check_output_folder, strict_json, write_json, write_text

_PAGES = {
    "audit": audit_page,
    "datasets": datasets_page,
    "inspection": inspection_page,
    "plan": runs_page,
    "rewiring": rewiring_page,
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
    """A result. Print it for the short form; a notebook shows the whole page."""

    def __init__(self, document: Document) -> None:
        self._document = document

    def to_dict(self) -> Document:
        """The JSON document, as `--json` prints it."""
        document: Document = json.loads(strict_json(self._document))
        return document

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write one file if `path` ends in .html, .json, .md or .tex, and otherwise a folder of everything.

        A named file is replaced. A folder that holds files is refused without `force`.
        """
        suffix = Path(path).suffix.lower()
        if suffix == ".json":
            write_json(path, self._document)
        elif suffix in _RENDERERS:
            write_text(path, _RENDERERS[suffix](page_of(self._document)))
        else:
            self._write_folder(check_output_folder(path, force))

    def _write_folder(self, folder: Path) -> None:
        self.save(folder / f"{self._document['kind']}.json")
        self.save(folder / "report.html")

    def __str__(self) -> str:
        return to_text(page_of(self._document))

    def __repr__(self) -> str:
        page = page_of(self._document)
        return f"<{page.title}. {page.lead}>"

    def _repr_html_(self) -> str:
        page = html.escape(_to_html(page_of(self._document)))
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:720px;border:0" srcdoc="{page}"></iframe>'
