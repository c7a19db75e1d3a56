"""Reading and deciding as when a saved rule was fitted, for all that apply one."""

from evenhop.fixes.groups import edge_columns
from evenhop.fixes.rule import Rule
from evenhop.graph.columns import value_key
from evenhop.sources import DecisionRule, Options
from evenhop.sources.edge_choice import with_columns_as_fitted, with_edges_as_fitted
from evenhop.support.errors import InputError
from evenhop.support.options import DecisionOptions, RepairOptions


def reading_as_fitted(rule: Rule, asked: Options, graph: object) -> Options:
    """The options, with the rule's own columns and choice of edges filled in."""
    reading = with_columns_as_fitted(asked, edge_columns(rule.axes), graph)
    return with_edges_as_fitted(reading, rule.edges or None, graph)


def deciding_as_fitted(rule: Rule, asked: DecisionRule) -> DecisionRule:
    """The rule's own operating point. Only the length of a queue may be another."""
    if asked.threshold not in (None, rule.threshold):
        raise InputError(
            f"The rule was fitted with {DecisionOptions.threshold(rule.threshold)}. Fit a new one for another."
        )
    if asked.positive and rule.scored_class and value_key(asked.positive) != value_key(rule.scored_class):
        raise InputError(
            f"The rule was fitted with {DecisionOptions.positive(rule.scored_class)}. Fit a new one for another."
        )
    if asked.top_k is None:
        return DecisionRule(asked.positive or rule.positive, rule.threshold, rule.top_k, is_of_saved_rule=True)
    if rule.costs is not None:
        raise InputError(f"The rule was fitted with {RepairOptions.costs}. Fit a new one for {DecisionOptions.top_k}.")
    return DecisionRule(asked.positive or rule.positive or rule.scored_class, None, asked.top_k, is_of_saved_rule=True)
