"""Deciding one node at a time. `known` holds the graph as it grows, and `steps` takes a node through a rule."""
