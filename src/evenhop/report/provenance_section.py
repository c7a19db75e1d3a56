"""What a result was made from: in short for its sheet, and in full for its page."""

from evenhop.records.audit import AuditRecord
from evenhop.records.comparison import ComparisonRecord
from evenhop.records.provenance import InputRecord, Provenance
from evenhop.report.page import UNDEFINED, Block, PageTable, Section, count, facts, folded
from evenhop.report.wording.phrases import plural

_SHORT_DIGEST = 12


def recorded_provenance(result: AuditRecord | ComparisonRecord) -> Provenance:
    return result.provenance or Provenance(None, result.version, None, {}, [])


def made_from(provenance: Provenance) -> list[str]:
    """For a sheet's `made_from`."""

    def line(each: InputRecord) -> str:
        rows = "" if each.rows is None else f", {plural(each.rows, 'row')}"
        kind, digest = ("SHA-256", each.sha256) if each.sha256 else ("checksum", each.checksum)
        return f"{each.role}: {each.name}{rows}, " + (f"{kind} {digest[:_SHORT_DIGEST]}" if digest else "no digest")

    inputs = [line(each) for each in provenance.inputs] or ["Its inputs were not recorded."]
    return [f"Made {_when(provenance)}, by evenhop {provenance.version}.", *inputs]


def provenance_section(provenance: Provenance, *more: Block) -> Section:
    about = {"model": provenance.model_name, "made": _when(provenance), "evenhop version": provenance.version}
    inputs = [
        [
            each.role,
            each.name,
            count(each.rows),
            each.sha256 or (f"checksum {each.checksum}" if each.checksum else UNDEFINED),
        ]
        for each in provenance.inputs
    ]
    settings = {
        name: ", ".join(map(str, value)) if isinstance(value, list) else value
        for name, value in provenance.settings.items()
    }
    blocks = [
        facts("The result.", about),
        PageTable("The inputs.", ["Given as", "Name", "Rows", "SHA-256"], inputs, labels=4),
        facts("The options that were given.", settings),
    ]
    return folded("What this was made from", [*blocks, *more])


def _when(provenance: Provenance) -> str:
    if provenance.created is None:
        return "at a time that was not recorded"
    return f"on {provenance.created.replace('T', ' at ').replace('Z', ' UTC')}"
