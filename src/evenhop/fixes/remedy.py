"""The name by which a model's files still open its lift."""

from evenhop.fixes.rule import Rule

Remedy = Rule
