"""The shapes of stored results, and what must hold between their keys."""
