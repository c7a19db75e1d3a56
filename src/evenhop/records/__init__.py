"""The shapes of results, and what must hold between their keys.

A record is both a typed result and the schema of its JSON. An analysis gives a record of figures, such as
`AuditFigures`; `report` adds the sentences, which makes the stored record, such as `AuditRecord`.

The docstrings of records and their fields are the manual's JSON reference, so they speak to users: of null rather
than None, and of a key that is absent rather than `UNSET`. A record knows only today's format: `evenhop.stored`
brings older files to it.
"""
