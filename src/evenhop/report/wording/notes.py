"""What a reader must know before drawing a conclusion from an audit."""

from collections.abc import Iterator

from evenhop.audits.constant_model import is_no_better_than_a_constant, labelled_classes, never_predicted
from evenhop.measures.axes import ITEM_DEGREE, column_of, is_homophily, kind_of
from evenhop.measures.measure import BALANCED_ACCURACY
from evenhop.records.audit import AuditFigures
from evenhop.records.context import GraphSummary, ItemCounts, SettingsRecord
from evenhop.records.groups import AuditedAxis, GroupCoverage
from evenhop.records.measures import means_in
from evenhop.report.wording.findings import who
from evenhop.report.wording.labelling import labelling_warnings
from evenhop.report.wording.phrases import axis_title, group_phrase, percent, points
from evenhop.report.wording.privacy import small_groups
from evenhop.report.wording.units import Unit
from evenhop.support.errors import listing
from evenhop.support.options import DecisionOptions, EngineOptions, GateOptions, GroupingOptions

_NEAR_CONSTANT = 0.05
_NOTABLE_PARITY = _NOTABLE_SHIFT = 0.05
_UNINFORMATIVE = {"one_group": "it has one group", "label_determines_it": "the label all but determines the group"}


def audit_warnings(audit: AuditFigures) -> Iterator[str]:
    yield from labelling_warnings(audit.labelling)
    for name, axis in audit.axes.items():
        # The quantiles of degree say what its tails do.
        if axis.uneven_coverage and not (name == "degree" and audit.axes["degree_quantiles"].uneven_coverage):
            yield _uneven_coverage(name, *axis.uneven_coverage, audit.settings)
    if audit.gates and is_no_better_than_a_constant(audit):
        advice = f"a gate on its overall {audit.lead}, if there is none"
        if audit.classes:
            advice = f"a floor to the gates, such as {GateOptions.fail_below('balanced_accuracy=0.6')}"
        yield (
            "The model is no better than a constant, as far as these nodes show, and a constant has no gap. "
            f"Add {advice}."
        )


def _uneven_coverage(axis: str, least: GroupCoverage, best: GroupCoverage, settings: SettingsRecord) -> str:
    fewest, most = (group_phrase(axis, each.group, settings.hops, settings.degree) for each in (least, best))
    return (
        f"Missing predictions depend on the group: {percent(least.predicted / least.due)} of the nodes with {fewest} "
        f"have one, against {percent(best.predicted / best.due)} of those with {most}. The gaps say nothing of the "
        "others."
    )


def _independence(settings: SettingsRecord) -> str:
    text = "Without the edges, nodes are assumed to be independent, so no finding can be marked robust"
    return f"{text}." if settings.population == "this-graph" else f"{text}, and intervals may be too narrow."


def audit_notes(audit: AuditFigures) -> Iterator[str]:
    yield from _of_classifier(audit) if audit.classes else _of_other_task(audit)
    yield from _of_further_measures(audit)
    yield from _of_weights(audit)
    yield from _scope_notes(audit)
    if "slices" in (audit.needs_memory or ()):
        yield f"No slices were sought: with so many attributes or controls, it needs {EngineOptions.engine('memory')}."
    if audit.shift is not None and (audit.shift.emd or 0) >= _NOTABLE_SHIFT:
        yield f"Training and test homophily are {audit.shift.emd:.3f} apart (EMD)."
    if audit.shift is not None and audit.shift.barely_covered:
        yield f"Test nodes in bins of homophily that training barely covers: {audit.shift.barely_covered:,}."
    if audit.leaked:
        yield (
            f"Test nodes with the same neighbours and label as a training node, so easy to get right: {audit.leaked:,}."
        )
    if "homophily" in audit.axes:
        yield from homophily_notes(audit.graph)
    for name, axis in audit.axes.items():
        if reason := audit.uninformative.get(name):
            yield (
                f"By {axis_title(name)}: uninformative, because {_UNINFORMATIVE[reason]}. It does not count in the "
                "verdict."
            )
        # With many types of edge, these would bury the rest.
        if kind_of(name) is None or axis.status == "gaps":
            yield from _axis_notes(audit, name, axis)
    yield from _unequal_outcomes(audit)
    if audit.graph.edges is None:
        yield _independence(audit.settings)


def homophily_notes(graph: GraphSummary) -> Iterator[str]:
    yield "Local homophily comes from true labels: it explains errors, and is not known when a decision is made."
    if graph.things:
        yield "Across things, local homophily compares a node with the other nodes that share a thing with it."
    if graph.edges == 0:
        yield "The graph has no edges, so there is no structure to judge, and nodes are assumed to be independent."
    if graph.labelled_neighbours is not None and graph.labelled_neighbours < 0.5:
        yield (
            f"Only {percent(graph.labelled_neighbours)} of the labelled nodes' neighbours are labelled, so local "
            f"homophily rests on few neighbours and may just echo the label. {GroupingOptions.min_known} sets how "
            "many it needs."
        )


def _of_classifier(audit: AuditFigures) -> Iterator[str]:
    balanced = audit.overall[BALANCED_ACCURACY]
    if not audit.labelled:
        yield "No audited node has a label, so only parity is judged, and class mix cannot be told from bias."
    elif audit.accuracy is not None and audit.constant_accuracy is not None and balanced is not None:
        yield (
            f"Always predicting the largest class would score {100 * audit.constant_accuracy:.2f}%, against this "
            f"model's {100 * audit.accuracy:.2f}%, with no parity or opportunity gap."
        )
        classes = labelled_classes(audit)
        if classes == 1:
            yield "The audited nodes' labels are all of one class."
        elif balanced.value < 1 / classes + _NEAR_CONSTANT:
            yield (
                f"Balanced accuracy is {percent(balanced.value)}, close to or under a constant "
                f"predictor's {percent(1 / classes)}. Small gaps say little about a model that weak."
            )
        if audit.labelled < audit.audited and not audit.has_weights:
            yield (
                f"Audited nodes without a label: {audit.audited - audit.labelled:,}. They count in how often each "
                "class is predicted, and in no other rate."
            )
    if never := never_predicted(audit):
        yield f"Never predicted for an audited node: class {listing(never)}."


def _of_other_task(audit: AuditFigures) -> Iterator[str]:
    if audit.constant is not None and (lead := audit.overall[audit.lead]) is not None:
        unit = Unit.of(audit.lead, audit.measures)
        yield (
            f"Giving every node one and the same answer could reach {unit.level(audit.constant)} in "
            f"{audit.measures[audit.lead].title}, against this model's {unit.level(lead.value)}."
        )
    if audit.task != "measure" and audit.labelled < audit.audited:
        yield f"Audited nodes without a label, which count in no error: {audit.audited - audit.labelled:,}."
        if not audit.labelled:
            yield "Without labels, a gap in the predictions cannot be told from one in the true values."
    if audit.ranking is not None:
        yield _items_shown(audit, audit.ranking)
        yield "By item degree, items are assumed to be independent, so no finding there is marked robust."


def _items_shown(audit: AuditFigures, ranking: ItemCounts) -> str:
    groups = audit.axes[ITEM_DEGREE].groups
    places = [group.nodes * exposure.value if (exposure := group.measures["exposure"]) else 0 for group in groups]
    text = f"{ranking.shown:,} of {ranking.items:,} items are ever in a first {ranking.k}."
    if sum(places) and len(groups) > 1:
        text += (
            f" The {groups[-1].nodes:,} {who(audit, ITEM_DEGREE, groups[-1].name)} fill "
            f"{percent(places[-1] / sum(places))} of those places."
        )
    return text


def _of_further_measures(audit: AuditFigures) -> Iterator[str]:
    means = means_in(audit.measures) if audit.task in ("classes", "measure") else []
    if any(audit.measures[name].tolerance is not None for name in means):
        yield "A measured column is compared as it is. A gap in it may be the world's doing, and not the model's."
    elif means:
        yield "A metric gets intervals and no test, so it makes no finding."


def _of_weights(audit: AuditFigures) -> Iterator[str]:
    if audit.labelling is None or (effective := audit.labelling.effective_labels) is None:
        return
    yield (
        f"With their weights, the {audit.labelled:,} labels are worth about {effective:,.0f} equal ones, and the "
        "counts that rest on them are estimates."
    )
    if "homophily" in audit.axes and audit.labelled < audit.audited:
        yield "Local homophily counts each labelled neighbour once, so it leans towards the nodes that get labels."


def _scope_notes(audit: AuditFigures) -> Iterator[str]:
    scope = audit.scope
    if not scope.has_split and audit.task != "measure" and not audit.ranking:
        yield "No split is known, so training nodes may be among the audited ones, which flatters a model."
    if scope.due and scope.due > audit.audited:
        due = "Test nodes" if scope.has_split else "Nodes"
        yield (
            f"{'Nodes with a held-out edge' if audit.ranking else due} without "
            f"{'a value' if audit.task == 'measure' else 'a prediction'}, left out: {scope.due - audit.audited:,}. The "
            f"audit covers {percent(audit.audited / scope.due)} of them all."
        )
    if scope.positive_is_assumed:
        yield (
            f"The rarer class, {audit.positive!r}, is taken as the positive one; {DecisionOptions.positive} names "
            "another."
        )


def _axis_notes(audit: AuditFigures, name: str, axis: AuditedAxis) -> Iterator[str]:
    least, by = audit.settings.min_count, f"By {axis_title(name)}"
    if sum(group.in_gaps for group in axis.groups) < 2:
        yield f"{by}: fewer than two groups have {least} audited nodes or more, so its gaps are undefined."
        return
    if small := [group for group in axis.groups if 0 < group.nodes < least]:
        members = "items" if name == ITEM_DEGREE else "nodes"
        yield f"{by}: too small to judge, with under {least} {members}: {small_groups(small)}."
    if axis.undefined:
        yield f"{by}: unknown for {axis.undefined:,} audited nodes, which are listed outside the gaps."
    if audit.classes and axis.gaps["parity_mean"]:
        yield from _class_notes(audit, name, axis)


def _class_notes(audit: AuditFigures, name: str, axis: AuditedAxis) -> Iterator[str]:
    least, by = audit.settings.min_count, f"By {axis_title(name)}"
    if any(group.measures["accuracy"] for group in axis.groups):
        by_class = zip(*(group.classes for group in axis.groups if group.in_gaps), strict=True)
        # The classes that fewer than two groups have enough labels of.
        thin = [cells[0].name for cells in by_class if sum(cell.labelled >= least for cell in cells) < 2]
        if audit.positive in thin:
            yield (
                f"{by}: the positive class has {least} labels in fewer than two groups. Its gaps rest on the few "
                "that there are, and no gate on them can pass."
            )
        if others := [each for each in thin if each != audit.positive]:
            yield (
                f"{by}: class {listing(others)} has {least} nodes in fewer than two groups. It is left out of the "
                "opportunity gaps' values, and only widens their intervals."
            )


def _unequal_outcomes(audit: AuditFigures) -> Iterator[str]:
    """Once for each column that is known when the decision is made, unless a finding speaks of its class mix."""
    said = {column_of(each.axis) for each in audit.findings if each.contrast.class_mix}
    for name, axis in audit.axes.items():
        parity, of_labels = axis.gaps.get("parity_mean"), axis.label_parity or 0
        if is_homophily(name) or column_of(name) in said or (kind_of(name) and axis.status != "gaps"):
            continue
        if parity and min(parity.value, of_labels) >= _NOTABLE_PARITY:
            said.add(column_of(name))
            yield (
                f"By {axis_title(name)}: outcomes differ by {points(parity.value)}, and the labels themselves by "
                f"{points(of_labels)}. Class mix and noise alone would give {points(parity.chance or 0)}: that much is "
                "no finding about the model, but it is still unequal outcomes."
            )
