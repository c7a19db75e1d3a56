"""Cross-entropy and its gradient, in one pass."""

import numpy as np

from evenhop.graph import Array
from evenhop.support.compiling import compiled


@compiled(nogil=True, error_model="numpy", boundscheck=True)
def cross_entropies(first: int, last: int, logits: Array, labels: Array, losses: Array, gradient: Array) -> None:
    """The `gradient` is that of the mean of the `losses`."""
    classes, share = logits.shape[1], np.float32(1 / len(logits))
    for row in range(first, last):
        largest, summed = logits[row, 0], np.float32(0)
        for each in range(1, classes):
            largest = max(largest, logits[row, each])
        for each in range(classes):
            gradient[row, each] = np.exp(logits[row, each] - largest)
            summed += gradient[row, each]
        for each in range(classes):
            gradient[row, each] *= share / summed
        gradient[row, labels[row]] -= share
        losses[row] = np.log(summed) + largest - logits[row, labels[row]]
