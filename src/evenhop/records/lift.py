"""See `records.rule`."""

from evenhop.records.rule import __getattr__ as __getattr__
