"""What a rule did: the audit after it, with the audit before, the frontier, and who gained and lost."""

from dataclasses import replace

import numpy as np

from evenhop.fairness.audit import audit
from evenhop.fairness.audited import Audited, split_of
from evenhop.fairness.axes import AuditSettings
from evenhop.fairness.document import Document
from evenhop.fairness.findings import points
from evenhop.fairness.testing import measure_dependence
from evenhop.graph import Graph, Predictions
from evenhop.rules.fitting import RuleFitter
from evenhop.rules.groups import group_codes, group_names
from evenhop.rules.rule import Rule

_NOTABLE_MISS = 0.01


def apply_and_audit(
    graph: Graph, before: Predictions, rule: Rule, settings: AuditSettings, fitter: RuleFitter | None = None
) -> tuple[Predictions, Document]:
    graph = replace(graph.with_sensitive(*rule.attributes), split=split_of(graph, before))
    after = rule.apply(graph, before)
    audited = Audited.select(graph, before)
    dependence = measure_dependence(graph, audited, settings)
    document = audit(graph, after, settings, dependence)
    validation = fitter.cross_validate() if fitter else None
    labels = graph.labels[audited.rows].recoded(before.classes).codes
    document["repair"] = {
        "rule": rule.to_dict(),
        "by_construction": fitter is not None and fitter.fit_on == "decided",
        "before": audit(graph, before, settings, dependence),
        "changes": _changes(graph, before, after, rule, audited),
        "frontier": fitter.frontier(audited.rows, labels) if fitter else None,
        "cross_validation": validation,
        "notes": _notes(rule, fitter, validation),
    }
    return after, document


def _changes(graph: Graph, before: Predictions, after: Predictions, rule: Rule, audited: Audited) -> list[Document]:
    names, labels = group_names(rule.axes), audited.labels
    group = group_codes(rule.axes, graph, before)[audited.rows]
    old, new = audited.predicted, after.predicted[audited.rows].recoded(audited.classes).codes
    changed = old != new
    masks = {"nodes": np.ones(len(group), bool), "changed": changed}
    masks |= {"gained": changed & (new == labels), "lost": changed & (old == labels)}
    if audited.positive is not None:
        masks |= {
            "to_positive": changed & (new == audited.positive),
            "from_positive": changed & (old == audited.positive),
        }
    totals = {key: np.bincount(group[mask], minlength=len(names)) for key, mask in masks.items()}
    return [
        {"group": name, **{key: int(total[code]) for key, total in totals.items()}}
        for code, name in enumerate(names)
        if totals["nodes"][code]
    ]


def _notes(rule: Rule, fitter: RuleFitter | None, validation: Document | None) -> list[str]:
    notes = rule.cautions()
    if fitter is None or validation is None:
        return notes
    if fitter.fit_on == "decided":
        notes.append(
            "The rule was fitted on the very nodes it decides, so a small gap is true by construction, as it would be "
            "for random scores. It is no evidence about new nodes."
        )
    if rule.adjustments is fitter.problem.unchanged:
        notes.append("The gap on the fitting nodes was already within the tolerance, so the rule changes nothing.")
    elif validation["after"] is None:
        notes.append(
            "The rule could not be cross-validated: too few of the fitting nodes have a label that it may use."
        )
    elif validation["after"] >= validation["before"]:
        notes.append(
            f"Warning: in cross-validation the rule did not help ({points(validation['before'])} before, "
            f"{points(validation['after'])} after). It may be fitting noise."
        )
    if (miss := (rule.fitted["spread_reached"] - fitter.tolerance).max()) > _NOTABLE_MISS:
        cause = "Scores are tied, or groups are small."
        if rule.gap == "opportunity":
            cause = "The scores tell some groups' classes apart better, and the rule adds no random errors."
        notes.append(f"The rule stops {points(miss)} short of its tolerance. {cause}")
    if len(small := np.flatnonzero(~fitter.constrained[:-1] & (fitter.sizes[:-1] > 0))):
        notes.append(f"Groups too small to fit, which the rule does not even out: {len(small)}.")
    return notes + fitter.notes
