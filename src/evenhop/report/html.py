"""A page as one HTML file that needs no network."""

import base64
import contextlib
import hashlib
from functools import cache
from importlib import metadata, resources

import jinja2

from evenhop.report.charts import specification
from evenhop.report.page import Page
from evenhop.support.files import cache_folder, write_text
from evenhop.support.version import __version__


def to_html(page: Page) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    scripts = [_vega(), resources.files(__package__).joinpath("templates/page.js").read_text(encoding="utf-8")]
    return environment.get_template("page.html").render(
        page=page,
        kind=lambda block: type(block).__name__,
        specification=specification,
        scripts=scripts,
        allowed_scripts=" ".join(map(_fingerprint, scripts)),
        version=__version__,
    )


def _fingerprint(script: str) -> str:
    """The page's policy lets only the scripts with these run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"


@cache
def _vega() -> str:
    """The chart library as one script. Bundling it takes seconds, so it is kept in the user's cache."""
    kept = cache_folder() / f"vega-{metadata.version('vl-convert-python')}.js"
    with contextlib.suppress(OSError):
        return kept.read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle()  # type: ignore[call-arg]
    with contextlib.suppress(OSError):
        write_text(kept, script)
    return script
