"""The first printed sheet of an audit, a comparison and a repair, and what any result was made from."""

from evenhop.records.provenance import InputRecord, Provenance
from evenhop.report.page import UNDEFINED, Block, PageTable, Section, count, facts, folded
from evenhop.report.wording.phrases import plural

_SHORT_DIGEST = 12


def made_from(provenance: Provenance) -> list[str]:
    """For a sheet's `made_from`."""

    def line(each: InputRecord) -> str:
        rows = "" if each.rows is None else f", {plural(each.rows, 'row')}"
        kind, digest = ("SHA-256", each.sha256) if each.sha256 else ("checksum", each.checksum)
        return f"{each.role}: {each.name}{rows}" + (f", {kind} {digest[:_SHORT_DIGEST]}" if digest else "")

    return [f"Made {_when(provenance)}, by evenhop {provenance.version}.", *map(line, provenance.inputs)]


def provenance_section(provenance: Provenance, *more: Block) -> Section:
    about = {"model": provenance.model_name, "made": _when(provenance), "evenhop version": provenance.version}
    inputs = [
        [each.role, each.name, count(each.rows), each.sha256 or each.checksum or UNDEFINED]
        for each in provenance.inputs
    ]
    caption = "The inputs. A table that stayed in a warehouse has a checksum of its rows in place of a SHA-256."
    blocks = [
        facts("The result.", about),
        PageTable(caption, ["Given as", "Name", "Rows", "SHA-256"], inputs, labels=4),
        facts("The options that were given.", provenance.settings),
    ]
    return folded("What this was made from", [*blocks, *more])


def _when(provenance: Provenance) -> str:
    if provenance.created is None:
        return "at a time that was not recorded"
    return f"on {provenance.created.replace('T', ' at ').replace('Z', ' UTC')}"
