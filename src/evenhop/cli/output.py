"""Results on standard output; everything else on standard error."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from evenhop.support.files import check_output_folder, strict_json
from evenhop.support.progress import say

if TYPE_CHECKING:
    from evenhop.api.results import Report

DONE, GATE_FAILED, BAD_INPUT, CRASHED = range(4)


def complain(error: Exception, status: int) -> int:
    from evenhop.report.page import printable

    print(f"evenhop: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
    return status


def check_folder(out: Path | None, force: bool) -> None:
    if out is not None:
        check_output_folder(out, force)


def present(result: Report, as_json: bool, report: Path | None = None) -> None:
    from rich.console import Console

    from evenhop.api.results import page_of
    from evenhop.report.terminal import show

    if as_json:
        sys.stdout.write(strict_json(result.to_dict()))
    else:
        show(page_of(result.to_dict()), Console(width=None if sys.stdout.isatty() else 120))
    if report is not None:
        say(f"\nReport: {report}")


def announce(what: str, out: Path, nodes: int, as_json: bool) -> None:
    """For a command whose result is the file itself."""
    if as_json:
        sys.stdout.write(strict_json({"kind": "written", "format": 1, "path": str(out), "nodes": nodes}))
    say(f"{what} of {nodes:,} nodes: {out}")


def save_and_present(result: Report, out: Path | None, as_json: bool) -> None:
    """`out` was checked before the work began."""
    if out is not None:
        result._write_folder(out)
    present(result, as_json, out and out / "report.html")
