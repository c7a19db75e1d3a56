"""Studies: many training runs, scored alike and compared.

A study passes through these modules in turn, and `runner` drives it:

1. `study_file` reads the TOML file into a `spec.StudySpec`.
2. `plan` lists its *trials* (one method on one split of one graph, with one seed) and the *jobs* that they need. A job
   is one training run. A trial that searches over settings has several, and trials may share one. `splitting`
   makes the graphs that they train and are tested on.
3. `executors` and `on_ray` run the jobs, and `store` keeps the scores of each.
4. `evaluation` chooses among each trial's jobs, repairs and scores the choice, and gives the *tidy table*: one row for
   each trial and axis, with the `columns` of results.parquet.
5. `summary` makes study.json from that table, by `cells` and the SQL in `tidy_table`, `standings`, `shifts` and
   `claims`.

Reading a study file, and opening a finished study with `study_results`, must work without PyTorch.
"""
