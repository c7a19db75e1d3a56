"""The NumPy reducer. `held` is the way in.

- `reducer` makes cells, `sums` adds up a measure's values, and `ranking` finds the AUC.
- `probes` show how errors are linked, with `noise` and its compiled `smoothing`. `twins` finds leaked labels.
- Only memory has a user's own `metrics`.
"""
