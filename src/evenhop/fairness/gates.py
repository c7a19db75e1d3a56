"""Pass-or-fail conditions on an audit, for continuous integration."""

from __future__ import annotations

import math
from dataclasses import dataclass

from evenhop.fairness.counts import GAPS, RATIOS
from evenhop.fairness.document import Document, Gap
from evenhop.support.errors import InputError, listing, require_choice


def find_gap(document: Document, path: str) -> Gap | None:
    """`path` is AXIS.GAP. An attribute's axis may leave out its `attribute:` prefix."""
    axis, _, gap = path.rpartition(".")
    names = {name.casefold(): name for name in document["axes"]}
    found = names.get(axis.casefold(), names.get(f"attribute:{axis}".casefold()))
    if found is None:
        raise InputError(f"{path!r} names no axis of this audit. The axes are {listing(document['axes'])}.")
    require_choice(f"The gap in {path!r}", gap, GAPS + RATIOS)
    result: Gap | None = document["axes"][found]["gaps"].get(gap)
    return result


@dataclass(frozen=True)
class Gate:
    path: str
    limit: float
    above: bool
    on_value: bool

    @classmethod
    def parse(cls, text: str, *, above: bool, gate_on: str) -> Gate:
        require_choice("--gate-on", gate_on, ("interval", "value"))
        flag, example = (
            ("--fail-above", "degree.accuracy=0.1") if above else ("--fail-below", "degree.recall_ratio=0.8")
        )
        path, _, number = text.rpartition("=")
        try:
            limit = float(number)
        except ValueError:
            limit = math.nan
        if "." not in path or not 0 <= limit <= 1:
            raise InputError(f"{flag} {text} must be AXIS.GAP=X with X a fraction from 0 to 1, such as {example}.")
        require_choice(f"The gap in {flag} {text}", path.rpartition(".")[2], GAPS if above else RATIOS)
        return cls(path, limit, above, gate_on == "value")

    def check(self, document: Document) -> Document:
        gap = find_gap(document, self.path)
        compared = None if gap is None else gap["value"] if self.on_value else gap["low"] if self.above else gap["high"]
        passed = compared is not None and (compared <= self.limit if self.above else compared >= self.limit)
        what = "value" if self.on_value else "lower bound" if self.above else "upper bound"
        outcome = "it is undefined" if compared is None else f"its {what} is {compared:.4f}"
        return {
            "gap": self.path,
            "limit": self.limit,
            "compared": compared,
            "passed": passed,
            "text": f"{self.path} must not be {'above' if self.above else 'below'} {self.limit:g}, and {outcome}.",
        }
