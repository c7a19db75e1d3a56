"""What an audit and a comparison give."""

from functools import cached_property
from pathlib import Path

import msgspec

from evenhop.api.group_table import GroupTable
from evenhop.api.results import Report
from evenhop.audits.audit_gates import find_gap
from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.records.document import Document, to_document
from evenhop.records.groups import Status
from evenhop.sources.readers.folders import is_folder
from evenhop.stored.audits import read_audit
from evenhop.stored.comparisons import migrate_comparison
from evenhop.support.files import PathLike


class Audit(Report):
    """Whom a model fails, and how sure that is: what `audit` returns.

    Rates are fractions from 0 to 1, and whatever is undefined is None.
    """

    @cached_property
    def _record(self) -> AuditRecord:
        return msgspec.convert(self._document, AuditRecord)

    @property
    def verdict(self) -> str:
        """The answer in plain words, as it stands at the top of the page."""
        return self._record.verdict

    @property
    def status(self) -> Status:
        """ "gaps" if a finding is not minor, "clear" if large gaps are ruled out, and otherwise "undecided"."""
        return self._record.status

    @property
    def accuracy(self) -> float | None:
        """The share of the audited, labelled nodes that the model gets right. None for any task but classes."""
        return self._record.accuracy

    @property
    def findings(self) -> list[Document]:
        """Each gap that is beyond chance, as in audit.json: with `text`, `axis`, `value`, `cause`, `next` and more."""
        return [to_document(finding) for finding in self._record.findings]

    @property
    def by_group(self) -> GroupTable:
        """A row for each group, with its size, its rates and their intervals.

        It is a list of mappings, which `pandas.DataFrame` and `polars.DataFrame` take. It also has `columns`,
        `to_dict()`, and `table[name]` for one column.
        """
        return GroupTable.of(self._record)

    @property
    def passed(self) -> bool:
        """Whether every gate passed. True if there are none."""
        return all(gate.passed for gate in self._record.gates)

    def gap(self, path: str) -> Document | None:
        """Look up one gap.

        Args:
            path: The axis and the gap, as a gate names them: "degree.accuracy" or "region.recall".

        Returns:
            Its `value`, the `low` and `high` of its 95% interval, its `chance` level and its `p_value`. None if it is
            undefined.

        Raises:
            InputError: The audit has no such axis or gap.
        """
        gap = find_gap(self._record, str(path).strip())
        return None if gap is None else to_document(gap)


class Comparison(Report):
    """Whether a new model is better than an old one, and for whom: what `compare` returns."""

    def __init__(self, document: Document) -> None:
        super().__init__(migrate_comparison(document))

    @cached_property
    def _record(self) -> ComparisonRecord:
        return msgspec.convert(self._document, ComparisonRecord)

    @property
    def verdict(self) -> str:
        """The answer in plain words, as it stands at the top of the page."""
        return self._record.verdict

    @property
    def status(self) -> str:
        """One of "better", "worse", "mixed" and "unchanged", which means that no change is beyond chance."""
        return self._record.status

    @property
    def differences(self) -> dict[str, Document | None]:
        """The change in each overall measure, such as "recall", and in each gap, such as "degree.recall".

        Each has `before`, `after`, `value` (after minus before), and the `low` and `high` of its 95% interval.
        """
        return {name: to_document(change) if change else None for name, change in self._record.differences.items()}

    @property
    def passed(self) -> bool:
        """Whether every gate passed."""
        return all(gate.passed for gate in self._record.gates)


def audit_file(source: object) -> object:
    """Of a folder, the audit in it. Anything else stands for itself."""
    return Path(source, "audit.json") if is_folder(source) else source


def load_audit(path: PathLike) -> Audit:
    """Open an audit that was saved, by this version of evenhop or an earlier one.

    Args:
        path: An audit.json, or the folder that holds one.

    Returns:
        The audit, whole: its page can be drawn again, and `compare` takes it.

    Raises:
        InputError: The file is missing or damaged, or comes from a later version.

    Examples:
        >>> import evenhop, networkx
        >>> club = networkx.karate_club_graph()
        >>> evenhop.audit(club, ["Officer"] * 34, label_column="club").save("club-audit")
        >>> evenhop.load_audit("club-audit").accuracy
        0.5
    """
    return Audit(read_audit(Path(path) / "audit.json" if Path(path).is_dir() else path))
