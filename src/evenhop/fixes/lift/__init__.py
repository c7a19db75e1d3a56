"""The fix `lift`: stacking (Wolpert, 1992), which gives a model the evidence that it left unused.

Start at `fitting`, or at `step` for a lift that is already fitted. `features` and `evidence` make the inputs. From
them, `experts` fits the sources, which are `linear` models and `trees`. `blend` weighs the sources and the model for
each node, and `guard` turns the blend towards the worst groups; both read the node's `neighbourhood`. `leaks`,
`shift` and `doubts` say which evidence is not to be trusted.

Logits are [class, node] unless a docstring says otherwise.
"""
