"""The SQL reducer, for DuckDB and Spark. `held` is the way in.

- `databases` run the queries. `rows` is a table that gains columns, and `expressions` are the pieces of a query.
- `reading` takes the user's tables to the `graph`, and `scores` are what it makes of a classifier's.
- On the edges: `links` merges them, and `structure` and `homophily` describe each node. `probes` and `noise` show how
  errors are linked. `streamed` and `filed_noise` do the same for DuckDB, in arrays, where its limit has room.
- On the nodes: the `reducer` makes `cells`, with `ordering` for quantiles and `auc`. `tasks` and `sums` serve the
  means, `decisions` applies a rule, and a `listing` is an export.
"""
