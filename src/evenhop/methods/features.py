"""Changes to the features that keep sparse ones sparse."""

from collections.abc import Sequence

import torch
from torch import Tensor

from evenhop.nn.sparse import Features, SparseMatrix


def without_columns(x: Features, columns: Sequence[int]) -> Features:
    """The same width, with these columns set to 0."""
    if not columns:
        return x
    kept = torch.ones(x.shape[1], device=x.device)
    kept[list(columns)] = 0
    return x.with_values(x.values * kept[x.columns]) if isinstance(x, SparseMatrix) else x * kept


def column_moments(x: Features) -> tuple[Tensor, Tensor]:
    """Each column's mean and standard deviation."""
    if isinstance(x, Tensor):
        return x.mean(0), x.std(0, correction=0)
    mean, square = (x.values.new_zeros(x.shape[1]).index_add_(0, x.columns, x.values**k) / x.shape[0] for k in (1, 2))
    return mean, (square - mean**2).clamp(min=0).sqrt()
