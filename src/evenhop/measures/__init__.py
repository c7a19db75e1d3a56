"""What is measured, as values: axes, measures, gaps, and the additive cells that they are read from."""
