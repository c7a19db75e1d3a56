"""What an audit measures, as values, and the additive sums that those are read from.

- `axes`: the ways of dividing nodes into groups, and `settings`, which say how.
- A classifier: `cells` (counts by group, label and prediction) → `margins` (their sums) → `measure` (a rate in each
  group) → `gaps` (one figure for the difference between groups). `weights` does so with sample weights.
- Any other task: its file in `tasks` gives each node a value for each measure, and `means` holds each group's
  sums of those.

`evenhop.reduce` fills the cells and the sums. `evenhop.stats` says how sure their figures are.
"""
