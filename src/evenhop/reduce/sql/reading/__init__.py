"""From tables that stay in a database to a `SqlGraph`. `evenhop.sources` does the same in memory."""
