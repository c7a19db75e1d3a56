"""The questions that users ask. Each answer is a record of figures, which `report` puts into words.

An analysis asks `engines` for cells, hands them to `stats`, and fills a record of `records`. Start at:

- `audit`, for a classifier. It tests the `divisions`, describes their `groups`, makes `findings`, seeks their `causes`,
  folds them under their `roots`, looks for `slices`, and gives a `status`.
- `task_audit`, for measures that are means: those of numbers, label sets, rankings and further columns.
- `compare`, `compare_audits` and `compare_tasks`, for two models. They share `changes`.
- `audit_gates` and `comparison_gates`, for pass-or-fail conditions. They share `gates`.
- `inspection`, for a graph without a model, and `consistency`, which checks a stored audit against its own counts.
"""
