"""Advice is tried before it is given: each fix is fitted as `repair` would fit it, and judged on the audited nodes."""

from evenhop.fixes.trials.trying import try_fixes

__all__ = ["try_fixes"]
