"""DegFairGNN's correction and its parity loss, in plain PyTorch, for use in your own training loop."""

# For a reader of the code: the rest of this package serves the built-in methods. A `structure.Structure` holds a
# graph's operators, each a `sparse.SparseMatrix`, and `layers` multiply by them. `activation`, `attention`, `deep`,
# `dense`, `loss`, `normalisation` and `released_gcn` each put compiled `kernels` behind autograd. In a `backward`,
# `of_x` is the gradient with respect to x.

from evenhop.nn.degfair import DegFairConv, degree_parity_loss

__all__ = ["DegFairConv", "degree_parity_loss"]
