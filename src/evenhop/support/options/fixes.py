"""Each fix by its name: where it is, and what it does. `--help` reads this, so the fixes are not imported here."""

FIXES = {
    "even-out": ("evenhop.fixes.even_out.fix:EvenOut", "moves errors between groups"),
    "calibrate": ("evenhop.fixes.calibrate:Calibrate", "corrects each group's scores"),
    "lift": ("evenhop.fixes.lift.fix:Lift", "adds the evidence that the model left unused"),
}
DEFAULT_FIX = "even-out"
