"""A page as one HTML file that needs no network."""

import contextlib
from functools import cache
from importlib import metadata

import jinja2

from evenhop.report.charts import specification
from evenhop.report.page import Page
from evenhop.support.files import cache_folder, write_text
from evenhop.support.version import __version__


def to_html(page: Page) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template("page.html").render(
        page=page,
        kind=lambda block: type(block).__name__,
        specification=specification,
        vega=_vega(),
        version=__version__,
    )


@cache
def _vega() -> str:
    """The chart library as one script. Bundling it takes seconds, so it is kept in the user's cache."""
    kept = cache_folder() / f"vega-{metadata.version('vl-convert-python')}.js"
    if kept.is_file():
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(OSError):
        write_text(kept, script)
    return script
