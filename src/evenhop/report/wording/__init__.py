"""The sentences of a result, made from its figures. What is true is decided in `audits` and `fixes`.

Each result has one way in, which gives its record with the sentences added: `audit.audit_in_words`,
`comparison.comparison_in_words`, `repair.repair_in_words` and
`inspection.inspection_in_words`. `phrases` and `units` spell the figures, groups and measures for all of them.
"""
