"""Named benchmarks, and generated graphs."""
