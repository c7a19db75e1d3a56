"""The first printed sheet of an audit, a comparison and a repair."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from evenhop.measures.axes import attribute_of, column_of
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.records.findings import Finding
from evenhop.records.monitor import MonitorRecord
from evenhop.records.provenance import Provenance
from evenhop.report.finding_sections import counting
from evenhop.report.overall_section import how_well
from evenhop.report.page import Items, Sheet, gate_list
from evenhop.report.provenance_section import made_from, recorded_provenance
from evenhop.report.wording.cautions import audit_cautions, cautions_among, rule_cautions
from evenhop.report.wording.comparison import could_hide, shifts
from evenhop.report.wording.findings import as_a_verdict, headline, roots
from evenhop.report.wording.labelling import labelling_sentence
from evenhop.report.wording.phrases import axis_title, joined, plural, population_sentence
from evenhop.report.wording.repair_outcome import harm_within, outcome, what_it_was, what_remains
from evenhop.report.wording.steps import steps
from evenhop.report.wording.trials import why_set_aside
from evenhop.report.wording.verdict import leading_finding
from evenhop.support.spelling import with_flags

_OF_AUDIT = {"gaps": "Gaps were found", "clear": "No gap that counts was found", "undecided": "Undecided"}
_OF_REPAIR = {"gaps": "gaps remain", "clear": "no gap that counts was found", "undecided": "the audit is undecided"}
_OF_COMPARISON = {
    "better": "The new model is better",
    "worse": "The new model is worse",
    "mixed": "The new model is better in some ways, and worse in others",
    "unchanged": "No change is shown",
}
_LATER = {"not judged": 1, "subgroup": 2, "also": 3, "minor": 4}
_TASKS = {"number": "predicts a number", "labels": "predicts a set of labels", "ranking": "ranks items for each node"}


def audit_sheet(audit: AuditRecord) -> Sheet:
    provenance, first = recorded_provenance(audit), leading_finding(audit.findings)
    # The stored verdict goes on to the fixes and the other findings, which have their own parts here.
    opening = labelling_sentence(audit.labelling, audit.positive) if audit.doubts_labels else ""
    ending = population_sentence(audit.settings.population)
    verdict = f"{opening} {as_a_verdict(audit, first)} {ending}".strip() if first else audit.verdict
    limits = list(filter(None, _limits_of_audit(audit)))
    return Sheet(
        status=_OF_AUDIT[audit.status] + _doubts(audit),
        verdict=list(filter(None, [verdict, how_well(audit)])),
        model=f"{model_in_words(provenance)}. {what_it_does(audit)}{_threshold(audit)}",
        population=_population_of_audit(audit),
        gates=gate_list(audit.gates, audit.measures),
        findings=_findings(audit),
        tried=_trials(audit),
        limits=limits,
        made_from=made_from(provenance),
        notes=[note for note in audit.notes if note not in limits],
        names=_names(audit),
    )


def repair_sheet(audit: AuditRecord, repair: RepairRecord) -> Sheet:
    sheet = audit_sheet(audit)
    worse = [each for each in shifts(repair.comparison) if each.change.shift == "worse"] if repair.comparison else []
    losses = [("minor" if each.is_minor else "worse", each.text) for each in worse]
    losses += [("worse" if harm.is_sure else "also", harm.text) for harm in harm_within(audit, repair.before)]
    harm = ", and some figures are worse" if any(tag == "worse" for tag, _ in losses) else ""
    remains = population_sentence(audit.settings.population) if audit.status == "gaps" else what_remains(audit)
    fitted = ["The rule was fitted on these very nodes, so its gap is small by construction."]
    limits = [*(fitted if repair.by_construction else ()), *rule_cautions(repair), *sheet.limits]
    return replace(
        sheet,
        status=f"After the repair, {_OF_REPAIR[audit.status]}{harm}{_doubts(audit)}",
        verdict=[*outcome(audit, repair), remains],
        model=f"{model_in_words(recorded_provenance(audit))}, with a rule after it. {what_it_does(audit)}",
        findings=_gravest_first([*zip(sheet.findings.tags, sheet.findings.items, strict=True), *losses]),
        tried=Items([what_it_was(audit, repair)]),
        limits=limits,
        notes=[note for note in [*repair.notes, *sheet.notes] if note not in limits],
    )


def comparison_sheet(comparison: ComparisonRecord) -> Sheet:
    names, sizes = comparison.model_names, comparison.audited
    nodes = f"{sizes.before:,} nodes for the old model and {sizes.after:,} for the new, of the graph"
    if comparison.paired:
        paired = (sizes.before + sizes.after - comparison.left_out) // 2
        nodes = f"The same {paired:,} nodes for both models, of the graph"
    limits = list(filter(None, _limits_of_comparison(comparison)))
    found = [("minor" if each.is_minor else each.change.shift or "", each.text) for each in shifts(comparison)]
    return Sheet(
        status=_OF_COMPARISON[comparison.status] + _doubts(comparison),
        verdict=[comparison.verdict],
        model=f"New: {names.after or 'not named'}. Old: {names.before or 'not named'}. "
        + what_it_does(comparison, "Each"),
        population=f"{nodes} {comparison.graph!r}. {grouped_by(comparison.axes)}",
        gates=gate_list(comparison.gates, comparison.measures),
        findings=_gravest_first(found),
        tried=Items(["The new model was set against the old one, overall and in each group. No fix was tried."]),
        limits=limits,
        made_from=made_from(recorded_provenance(comparison)),
        notes=[note for note in comparison.notes if note not in limits],
        names=_names(comparison),
    )


def _doubts(result: AuditRecord | ComparisonRecord) -> str:
    """They follow the status, where no crowd of warnings can push them off the sheet."""
    labels = ". The labels are in doubt" if result.labelling and result.labelling.is_in_doubt else ""
    if isinstance(result, AuditRecord):
        lacks = (result.scope.due or 0) > result.audited
    else:
        lacks = any(each.predicted < each.due for each in (*result.coverage.before, *result.coverage.after))
    return labels + (". Some predictions are missing" if lacks else "")


def _names(result: AuditRecord | ComparisonRecord) -> list[str]:
    groups = [group.name for axis in result.axes.values() for group in axis.groups]
    return [*groups, *_titles(result.axes), *result.classes]


def model_in_words(provenance: Provenance) -> str:
    source = next((each.name for each in provenance.inputs if each.role == "predictions"), None)
    return provenance.model_name or ("Not named" if source is None else f"Not named (its predictions: {source})")


def what_it_does(result: AuditRecord | ComparisonRecord | MonitorRecord, subject: str = "It") -> str:
    if result.task == "measure":
        return "Only columns that were measured for each node are judged, and no prediction."
    if result.positive is not None:
        return f"{subject} decides whether to flag a node as {result.positive!r}."
    return f"{subject} {_TASKS.get(result.task) or f'puts each node in one of {len(result.classes):,} classes'}."


def _threshold(audit: AuditRecord) -> str:
    if audit.settings.top_k is not None:
        return f" The {audit.settings.top_k:,} highest scores are flagged."
    return "" if audit.settings.threshold is None else f" The threshold on its score is {audit.settings.threshold:g}."


def _population_of_audit(audit: AuditRecord) -> str:
    graph, kind = audit.graph, "test node" if audit.scope.has_split else "node"
    links = "" if graph.edges is None else f" and {plural(graph.edges, 'link')}"
    labelled = "All" if audit.labelled == audit.audited else f"{audit.labelled:,}"
    known = "" if audit.task == "measure" else f" {labelled} of those audited have a known true answer, or label."
    return (
        f"{plural(audit.audited, kind)} of the graph {graph.name!r}, which has {plural(graph.nodes, 'node')}{links}."
        f"{known} {grouped_by(audit.axes)}"
    )


def grouped_by(axes: Iterable[str]) -> str:
    titles = _titles(axes)
    return f"They are grouped by {joined(titles)}." if titles else ""


def _titles(axes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(axis_title(name.replace("degree_quantiles", "degree")) for name in axes))


def _findings(audit: AuditRecord) -> Items:
    def line(finding: Finding) -> str:
        sure = "It is robust." if finding.robust else "It may not recur in other communities."
        return f"{headline(audit, finding)}. {finding.text} {with_flags(why_set_aside(audit, finding)) or sure}"

    found = [
        (str(number) if each.minor is False else "not judged", line(each))
        for number, each in enumerate(counting(audit), 1)
    ]
    found += [("subgroup", each.text) for each in audit.slices]
    return _gravest_first([*found, *(("minor", line(each)) for each in roots(audit.findings) if each.minor)])


def _trials(audit: AuditRecord) -> Items:
    """The first step of each finding, and then the others."""
    if not any(each.trials for each in audit.findings):
        # Of a classifier's finding without a cause, as in the earliest audits, it is not known why none was tried.
        explained = [each for each in counting(audit) if each.cause or not audit.classes]
        return Items([with_flags(step.text) for each in explained[:1] for step in steps(audit, each)[:1]])
    tried = len({(trial.fix, trial.axes, trial.aim, trial.guard) for each in audit.findings for trial in each.trials})
    fixes = "1 fix was" if tried == 1 else f"{tried} fixes were"
    found = [("", f"{fixes} tried on {audit.trials.judged_on:,} labelled nodes. None has been applied.")]
    for number, finding in enumerate(counting(audit), 1):
        for place, step in enumerate(finding.next):
            found.append(("also" if place else "", f"For finding {number}: {step.text}"))
    return _gravest_first(found)


def _gravest_first(tagged: Iterable[tuple[str, str]]) -> Items:
    ordered = sorted(tagged, key=lambda each: _LATER.get(each[0], 0))
    return Items([text for _, text in ordered], [tag for tag, _ in ordered])


def _limits_of_audit(audit: AuditRecord) -> Iterator[str]:
    if audit.status == "undecided":
        yield "Undecided is not a pass: a gap that counts is neither shown nor ruled out."
    yield labelling_sentence(audit.labelling, audit.positive)
    yield from audit_cautions(audit)
    # Degree's quantiles need more labels than its tails, which speak for both.
    said = {"degree_quantiles", *audit.uninformative, *(column_of(each.axis) for each in audit.findings)}
    unsettled = [name for name, axis in audit.axes.items() if axis.status == "undecided" and name not in said]
    if unsettled and audit.status != "undecided":
        yield f"By {joined(_titles(unsettled))}, a gap is neither shown nor ruled out."
    yield not_examined(audit.axes, audit.task)


def _limits_of_comparison(comparison: ComparisonRecord) -> Iterator[str]:
    yield labelling_sentence(comparison.labelling, comparison.positive)
    for side, coverages in (("old", comparison.coverage.before), ("new", comparison.coverage.after)):
        for each in coverages:
            if each.axis is None and each.label is None and each.predicted < each.due:
                yield f"The {side} model has no prediction for {each.due - each.predicted:,} of {each.due:,} nodes."
    if comparison.status == "better":
        yield " ".join(could_hide(comparison))
    yield from cautions_among(comparison.notes)
    yield "Only changes are judged. A gap that both models have takes an audit to find."
    yield not_examined(comparison.axes, comparison.task)


def not_examined(axes: Iterable[str], task: str) -> str:
    groups = "No other attribute was" if any(map(attribute_of, axes)) else "No attribute, such as sex or age, was"
    labels = "" if task == "measure" else " The labels are taken as true, so bias in them does not show."
    return f"{groups} tested.{labels}"
