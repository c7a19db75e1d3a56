"""Plain `torch.nn.Module`s for use in your own training loop."""

from evenhop.nn.degfair import DegFairConv, degree_parity_loss

__all__ = ["DegFairConv", "degree_parity_loss"]
