"""What an audit measures, as values, and the additive sums that those are read from.

- `axes`: the ways of dividing nodes into groups, and the settings that say how.
- A classifier: `cells` (counts by group, label and prediction) → `margins` (their sums) → `measure` (a rate in each
  group) → `gaps` (one figure for the difference between groups).
- Any other task: `targets` gives each node a value for each measure, and `means` holds each group's sums of those.

`evenhop.engines` fills the cells and the sums. `evenhop.stats` says how sure their figures are.
"""
