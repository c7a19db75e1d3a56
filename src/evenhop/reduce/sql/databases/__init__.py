"""Where the queries run: `database` says what is needed, and `on_duckdb` and `on_spark` do it."""
