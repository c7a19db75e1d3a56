"""The names of the fixes. The command line reads them, so nothing numerical is imported here."""

FIXES = {
    "even-out": "evenhop.fixes.even_out.fix:EvenOut",
    "calibrate": "evenhop.fixes.calibrate:Calibrate",
    "lift": "evenhop.fixes.lift.fix:Lift",
}
