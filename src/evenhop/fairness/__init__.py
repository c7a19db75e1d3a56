"""From a count tensor to gaps, their uncertainty, and findings."""
