"""The statistics of an audit, computed from additive cells alone. Nothing here sees a node or an edge.

For a classifier, start at `estimates` (rates and gaps, with intervals), `testing` (which axes fail) and `paired` (two
models). `means` and `shuffled_means` do the same for measures that are means. They build on `intervals`, `chance`
(permutation tests), and `dependence` and `robustness` (the allowance for linked nodes). `worst` finds the worst group
for both. `contrasts`, `class_mix`, `confounding` and `parts` say what failed and why, and `slices` looks for groups
that nobody asked about.

A docstring gives an array's shape by the names of its axes, such as [group, column]. A column is a class, or the
single column of a measure such as accuracy.
"""
