"""Random numbers that every engine computes alike, from a key and in any order."""

import numpy as np

from evenhop.graph import Array

RANGE = 1 << 32
FACTORS = (0x21F0AAAD, 0x735A2D97)
_LOW = RANGE - 1


def scrambled(keys: Array) -> Array:
    """A one-to-one mix of the lowest 32 bits. Its factors are below 2^31, so that no product overflows 64 bits.

    The constants are from Wellons' Hash Prospector.
    """
    mixed = keys.astype(np.int64) & _LOW
    mixed = ((mixed ^ (mixed >> 16)) * FACTORS[0]) & _LOW
    mixed = ((mixed ^ (mixed >> 15)) * FACTORS[1]) & _LOW
    return mixed ^ (mixed >> 15)


def draws(tokens: Array, salts: Array | int) -> Array:
    """Whole numbers, uniform from 0 to below `RANGE`. `tokens` are `scrambled` keys. Each salt gives new draws."""
    return scrambled(tokens ^ salts)


def new_salts(random: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
    return random.integers(RANGE, size=shape)
