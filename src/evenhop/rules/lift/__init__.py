"""Lifting: giving a model the evidence that it left unused."""
