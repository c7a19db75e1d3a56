"""Running a command: one call of its function, and then what a terminal shows of the result."""

from pathlib import Path
from typing import Any

import evenhop
from evenhop.cli.output import CRASHED, DONE, GATE_FAILED, present
from evenhop.support.files import check_output_file, is_url
from evenhop.support.options import AuditOptions, RunOptions
from evenhop.support.options.command import Command, require_given
from evenhop.support.options.commands import DATASETS, DEMO, SAMPLE, SPLIT, TRAIN
from evenhop.support.options.config import with_config
from evenhop.support.progress import say, showing
from evenhop.support.spelling import with_flags

_THE_REST = with_flags(
    f"The rest is on the page, which {RunOptions.out('FOLDER')} writes. {RunOptions.json} prints every figure."
)


@showing()
def run(command: Command, typed: dict[str, Any]) -> int:
    options = with_config(command, typed)
    if command.default_out:
        options.setdefault("out", command.default_out)
    require_given(command.requires, options)
    if (export := options.get("export_nodes")) is not None and not is_url(export):
        check_output_file(export, options.get("force", False), AuditOptions.export_nodes)

    result = getattr(evenhop, "list_datasets" if command is DATASETS else command.name)(**options)

    if command is DEMO:
        _show_demo(result, options)
    elif command is TRAIN:
        _show(command, result.audit, options)
        _suggest_audit(result, options)
    elif isinstance(result, evenhop.Report):
        _show(command, result, options)
    if getattr(result, "failures", None):
        return CRASHED
    return DONE if getattr(result, "passed", True) else GATE_FAILED


def _show(command: Command, result: "evenhop.Report", options: dict[str, Any]) -> None:
    if not options.get("json"):
        present(result._page(), "" if "out" in options else _THE_REST)
    if command is SAMPLE:
        say(f"\nThe nodes to label: {options['out']}")
    elif "out" in options and not options.get("list"):
        out = Path(options["out"])
        say(f"\nThe full report: {out.with_suffix('.html') if command is SPLIT else out / 'report.html'}")


def _show_demo(result: "evenhop.Repair", options: dict[str, Any]) -> None:
    from evenhop.report.demo_page import demo_page

    if not options.get("json"):
        present(demo_page(result._record), "")
    before, after = (Path(options["out"], folder, "report.html") for folder in ("model", "repaired"))
    say(f"\nThe full reports: {before} before the lift, and {after} after it")


def _suggest_audit(model: "evenhop.Model", options: dict[str, Any]) -> None:
    from evenhop.api.invocation import invocation_of

    of_audit = options | {"predictions": Path(options["out"], "predictions.csv"), "seed": None}
    if model.audit.findings and (invocation := invocation_of(options.get("graph"), of_audit, len(model.predictions))):
        say(f"For the commands that fix its findings, audit the saved predictions:\n  {invocation.command('audit')}")
