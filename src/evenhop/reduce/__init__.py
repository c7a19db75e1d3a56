"""From tables to cells."""
