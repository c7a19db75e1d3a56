"""The built-in methods, each holding only what sets it apart.

A file has one method: its paper, its settings with the paper's symbols, and its `Method`. To add one, write such a file
and name it in `registry.BUILT_IN`; tests/methods/test_method_contract.py then tries it. `link.py` is the shortest.
docs/methods.md says where each departs from its paper.

Saved models hold the names of settings, modules and buffers, so those cannot be renamed.
"""
