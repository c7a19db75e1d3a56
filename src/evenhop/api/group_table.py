"""An audit's groups as a table."""

from typing import Any, SupportsIndex, overload

from evenhop.records.audit import AuditRecord
from evenhop.report.notebook import cell_text, plain_table
from evenhop.report.page import Page, PageTable, Section
from evenhop.report.terminal import to_text

Row = dict[str, Any]


class GroupTable(list[Row]):
    """A row for each group of each axis, as `pandas.DataFrame` and `polars.DataFrame` take them.

    `table["recall"]` is a column. Each measure has its 95% interval in `NAME_low` and `NAME_high`.
    """

    @classmethod
    def of(cls, audit: AuditRecord) -> "GroupTable":
        """A measure that a group lacks is None."""
        groups = [(name, group) for name, axis in audit.axes.items() for group in axis.groups]
        measures = dict.fromkeys(measure for _, group in groups for measure in group.measures)
        table = cls()
        for axis, group in groups:
            row: Row = {"axis": axis, "group": group.name, "nodes": group.nodes, "labelled": group.labelled}
            for name in measures:
                figure = group.measures.get(name)
                figures = (None,) * 3 if figure is None else (figure.value, figure.low, figure.high)
                row |= zip((name, f"{name}_low", f"{name}_high"), figures, strict=True)
            table.append(row | {"in_gaps": group.in_gaps})
        return table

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
        section = Section("By group", [PageTable("", *self._shown(), labels=2)], brief=True)
        return to_text(Page("", "", [section]), width=140).strip()

    def _repr_html_(self) -> str:
        return plain_table("By group. Each rate's interval is in NAME_low and NAME_high.", *self._shown())
