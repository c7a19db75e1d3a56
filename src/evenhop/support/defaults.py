"""The defaults that a verb, its command and a study file share. `--help` reads them, so nothing heavy is imported."""

from typing import Final

SEED: Final = 0
DEVICE: Final = "cpu"
METHOD: Final = "even"

# Groups and gates of an audit
K: Final = 10
HOPS: Final = 1
TAILS: Final = 0.2
DEGREE: Final = "both"
BINS: Final = 5
MIN_COUNT: Final = 10
MIN_KNOWN: Final = 1
POPULATION: Final = "this-graph"
GATE_ON: Final = "value"

ENGINE: Final = "auto"

REPAIR_FIX: Final = "even-out"
REPAIR_GAP: Final = "parity"

# Shifted splits, rewiring and studies
SHIFT_BY: Final = "homophily"
SHIFT_IS_SCALED: Final = True
REWIRING_MODE: Final = "keep-degrees"
BUDGET: Final = "standard"
STRESS_GAMMAS: Final = (0, 1, 2, 3)
STRESS_BETAS: Final = ((3, 10), (10, 3))
STUDY_SEEDS: Final = 3

# The theorem's linear model
THEOREM_NODES: Final = 2000
THEOREM_CLASS_ZERO: Final = 800
THEOREM_DEGREE: Final = 10
THEOREM_HOMOPHILY: Final = 0.8
THEOREM_LABEL_SIGNAL: Final = 1.0
THEOREM_ATTRIBUTE_SIGNAL: Final = 0.7
THEOREM_NOISE: Final = 0.1
THEOREM_FITS: Final = 2000
