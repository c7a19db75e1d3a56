"""What an audit gives."""

from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import UNSET

from evenhop.analyses.gates import find_gap
from evenhop.analyses.task_gates import find_task_gap, names_a_mean
from evenhop.api.group_table import GroupTable
from evenhop.api.results import Report
from evenhop.results.audit import AuditRecord
from evenhop.results.document import Document, to_document
from evenhop.results.groups import Status
from evenhop.results.task_audit import TaskAuditRecord
from evenhop.support.files import PathLike
from evenhop.support.stored import read_whole


class Audit(Report):
    """Who a model fails, and how sure that is. Rates are fractions, and what is undefined is None."""

    @cached_property
    def _record(self) -> AuditRecord:
        """Of an audit that is known to be a classifier's."""
        return msgspec.convert(self._document, AuditRecord)

    @cached_property
    def _whole(self) -> AuditRecord | TaskAuditRecord:
        return msgspec.convert(self._document, TaskAuditRecord) if "task" in self._document else self._record

    @property
    def _parts(self) -> list[AuditRecord | TaskAuditRecord]:
        """A classifier's audit may hold one of further measures."""
        record = self._whole
        return [record, record.measured] if isinstance(record, AuditRecord) and record.measured else [record]

    @property
    def verdict(self) -> str:
        return self._whole.verdict

    @property
    def status(self) -> Status:
        """One of `gaps`, `clear` and `undecided`. An audit that was stored without one is never clear."""
        if self._whole.status is UNSET:
            return "gaps" if self._whole.findings else "undecided"
        return self._whole.status

    @property
    def accuracy(self) -> float | None:
        """None for any task but classes."""
        return self._whole.accuracy if isinstance(self._whole, AuditRecord) else None

    @property
    def findings(self) -> list[Document]:
        return [to_document(finding) for part in self._parts for finding in part.findings]

    @property
    def by_group(self) -> GroupTable:
        """Each group's size and rates, with their intervals."""
        return GroupTable.of(*self._parts)

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for part in self._parts for gate in part.gates or ())

    def gap(self, path: str) -> Document | None:
        """`value`, `low`, `high`, `chance` and `p_value` of AXIS.GAP, such as "degree.accuracy"."""
        first, last = self._parts[0], self._parts[-1]
        part = last if isinstance(last, TaskAuditRecord) and names_a_mean(str(path), last) else first
        gap = find_gap(part, path) if isinstance(part, AuditRecord) else find_task_gap(part, path)
        return None if gap is None else to_document(gap)


def load_audit(path: PathLike) -> Audit:
    """Open a saved audit.json, or the folder that holds one."""
    file = Path(path) / "audit.json" if Path(path).is_dir() else path
    return Audit(read_whole(file, "audit", (AuditRecord, TaskAuditRecord)))
