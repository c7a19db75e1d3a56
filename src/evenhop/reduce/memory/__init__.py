"""From nodes and edges to cells. Nothing after this package reads a node.

- Who is audited, and in which groups: `audited`, `grouped`.
- A classifier: `engine` makes its cells, with `grouping` as the `GROUP BY` and `ranking` for the AUC. `columns`,
  `twins` and `blind_model` add what is needed to explain a gap.
- Any other task: `sums`. A user's own functions: `metrics`.
- Probes, the random divisions of the graph that show how alike linked nodes' errors are: `probes` draws them, with
  `walks` and `smoothing` for the work on edges, and `sides` holds each node's side of each.

Code here takes arrays or deferred columns. Where that cannot be one code, a `stored_` module has the SQL, and
`filed_walks` works on DuckDB's file of links.
"""
