"""An inspection's figures with their sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

from evenhop.measures.settings import AuditSettings
from evenhop.measures.tasks import TASKS
from evenhop.records.inspection import (
    ClassByDegree,
    FewNeighbours,
    InspectionFigures,
    InspectionRecord,
    Risk,
    UnevenStructure,
    UnfamiliarTestNodes,
    UnusualHomophily,
)
from evenhop.records.record import extended
from evenhop.reduce import HeldGraph
from evenhop.report.wording.notes import homophily_notes
from evenhop.report.wording.phrases import axis_title, group_phrase, percent

_FIGURES = {"median_degree": "a median degree", "mean_homophily": "a mean local homophily"}


def inspection_in_words(figures: InspectionFigures, risks: Sequence[Risk], graph: HeldGraph[Any]) -> InspectionRecord:
    return extended(
        figures,
        InspectionRecord,
        risks=[_risk(risk, graph.settings) for risk in risks],
        warnings=list(graph.warnings),
        notes=[*_homophily_notes(figures, graph.task), *graph.notes],
    )


def _homophily_notes(figures: InspectionFigures, task: str) -> Iterator[str]:
    yield from homophily_notes(figures.graph)
    if task in TASKS and (meaning := TASKS[task].homophily):
        yield meaning


def _risk(risk: Risk, settings: AuditSettings) -> str:
    match risk:
        case FewNeighbours(at_most, share, isolated):
            return (
                f"{percent(share)} of nodes have at most {at_most} neighbours ({isolated:,} have none). A model that "
                "leans on neighbours has little to go on for them."
            )
        case UnusualHomophily(mean, share):
            return (
                f"Mean local homophily is {mean:.2f}, yet {percent(share)} of nodes have "
                f"{'under 0.4' if mean >= 0.5 else '0.6 or more'}. What a model learns from the rest can mislead it "
                "on them."
            )
        case ClassByDegree(name, shares):
            fewest, most = (group_phrase("degree", group, settings.hops, settings.degree) for group in shares)
            among_fewest, among_most = map(percent, shares.values())
            return (
                f"Class {name!r} is {among_fewest} of nodes with {fewest} and {among_most} of those with {most}. "
                "Even a perfect model will have a parity gap."
            )
        case UnfamiliarTestNodes(emd):
            return f"Training and test homophily are {emd:.3f} apart (EMD), so test nodes are unfamiliar."
        case UnevenStructure(by, figure, (lowest, low), (highest, high)):
            return (
                f"The group with {axis_title(by)} {lowest!r} has {_FIGURES[figure]} of {round(low, 2):g}, against "
                f"{round(high, 2):g} for {highest!r}. Structural bias would not fall on them evenly."
            )
    raise AssertionError(risk)
