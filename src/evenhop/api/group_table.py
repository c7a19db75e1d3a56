"""An audit's groups as a table."""

from collections.abc import Iterator, Mapping
from typing import Any, SupportsIndex, overload

from evenhop.audits.rates_of_records import group_rates
from evenhop.records.audit import AuditRecord
from evenhop.records.groups import Estimate, Group
from evenhop.records.task_audit import Figure, TaskAuditRecord, TaskGroup
from evenhop.report.notebook import cell_text, plain_table
from evenhop.report.page import Page, Section, Table
from evenhop.report.terminal import to_text

Row = dict[str, Any]


class GroupTable(list[Row]):
    """A row for each group of each axis, as `pandas.DataFrame` and `polars.DataFrame` take them.

    `table["recall"]` is a column. Each measure has its 95% interval in `NAME_low` and `NAME_high`.
    """

    @classmethod
    def of(cls, *audits: AuditRecord | TaskAuditRecord) -> "GroupTable":
        """Audits of the same groups share their rows. A measure that a group lacks is None."""
        rows: dict[tuple[str, int], Row] = {}
        for name, place, group, rates in (each for audit in audits for each in _groups(audit)):
            sizes = {"nodes": group.nodes, "labelled": group.labelled, "in_gaps": group.in_gaps}
            row = rows.setdefault((name, place), {"axis": name, "group": group.name, **sizes})
            for measure, rate in rates.items():
                figures = (None,) * 3 if rate is None else (rate.value, rate.low, rate.high)
                row |= zip((measure, f"{measure}_low", f"{measure}_high"), figures, strict=True)
        met = dict.fromkeys(key for row in rows.values() for key in row)
        columns = [*(key for key in met if key != "in_gaps"), "in_gaps"]
        return cls({key: row.get(key) for key in columns} for row in rows.values())

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self[0])

    @overload
    def __getitem__(self, key: str) -> list[Any]: ...
    @overload
    def __getitem__(self, key: SupportsIndex) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> list[Row]: ...
    def __getitem__(self, key: str | SupportsIndex | slice) -> Any:
        return [row[key] for row in self] if isinstance(key, str) else super().__getitem__(key)

    def to_dict(self) -> dict[str, list[Any]]:
        """By column."""
        return {name: self[name] for name in self.columns}

    def _shown(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows as text, without the intervals."""
        header = [name for name in self.columns if not name.endswith(("_low", "_high", "in_gaps"))]
        return header, [[cell_text(row[name]) for name in header] for row in self]

    def __repr__(self) -> str:
        section = Section("By group", [Table("", *self._shown(), labels=2)], brief=True)
        return to_text(Page("", "", [section]), width=140).strip()

    def _repr_html_(self) -> str:
        return plain_table("By group. Each rate's interval is in NAME_low and NAME_high.", *self._shown())


def _groups(
    audit: AuditRecord | TaskAuditRecord,
) -> Iterator[tuple[str, int, Group | TaskGroup, Mapping[str, Estimate | Figure | None]]]:
    if isinstance(audit, AuditRecord):
        for name, axis in audit.axes.items():
            yield from ((name, place, group, group_rates(audit, group)) for place, group in enumerate(axis.groups))
    else:
        for name, means in audit.axes.items():
            yield from ((name, place, group, group.measures) for place, group in enumerate(means.groups))
