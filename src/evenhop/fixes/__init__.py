"""The fixes, which change a model's decisions without retraining it: `even-out`, `calibrate` and `lift`.

Start at `remedy`: a `Remedy` is one fix or several in a row, each held as a step. `remedy_fitting` fits one, `stage`
holds what every step is given, and `account` audits the result.

- `even-out` is a `rule`. `fitting` sets up its linear program, and `solver` solves it, with `prices` for many classes.
- `calibrate` is in `calibrating`. `calibration` is the single temperature from which every fix starts.
- `lift` is a package of its own.

`thresholds` and `sql` restate a remedy for use elsewhere, and `drift` says when a saved one no longer fits.
"""
