"""The fixes, which change a model's decisions without retraining it.

A *fix* is one way of doing that, before and after it is fitted. A *rule* is a list of fitted fixes, and is what
rule.json holds. A *repair* is the command that fits or applies a rule, and audits the result.

Start at `base`, which says what a fix is, and at `calibrate`, the shortest. `support.options.fixes` names them all.
`fitting` fits a `rule`, and `account` audits what it did. `thresholds` and `sql` restate a rule for use elsewhere.
`serving` decides one node at a time, on `links` that can grow.
"""
