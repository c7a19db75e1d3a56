"""One comparison of groups: its gaps, each with an interval and a chance level."""

from dataclasses import dataclass

import numpy as np

from evenhop.fairness.chance import shuffled, tail_probability
from evenhop.fairness.counts import GAPS, RATIOS, Rates, Tally
from evenhop.fairness.document import Gap
from evenhop.fairness.intervals import gap_interval, ratio_interval, resampling_errors
from evenhop.graph import Array


@dataclass(frozen=True, eq=False)
class Comparison:
    tally: Tally
    gaps: dict[str, Gap | None]


def compare(counts: Array, min_count: int, random: np.random.Generator, positive: int | None = None) -> Comparison:
    tally, shuffles = Tally.of(counts, min_count), shuffled(counts, min_count, random)
    gaps: dict[str, Gap | None] = dict.fromkeys(GAPS if positive is None else GAPS + RATIOS)
    errors: dict[str, Array] = {}
    for name in gaps:
        rates, simulated = (each.rates(name, positive or 0) for each in (tally, shuffles))
        if not len(rates.comparable):
            continue
        if name in RATIOS:
            gaps[name] = _ratio(rates, simulated)
            continue
        family = name.split("_")[0]
        if family not in errors:
            errors[family] = resampling_errors(rates, random, shares_of_group=family == "parity")
        value, by_chance = float(rates.gap(name)), simulated.gap(name)
        low, high = gap_interval(name, rates, errors[family])
        p_value = tail_probability(by_chance, value)
        gaps[name] = Gap(value=value, low=low, high=high, chance=float(by_chance.mean()), p_value=p_value)
    return Comparison(tally, gaps)


def _ratio(rates: Rates, simulated: Rates) -> Gap | None:
    (smallest,), (largest,) = rates.extremes()
    if largest == 0:
        return None
    lows, highs = simulated.extremes()
    by_chance, value = (np.divide(lows, highs, out=np.ones(lows.shape), where=highs > 0), float(smallest / largest))
    low, high = ratio_interval(rates)
    p_value = tail_probability(-by_chance, -value)
    return Gap(value=value, low=low, high=high, chance=float(by_chance.mean()), p_value=p_value)
