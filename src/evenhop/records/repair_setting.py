"""A method's setting `repair`, which a study file must know without PyTorch."""

from typing import Literal

RepairName = Literal["none", "parity", "opportunity", "lift"]
"""Nothing, evening out one of two gaps, or a lift."""
