"""Rounding that hides the last digits of a sum. They depend on the engine, and no node's group or rank may."""

import numpy as np

from evenhop.graph.columns import Array

_DIGITS, _MOST_DECIMALS = 12, 22
SIZES = np.array([float(f"1e{power}") for power in range(_DIGITS - _MOST_DECIMALS, _DIGITS)])
SCALES = np.array([float(10**decimals) for decimals in range(_MOST_DECIMALS, -1, -1)])
"""For a value up to each of `SIZES`, the power of ten that makes its first 12 digits whole."""


def without_noise(values: Array) -> Array:
    """Rounded to 12 significant digits, so that 0.1 + 0.2 ties with 0.3. A whole number keeps all of its digits."""
    scale = SCALES[np.searchsorted(SIZES, np.abs(values))]
    return np.where(scale > 1, np.floor(values * scale + 0.5) / scale, values)
