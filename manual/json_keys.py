"""The manual's reference of every JSON key, made from the records' own types and docstrings.

A new record needs a heading in `_PARTS`, and a new object with free keys needs an entry in `_KEYED_BY`.
"""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import griffe
from json_names import AXES, GAPS, MEANS, NAME_LISTS, RATES, STUDY_FIGURES, WATCHED, NameList
from msgspec import NODEFAULT, UNSET, Struct
from msgspec import inspect as types

from evenhop.fixes import calibrate
from evenhop.fixes.calibration import Calibration
from evenhop.fixes.even_out import fix as even_out
from evenhop.fixes.groups import RuleAxis
from evenhop.fixes.lift import records as lift
from evenhop.fixes.rule import FIX_TYPES, Rule
from evenhop.graph.edge_choice import EdgeChoice
from evenhop.records import (
    audit,
    comparison,
    context,
    datasets,
    encoding,
    explanation,
    findings,
    gates,
    grouping,
    groups,
    inspection,
    labelling,
    measures,
    monitor,
    provenance,
    repair,
    rewiring,
    runs,
    sample,
    split,
    study,
    theorem,
    trials,
    written,
)
from evenhop.records.document import FIRST_KEYS
from evenhop.report.wording.phrases import joined
from evenhop.sources.sidecar import Sidecar
from evenhop.stored import model_record

RecordType = type[Struct]

_DOCUMENTS: dict[RecordType, tuple[str, str]] = {
    audit.AuditRecord: ("Audit", "`audit.json`"),
    comparison.ComparisonRecord: ("Comparison", "`comparison.json`"),
    monitor.MonitorRecord: ("Monitor", "`monitor.json`"),
    inspection.InspectionRecord: ("Inspection", "`inspection.json`"),
    sample.SampleRecord: ("Sample", "what `evenhop sample --json` prints"),
    explanation.ExplanationRecord: ("Explanation", "what `evenhop explain --json` prints"),
    Rule: ("Rule", "`rule.json`"),
    model_record.ModelRecord: ("Model", "`model.json`"),
    Sidecar: ("Exported graph", "`graph.json`"),
    split.SplitRecord: ("Shifted split", "`split.json`"),
    rewiring.RewiringRecord: ("Rewiring", "`rewiring.json`"),
    theorem.TheoremRecord: ("Theorem", "`theorem.json`"),
    study.StudyRecord: ("Study", "`study.json`"),
    runs.PlanRecord: ("Plan of a study", "what `evenhop study --list --json` prints"),
    runs.RunsOwner: ("Owner of runs", "`runs/about.json`"),
    runs.RunFacts: ("Finished run", "the text in the array `facts` of `runs/KEY.npz`"),
    runs.RunFailure: ("Failed run", "`runs/KEY.failed.json`"),
    datasets.DatasetsRecord: ("List of datasets", "what `evenhop datasets --json` prints"),
    written.WrittenRecord: ("Written file", "what `predict` and `export` print with `--json`"),
}
"""The heading of each document, and where it is found."""

_PARTS: dict[str, dict[RecordType, str]] = {
    "Inside an audit": {
        context.GraphSummary: "Graph summary",
        context.SettingsRecord: "Audit settings",
        context.Scope: "Scope",
        labelling.Labelling: "Labelling",
        labelling.Bounds: "Bounds",
        measures.MeasureDescription: "Description of a measure",
        groups.Estimate: "Estimate",
        groups.AuditedAxis: "Axis",
        groups.Intersection: "Intersection",
        groups.Group: "Group",
        groups.ClassRates: "Class in a group",
        groups.Gap: "Gap",
        groups.Worst: "Worst group",
        groups.Need: "Need for labels",
        groups.GroupCoverage: "Coverage of a group",
        groups.Coverage: "Coverage",
        findings.Finding: "Finding",
        findings.Contrast: "Contrast",
        findings.QuotedGroup: "Quoted group",
        findings.CauseEvidence: "Evidence",
        trials.Avoidable: "Avoidable errors",
        trials.Trial: "Trial",
        trials.Fall: "Fall",
        trials.Trials: "Trials of an audit",
        findings.Step: "Next step",
        findings.Slice: "Slice",
        findings.Condition: "Condition",
        context.MapCell: "Cell of the map",
        context.Shift: "Shift",
        context.Histograms: "Histograms",
        context.ItemCounts: "Items shown",
        gates.GateOutcome: "Gate",
        provenance.Provenance: "Provenance",
        provenance.InputRecord: "Input",
    },
    "Inside a comparison": {
        comparison.Change: "Change",
        comparison.AxisChanges: "Changes on an axis",
        comparison.GroupChanges: "Changes in a group",
        comparison.Sizes: "Sizes",
        comparison.ModelNames: "Names of the models",
        comparison.Coverages: "Coverage of both models",
    },
    "Inside a monitor": {
        monitor.Alert: "Alert",
        monitor.AlertFigures: "Change that may be coming",
        monitor.KnownGap: "Known gap",
        monitor.Reach: "Reach",
        monitor.WatchedMeasure: "Watched measure",
        monitor.Period: "Period",
        monitor.PeriodGroup: "Group in a period",
        monitor.PeriodFigure: "Figure in a period",
        monitor.Parts: "Parts of a change",
    },
    "Inside an inspection": {inspection.Profile: "Profile", inspection.Spread: "Spread"},
    "Inside the audit of a repair": {
        audit.RepairRecord: "Repair",
        repair.ChangedDecisions: "Changed decisions",
        repair.FrontierPoint: "Point of the frontier",
        repair.CrossValidation: "Cross-validation",
        repair.GroupThreshold: "Threshold of a group",
    },
    "Inside a rule": {
        RuleAxis: "Axis of a rule",
        grouping.GroupingRecord: "Grouping",
        EdgeChoice: "Choice of edges",
        Calibration: "Calibration",
        **{fix: f"{name.capitalize()} step" for name, fix in FIX_TYPES.items()},
        even_out.GroupAdjustment: "Group of an even-out",
        even_out.EvenOutFit: "Fit of an even-out",
        calibrate.GroupCalibration: "Calibration of a group",
        lift.LiftFit: "Fit of a lift",
        lift.Blend: "Blend",
        lift.Guard: "Guard",
        lift.Learnt: "What a lift learnt",
        lift.Scaling: "Scaling",
        lift.Expert: "Expert",
        lift.LinearExpert: "Linear model",
        lift.Tree: "Tree",
    },
    "Inside a model": {
        model_record.TaskRecord: "Sizes of a network",
        model_record.TrainingGroupsRecord: "Groups of a model",
        model_record.LiftedRecord: "Lift of a model",
        encoding.EncodingRecord: "Encoding",
        encoding.ColumnRecord: "Encoded column",
    },
    "Inside a study": {
        study.Grid: "Grid",
        study.PublishedBest: "Published best",
        study.Cell: "Cell of a grid",
        study.OverSeeds: "Figure over seeds",
        study.AxisFigures: "Gaps over seeds",
        study.AgainstTheBest: "Test against the best",
        study.Choice: "Choice of settings",
        study.ChangeUnderShift: "Change under shift",
        study.Curve: "Curve",
        study.Rank: "Rank under shift",
        study.Standing: "Standing",
        study.Contestant: "Method in a standing",
        study.Claim: "Claim",
        study.Verdict: "Verdict on a claim",
        study.RewiredGraph: "Rewired graph",
        study.Failure: "Failure",
        runs.PlannedRun: "Planned run",
    },
    "Inside the other documents": {
        sample.Expected: "Expected interval",
        split.SplitSettings: "Split settings",
        rewiring.RewiringSettings: "Rewiring settings",
        theorem.TheoremSettings: "Theorem settings",
        theorem.TheoremPoint: "Point of the theorem",
        datasets.Dataset: "Dataset",
    },
}
"""The heading of each record that lies inside a document."""

HEADINGS = {record: heading for record, (heading, _) in _DOCUMENTS.items()}
HEADINGS |= {record: heading for part in _PARTS.values() for record, heading in part.items()}

_HOLDS: dict[tuple[RecordType, str], RecordType] = {
    (audit.RepairRecord, "rule"): Rule,
}
"""What is written under a key that is read as a plain object."""

_KEYED_BY: dict[RecordType, dict[str, tuple[NameList, ...] | str]] = {
    trials.Trials: {"weights": "class"},
    provenance.Provenance: {"settings": "option"},
    audit.AuditRecord: {
        "axes": (AXES,),
        "uninformative": (AXES,),
        "measures": (RATES, MEANS),
        "overall": (RATES, MEANS),
    },
    labelling.Labelling: {"labelled_share": "class", "bounds": (RATES,)},
    explanation.ExplanationRecord: {
        "scores": "class",
        "predicted_rates": "class",
        "parts": "part",
        "groups": (AXES,),
        "overall": (RATES,),
    },
    sample.SampleRecord: {"gaps": (AXES,)},
    groups.AuditedAxis: {"gaps": (GAPS, MEANS), "worst": (RATES, MEANS)},
    groups.Intersection: {"gaps": (GAPS,)},
    groups.Group: {"measures": (RATES, MEANS), "expected": (MEANS,)},
    comparison.ComparisonRecord: {
        "differences": "figure",
        "axes": (AXES,),
        "measures": (RATES, MEANS),
    },
    comparison.AxisChanges: {"worst": (RATES, MEANS)},
    comparison.GroupChanges: {"measures": (RATES, MEANS)},
    monitor.MonitorRecord: {"measures": (RATES, MEANS, WATCHED)},
    monitor.Period: {"overall": (RATES, MEANS, WATCHED), "parts": (AXES,)},
    monitor.PeriodGroup: {"measures": (RATES, MEANS, WATCHED)},
    inspection.InspectionRecord: {"by": "division", "axes": (AXES,)},
    inspection.Spread: {"groups": "group"},
    even_out.EvenOut: {"weights": "class"},
    even_out.GroupAdjustment: {"factor": "class", "offset": "class"},
    model_record.ModelRecord: {"settings": "setting"},
    study.Grid: {"published_best": "graph"},
    study.Cell: {"axes": "axis", "measures": (STUDY_FIGURES,), "tests": (STUDY_FIGURES,)},
    study.AxisFigures: {"gaps": (STUDY_FIGURES,), "chance": (STUDY_FIGURES,)},
    study.Choice: {"settings": "setting"},
    study.Claim: {"each": "column", "graphs": "graph"},
}
"""What names the entries of an object whose keys are not fixed: lists of names, or a word for the user's own."""

_TAGS = {"format": "The version of its layout.", "fix": "Which fix the step is."}
"""The keys that msgspec writes to tell the records of a union apart. They are no fields, so have no docstrings."""

_PLAIN_TYPES = {
    types.AnyType: "any value",
    types.BoolType: "true or false",
    types.FloatType: "number",
    types.IntType: "whole number",
    types.NoneType: "null",
    types.StrType: "text",
}


@dataclass(frozen=True)
class Key:
    """One entry of the reference. `holds` is its type, in Markdown."""

    name: str
    holds: str
    description: str


def json_reference() -> str:
    """Markdown, with headings from the second level."""
    parts = ["## Documents"]
    parts += [_section(record, f"This is {place}.") for record, (_, place) in _DOCUMENTS.items()]
    parts += ["## Names", *map(_name_section, NAME_LISTS)]
    for title, records in _PARTS.items():
        parts += [f"## {title}", *map(_section, records)]
    return "\n\n".join(parts) + "\n"


def keys_of(record: RecordType) -> list[Key]:
    """With the first keys of a document first. A key without a docstring has an empty description."""
    keys = {key.name: key for key in _own_keys(record)}
    first = {name: keys[name] for name in FIRST_KEYS if name in keys}
    return list((first | keys).values())


def anchor(heading: str) -> str:
    """As MkDocs and GitHub make it from a heading of letters, spaces and hyphens."""
    return heading.lower().replace(" ", "-")


def _section(record: RecordType, *remarks: str) -> str:
    summary = (record.__doc__ or "").partition("\n")[0]
    entries = [f"- **`{key.name}`** · {key.holds}<br>{key.description}" for key in keys_of(record)]
    return "\n\n".join([f"### {HEADINGS[record]}", " ".join([summary, *remarks]), "\n".join(entries)])


def _name_section(names: NameList) -> str:
    entries = [f"- **`{name}`**<br>{meaning}" for name, meaning in names.meanings.items()]
    return "\n\n".join([f"### {names.heading}", names.summary, "\n".join(entries)])


def _own_keys(record: RecordType) -> Iterator[Key]:
    info = types.type_info(record)
    assert isinstance(info, types.StructType)
    if info.tag_field is not None:
        yield Key(info.tag_field, _constant(info.tag), _TAGS[info.tag_field])
    for field in info.fields:
        place = record, field.name
        holds = _link(_HOLDS[place]) if place in _HOLDS else _in_words(field.type, place)
        # msgspec reports no default for a key that may be left unset.
        if not field.required and field.default in (UNSET, NODEFAULT):
            holds += "; may be absent"
        yield Key(field.encode_name, holds, _description(record, field.name))


def _in_words(kind: types.Type, place: tuple[RecordType, str]) -> str:
    """`place` is the record and the field that have this type, perhaps deep inside."""
    match kind:
        case types.StructType(cls=record):
            return _link(record)
        case types.LiteralType(values=values):
            return joined([_constant(value) for value in values], "or")
        case types.UnionType(types=choices):
            return _union(choices, place)
        case types.CollectionType(item_type=item):
            return f"list of {_bracketed(item, place)}"
        case types.TupleType(item_types=(first, second)):
            both = dict.fromkeys([_bracketed(first, place), _bracketed(second, place)])
            return f"pair of {' and '.join(both)}"
        case types.DictType(key_type=key, value_type=value):
            names = _bracketed(key, place) if isinstance(key, types.LiteralType) else _free_names(*place)
            return f"object of {names} → {_bracketed(value, place)}"
    return _PLAIN_TYPES[type(kind)]


def _union(choices: tuple[types.Type, ...], place: tuple[RecordType, str]) -> str:
    words: list[str] = []
    for choice in choices:
        if isinstance(choice, types.LiteralType):
            words += map(_constant, choice.values)
        elif not isinstance(choice, types.NoneType):
            words.append(_in_words(choice, place))
    if "number" in words and "whole number" in words:
        words.remove("whole number")
    may_be_null = any(isinstance(choice, types.NoneType) for choice in choices)
    return joined(words, "or") + (", or null" if may_be_null else "")


def _bracketed(kind: types.Type, place: tuple[RecordType, str]) -> str:
    """So that a list of numbers or nulls is told from a list that may be null."""
    words = _in_words(kind, place)
    is_a_choice = isinstance(kind, types.UnionType | types.LiteralType) and " or " in words
    return f"({words.replace(', or null', ' or null')})" if is_a_choice else words


def _free_names(record: RecordType, field: str) -> str:
    keyed_by = _KEYED_BY[record][field]
    if isinstance(keyed_by, str):
        return f"{keyed_by} name"
    return joined([f"[{names.noun}](#{anchor(names.heading)})" for names in keyed_by], "or")


def _link(record: RecordType) -> str:
    heading = HEADINGS[record]
    return f"[{heading.lower()}](#{anchor(heading)})"


def _constant(value: object) -> str:
    return f'`"{value}"`' if isinstance(value, str) else f"`{value}`"


def _description(record: RecordType, field: str) -> str:
    """The field's docstring, on one line. A field that only narrows a type keeps the docstring of its base."""
    for owner in record.__mro__:
        if owner.__module__.startswith("evenhop."):
            member = _classes_in(Path(inspect.getfile(owner)))[owner.__name__].members.get(field)
            if member is not None and member.docstring is not None:
                return " ".join(member.docstring.value.split())
    return ""


@cache
def _classes_in(file: Path) -> Mapping[str, griffe.Class]:
    """Python keeps no docstrings of attributes, so they are read from the source."""
    module = griffe.visit(file.stem, file, file.read_text(encoding="utf-8"))
    return {name: member for name, member in module.members.items() if isinstance(member, griffe.Class)}
