"""Which tensors the kernels take."""

import numpy as np
import torch
from torch import Tensor

from evenhop.graph import Array

NOTHING = np.empty(0, np.float32)


def kernels_take(tensor: Tensor) -> bool:
    return tensor.is_cpu and tensor.dtype == torch.float32 and not is_transformed()


def is_transformed() -> bool:
    """Neither `torch.compile` nor autocast can see into a kernel, so they are given the plain form."""
    return torch.compiler.is_compiling() or torch.is_autocast_enabled("cpu")


def as_array(tensor: Tensor) -> Array:
    return tensor.contiguous().numpy(force=True)
