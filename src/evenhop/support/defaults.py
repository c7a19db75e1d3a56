from typing import Final

REPAIR_FIX: Final = "even-out"
REPAIR_GAP: Final = "parity"
