"""A rectifier and dropout, in one pass."""

from typing import NamedTuple

import numpy as np

from evenhop.graph import Array
from evenhop.support.compiling import compiled

DRAW_LEVELS = 2**15
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Mask(NamedTuple):
    """An element is multiplied by `slope` where it is negative, and is dropped where its draw is under `cut`."""

    slope: float
    draws: Array
    """Flat, of 16 bits, of which the last 15 count. Empty without dropout."""
    cut: int


@compiled(nogil=True)
def draw(first: int, last: int, seed: int, words: Array) -> None:
    """SplitMix64 (Steele, Lea and Flood, 2014). A word depends only on the seed and its place, so threads can share."""
    own, start = words[first:last], np.uint64(seed) + np.uint64(first) * _GOLDEN
    for at in range(len(own)):
        word = start + np.uint64(at) * _GOLDEN
        word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        own[at] = word ^ (word >> np.uint64(31))


@compiled(nogil=True, inline="always")
def apply_mask(values: Array, signs: Array, passed: Array, mask: Mask, start: int) -> None:
    """On flat runs of elements from `start` on. For a gradient, `signs` are the outputs; else the values themselves."""
    scale = np.float32(DRAW_LEVELS / (DRAW_LEVELS - mask.cut))
    negative, cut = np.float32(mask.slope) * scale, np.int16(mask.cut)
    if cut == 0:
        for at in range(len(values)):
            passed[at] = values[at] * (scale if signs[at] > 0 else negative)
        return
    draws = mask.draws[start:]
    for at in range(len(values)):
        factor = scale if signs[at] > 0 else negative
        passed[at] = values[at] * (factor if np.int16(draws[at] & (DRAW_LEVELS - 1)) >= cut else np.float32(0))


@compiled(nogil=True)
def masked(first: int, last: int, values: Array, signs: Array, mask: Mask, passed: Array) -> None:
    apply_mask(values[first:last], signs[first:], passed[first:], mask, first)
