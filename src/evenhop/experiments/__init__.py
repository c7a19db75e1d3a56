"""A grid of runs, an executor, and a tidy table."""
