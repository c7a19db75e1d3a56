"""Stress tests: shifted splits, rewired graphs, and the theorem behind them."""
