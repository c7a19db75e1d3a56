"""Chance, intervals, dependence and tests, from cells alone."""
