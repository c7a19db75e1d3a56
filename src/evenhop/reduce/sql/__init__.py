"""The SQL reducer, for DuckDB and Spark."""
