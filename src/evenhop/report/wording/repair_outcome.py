"""What a repair did, with the harm first."""

from typing import NamedTuple

from evenhop.audits.losses import losses_within
from evenhop.records.audit import AuditRecord, RepairRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.records.groups import PositiveCounts
from evenhop.report.wording.comparison import shifts
from evenhop.report.wording.findings import nodes_with
from evenhop.report.wording.labelling import labelling_sentence
from evenhop.report.wording.phrases import axis_title, in_points, joined, measure_title
from evenhop.report.wording.privacy import fewest_shown, shown
from evenhop.report.wording.rule import descriptions, rule_of

_IN_PLAIN_WORDS = {
    "even-out": "Even-out raises the bar for some groups and lowers it for others, to bring their rates together.",
    "calibrate": "Calibrate corrects scores that run too high or too low.",
    "lift": "Lift blends the model's scores with other evidence, such as features and neighbours' known labels.",
}


class Harm(NamedTuple):
    """An `audits.losses.Loss` as a sentence."""

    text: str
    is_sure: bool


def knows_errors(audit: AuditRecord) -> bool:
    return audit.accuracy is not None and not audit.doubts_labels


def what_remains(audit: AuditRecord) -> str:
    """The verdict, less the sentence on the labels that `what_it_was` opens with."""
    return audit.verdict.removeprefix(labelling_sentence(audit.labelling, audit.positive)).strip()


def outcome(audit: AuditRecord, repair: RepairRecord) -> list[str]:
    """The paragraphs that open a repair's page: what got worse, and then what improved."""
    aims = _aims(audit, repair)
    aim = " ".join(aims.values())
    if repair.comparison is None:
        return [f"{aim} This repair was stored without a test of what got worse.".strip()]
    counted = _counted(audit, repair.before)
    if not knows_errors(audit):
        why = "The labels do not stand for all nodes" if audit.doubts_labels else "No audited node has a label"
        unknown = f"{why}, so it is not known whether any decision got worse or better."
        return [unknown, " ".join([*counted["neither"], aim]).strip()]
    better = [*counted["better"], *_first_shifts(repair.comparison, "better")]
    worse = [
        *counted["worse"],
        *([aims.pop("worse")] if "worse" in aims else []),
        *_first_shifts(repair.comparison, "worse"),
    ]
    worse += [harm.text for harm in harm_within(audit, repair.before)[:1]]
    gain = f"What improved: {' '.join(better)}" if better else "Nothing is shown to be better."
    harm = f"What got worse: {' '.join(worse)}" if worse else "Nothing is shown to be worse."
    if "better" in aims:
        gain += f" {aims.pop('better')}"
    return [harm, gain, *filter(None, [" ".join([*counted["neither"], *aims.values()])])]


def what_it_was(audit: AuditRecord, repair: RepairRecord) -> str:
    """How the labels came about, what each fix does, how much it changed, and whether the gaps are evidence."""
    rule = rule_of(repair)
    sentences = ["The repair leaves the model as it is, and adds a rule after it."]
    for fix, description in zip(rule.fixes, descriptions(rule), strict=True):
        sentences += filter(None, [_IN_PLAIN_WORDS.get(fix.name()), description.summary])
    sentences.append(f"It changed {sum(each.changed for each in repair.changes):,} of {audit.audited:,} decisions.")
    if audit.accuracy is not None and repair.before.accuracy is not None and not audit.doubts_labels:
        accuracy = "Estimated accuracy" if audit.has_weights else "Accuracy"
        sentences.append(f"{accuracy} went from {100 * repair.before.accuracy:.2f}% to {100 * audit.accuracy:.2f}%.")
    if repair.by_construction:
        sentences.append("The rule was fitted on these very nodes, so its gap is small by construction.")
    elif repair.frontier is not None and len(rule.fixes) == 1:
        sentences.append("The rule was fitted without the test nodes, so these gaps are evidence.")
    return " ".join([labelling_sentence(audit.labelling, audit.positive), *sentences]).strip()


def _counted(after: AuditRecord, before: AuditRecord) -> dict[str, list[str]]:
    """Positives caught, false alarms and nodes flagged, by whether they are worse, better or neither."""
    said: dict[str, list[str]] = {"worse": [], "better": [], "neither": []}
    if (positive := after.positive_code) is None:
        return said
    was, now = PositiveCounts.of(before.all_groups, positive), PositiveCounts.of(after.all_groups, positive)
    if knows_errors(after) and after.has_weights:
        # One heavy label more or less may turn these round, so they are called neither better nor worse.
        said["neither"].append(
            f"As rough estimates from the weighted labels, the number caught of {now.positives:,} positives "
            f"({after.positive!r}) {_went(was.caught, now.caught)}, and false alarms "
            f"{_went(was.false_alarms, now.false_alarms)}."
        )
    elif knows_errors(after):
        said[_way(now.caught - was.caught)].append(
            f"Of the {now.positives:,} positives ({after.positive!r}), the number caught "
            f"{_went(was.caught, now.caught)}."
        )
        said[_way(was.false_alarms - now.false_alarms)].append(
            f"False alarms {_went(was.false_alarms, now.false_alarms)}."
        )
    number = "weighted number" if after.has_weights and after.labelled == after.audited else "number"
    said["neither"].append(f"The {number} flagged {_went(was.flagged, now.flagged)}.")
    return said


def _way(gain: int) -> str:
    if gain == 0:
        return "neither"
    return "better" if gain > 0 else "worse"


def _went(was: int, now: int) -> str:
    return f"stayed at {was:,}" if was == now else f"{'rose' if now > was else 'fell'} from {was:,} to {now:,}"


def harm_within(after: AuditRecord, before: AuditRecord) -> list[Harm]:
    """The losses inside intersections, the largest first.

    Those within homophily come last, because it is not known when a decision is made.
    """
    found = []
    for loss in losses_within(after, before):
        where, was, now = loss.intersection, loss.before.value, loss.after.value
        if loss.group not in (group.name for group in shown(where.groups, fewest_shown(after))):
            continue
        doubt = "" if loss.is_sure else ", though that may be chance"
        text = (
            f"Among nodes with {nodes_with(after, where.within, where.group)}, {measure_title(loss.measure)} for "
            f"those with {nodes_with(after, where.axis, loss.group)} {'fell' if now < was else 'rose'} from "
            f"{in_points(was)}% to {in_points(now)}%{doubt}."
        )
        found.append((where.within == "homophily", -loss.size, Harm(text, loss.is_sure)))
    return [harm for _, _, harm in sorted(found)]


def _first_shifts(comparison: ComparisonRecord, way: str) -> list[str]:
    """Sentences on changes in this `way`: one for a group, and one for all nodes. Failing both, one on a gap."""
    first: dict[str, str] = {}
    for each in shifts(comparison):
        if each.change.shift == way:
            first.setdefault(each.about, f"{each.brief} That is minor." if each.is_minor else each.brief)
    return [first[about] for about in ("group", "all") if about in first] or list(first.values())


def _aims(audit: AuditRecord, repair: RepairRecord) -> dict[str, str]:
    """What became of the gaps that the rule aimed at, by whether they are worse, better or neither."""
    rule = rule_of(repair)
    if (name := rule.aim) is None or (audit.doubts_labels and name != "parity_mean"):
        return {}
    changes: dict[str, list[str]] = {}
    for axis in (each.name for each in rule.axes if each.name in audit.axes):
        was, now = (each.axes[axis].gaps.get(name) for each in (repair.before, audit))
        if was and now:
            way = _way(round(1000 * was.value) - round(1000 * now.value))
            said = f"from {in_points(was.value)} to {in_points(now.value)} points by {axis_title(axis)}"
            changes.setdefault(way, []).append(said)
    caveat = ", by construction" if repair.by_construction else ""
    return {
        way: f"The gap that the repair aimed at went {joined(said)}{caveat * (way == 'better')}."
        for way, said in changes.items()
    }
