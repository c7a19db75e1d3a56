"""Compiled loops for single precision on the CPU. Each has a plain form in PyTorch, for every other case.

Read the plain form first: it is beside the kernel's caller in `evenhop.nn`, and tests/nn/test_kernels.py holds the two
equal. `running` says when a kernel is used. A kernel writes into arrays that it is given, and most check no index.

A helper that takes `nothing` is given a vector of zeros from `lanes`. Its type fixes, when the helper is compiled, how
many columns are worked on at once. Numba's cache does not notice an edit to `lanes.py`: delete the *.nbi files then.
"""
