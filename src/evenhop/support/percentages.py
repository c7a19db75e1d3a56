"""Shares as they stand in a sentence."""


def percent(rate: float) -> str:
    """A whole percent, with decimals only near 0 and 100."""
    if 0 < rate < 0.01:
        decimals = 2
    elif 0 < rate < 0.1 or 0.99 < rate < 1:
        decimals = 1
    else:
        decimals = 0
    return f"{100 * rate:.{decimals}f}%"


def points(gap: float) -> str:
    return f"{in_points(gap)} points"


def in_points(gap: float) -> str:
    """The number of percentage points, without the word."""
    decimals = 2 if 0 < abs(gap) < 0.01 else 1
    return f"{100 * gap:z.{decimals}f}"
