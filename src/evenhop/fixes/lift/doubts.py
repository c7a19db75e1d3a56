"""Where a lift's gain came from, and the signs that new nodes will not see it."""

from evenhop.fixes.lift.records import LiftFit, Source

_MOST_OF_THE_GAIN, _TWINS_PART, _NOTABLE_GAIN = 0.6, 0.25, 0.01
_TOO_GOOD = 0.95
"""The share of the model's errors that one node's features should not be able to mend."""


def main_source(fitted: LiftFit) -> Source:
    """The plainest source that gives most of the gain."""
    gains = fitted.gain_by_source
    enough = _MOST_OF_THE_GAIN * max(fitted.gain, *gains.values())
    if gains.get("model", 0) >= enough:
        return "model"
    plain: list[Source] = [source for source, gain in gains.items() if source != "together" and gain >= enough]
    return max(plain, key=lambda source: gains[source]) if plain else "together"


def gains_among_twins(fitted: LiftFit) -> bool:
    """Whether much of the gain is among nodes with the very neighbours of a labelled node, which may be duplicates."""
    return fitted.gain_among_twins >= max(_TWINS_PART * fitted.gain, _NOTABLE_GAIN)


def features_may_leak(fitted: LiftFit) -> bool:
    """Whether the nodes' own features mend so many errors that one of them may be a copy of the label."""
    mends_all = fitted.gain >= max(_TOO_GOOD * (1 - fitted.accuracy_before), _NOTABLE_GAIN)
    return mends_all and main_source(fitted) == "own_features"
