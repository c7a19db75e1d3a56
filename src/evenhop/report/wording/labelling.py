"""How the labels came about, which a verdict opens with, and how to get better ones."""

from collections.abc import Iterator

from msgspec import structs

from evenhop.records.audit import AuditFigures
from evenhop.records.labelling import Labelling
from evenhop.reduce.labelled_shares import NOTABLE_RATIO
from evenhop.report.wording.phrases import joined, percent
from evenhop.report.wording.steps import Invocation
from evenhop.support.options import ColumnOptions, NodeOptions, RunOptions

_USUAL_BUDGET, _LEAST_BUDGET = 2000, 100
_WHY_UNKNOWN = {
    "few_labels": "almost none of the {} has a label",
    "only_positives": "nearly every label among the {} is a positive one",
    "unlabelled_scores": "the labels stop short of some of the model's scores",
    "unlabelled_group": "a large group has no label among its nodes with one decision",
}


def labelling_sentence(labelling: Labelling | None, positive: str | None) -> str:
    """Empty where every label counts once."""
    if labelling is None or not labelling.has_weights:
        return ""
    if labelling.design == "reweighted":
        return (
            f"Labels follow the model{_shares(labelling, positive)}. So they were reweighted, assuming that among "
            "nodes with the same decision, score and group, those with a label are like those without."
        )
    if labelling.doubt is None:
        return "Labels count by their sample weights."
    if labelling.design == "weighted":
        return (
            "These figures may be far off: labels follow the model, and their sample weights do not undo that. A "
            "weight is 1 over the chance of getting a label. Correct them, or leave out "
            f"{ColumnOptions.sample_weight_column}."
        )
    lost = "Recall, false alarms and accuracy" if labelling.labelled_share else "The model's errors"
    why = _WHY_UNKNOWN[labelling.doubt].format(_least_labelled(labelling, positive))
    return f"{lost} cannot be known: {why}."


def labelling_warnings(labelling: Labelling | None) -> Iterator[str]:
    if labelling is not None and labelling.test_nodes_follow_the_model:
        yield (
            "The test nodes get one decision over twice as often as the nodes without a label. If they are the ones "
            "that were reviewed, recall is flattered: mark the unlabelled nodes of the same period as test nodes too."
        )


def _shares(labelling: Labelling, positive: str | None) -> str:
    shares = labelling.labelled_share
    if len(shares) < 2 or max(shares.values()) < NOTABLE_RATIO * min(shares.values()):
        return "'s scores, or its decisions in some group" if shares else "'s predictions"
    most, least = (pick(shares, key=shares.__getitem__) for pick in (max, min))
    return (
        f": {percent(shares[most])} of the {_decided(most, positive)} have one, against {percent(shares[least])} of "
        f"the {_decided(least, positive)}"
    )


def _decided(decision: str, positive: str | None) -> str:
    if positive is None:
        return f"nodes predicted {decision!r}"
    return "flagged nodes" if decision == positive else "unflagged nodes"


def _least_labelled(labelling: Labelling, positive: str | None) -> str:
    shares = labelling.labelled_share
    if labelling.doubt == "only_positives" or not shares:
        return "unflagged nodes"
    return _decided(min(shares, key=shares.__getitem__), positive)


def wants_a_sample(audit: AuditFigures) -> bool:
    if audit.task not in ("classes", "number") or audit.audited - audit.labelled < _LEAST_BUDGET:
        return False
    is_unexplained = any(each.contrast.class_mix == "too_few_labels" for each in audit.findings)
    return audit.status == "undecided" or audit.doubts_labels or is_unexplained


def ways_out(audit: AuditFigures) -> Iterator[str]:
    is_said = audit.status == "gaps" and audit.trials.untried == "labels_in_doubt"
    if wants_a_sample(audit) and not is_said:
        yield "`evenhop sample` says which nodes to label next."
    if audit.labelling is not None and audit.labelling.doubt == "only_positives":
        negative = next(name for name in audit.classes if name != audit.positive)
        yield f"If every positive case gets recorded, pass {NodeOptions.unlabelled_as(negative)}."


def with_command(audit: AuditFigures, invocation: Invocation | None) -> Labelling | None:
    if audit.labelling is None or invocation is None or not wants_a_sample(audit):
        return audit.labelling
    budget = min(audit.audited - audit.labelled, _USUAL_BUDGET)
    command = invocation.command("sample", "--budget", str(budget), *RunOptions.out.words("to-label.csv"))
    return structs.replace(audit.labelling, command=command)


def bounds_in_words(audit: AuditFigures) -> str:
    bounds = audit.labelling.bounds if audit.labelling else {}
    parts = [
        f"{audit.measures[name].title} from {percent(each.low)} to {percent(each.high)}"
        for name, each in bounds.items()
        if audit.overall.get(name) is None
    ]
    return f"The missing labels could put {joined(parts)}." if parts else ""
