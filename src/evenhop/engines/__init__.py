"""From nodes and edges to cells. Nothing after this package reads a node."""
