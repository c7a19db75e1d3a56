"""An audit's rates from the counts in its groups. The first release stored only those."""

from collections.abc import Sequence

from msgspec import UNSET

from evenhop.audits.groups import estimate
from evenhop.measures.measure import AUC, BALANCED_ACCURACY, COVERAGE, shown_measures
from evenhop.records.audit import AuditFigures
from evenhop.records.groups import Estimate, Group, PositiveCounts
from evenhop.stats.estimates import mean_recall
from evenhop.stats.intervals import Interval, rate_interval


def group_rates(audit: AuditFigures, group: Group) -> dict[str, Estimate | None]:
    if group.measures is not UNSET:
        return group.measures
    rates = counted_rates([group], audit.positive_code)
    if audit.positive is not None and group.auc:
        # An AUC is at least as sure as a rate over the rarer class (Birnbaum and Klose, 1957).
        rarer = min(each.labelled for each in group.classes)
        rates[AUC.name] = rate_interval(group.auc * rarer, rarer)
    return {each.name: estimate(rates.get(each.name)) for each in shown_measures(audit.positive is not None)}


def overall_rates(audit: AuditFigures) -> dict[str, Estimate | None]:
    if audit.overall is not UNSET:
        return audit.overall
    rates = counted_rates(audit.all_groups, audit.positive_code)
    names = [*(each.name for each in shown_measures(audit.positive is not None)), BALANCED_ACCURACY, COVERAGE]
    return {name: estimate(rates.get(name)) for name in names}


def counted_rates(groups: Sequence[Group], positive: int | None) -> dict[str, Interval | None]:
    """Every rate that counts can give, for these groups together, with its interval within this graph."""
    by_class = [
        (sum(group.correct(code) for group in groups), sum(group.classes[code].labelled for group in groups))
        for code in range(len(groups[0].classes))
    ]
    labelled = sum(group.labelled for group in groups)
    counts = {"accuracy": (sum(correct for correct, _ in by_class), labelled)}
    if positive is not None:
        positives, caught, false_alarms, flagged = PositiveCounts.of(groups, positive)
        counts |= {
            "selection_rate": (flagged, sum(group.nodes for group in groups)),
            "recall": (caught, positives),
            "false_positive_rate": (false_alarms, labelled - positives),
            "precision": (caught, caught + false_alarms),
        }
    rates = {name: rate_interval(hits, total) for name, (hits, total) in counts.items()}
    return rates | {BALANCED_ACCURACY: mean_recall([rate_interval(*each) for each in by_class])}
