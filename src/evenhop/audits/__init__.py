"""The questions that users ask. Each answer is a record of figures, which `report` puts into words.

An analysis asks `reduce` for cells, hands them to `stats`, and fills a record of `records`. Start at:

- `audit`, for any task. Each `family` of tests gives it groups, gaps and findings. It folds those under their `roots`,
  and gives each axis a `status`.
    - `rates` is a classifier's family. It tests the `divisions`, makes `findings`, seeks their `causes`, looks for
      `slices`, and counts the `needs` for labels.
    - `means` is that of numbers, label sets, rankings and further columns.
- `compare`, for two models, with `paired_rates` and `paired_means`; and `compare_audits`. They share `changes`.
- `audit_gates` and `comparison_gates`, for pass-or-fail conditions. They share `gates` and `figure_names`.
- `inspection`, for a graph without a model.
"""
