"""The fix `lift`: stacking (Wolpert, 1992), which gives a model the evidence that it left unused.

Start at `fix`, and then at `fitting`. `features` and `evidence` make the inputs. From them, `experts` fits the
`sources`, which are `linear` models and `trees`. `blend` weighs the sources and the model for each node, and `guard`
turns the blend towards the worst groups; both read the node's `neighbourhood`. `leaks`, `shift` and `doubts` say which
evidence is not to be trusted. `records` holds what is saved. `surroundings` and `by_node` do the same for one node at a
time: for a scorer, and where nodes have their own times or edges lead to things.

Logits are [class, node] unless a docstring says otherwise.
"""
