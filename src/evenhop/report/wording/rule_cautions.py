"""What to know before deciding by these groups."""

from collections.abc import Sequence

from evenhop.fixes.groups import RuleAxis


def cautions(axes: Sequence[RuleAxis], *, evens_out: bool = True) -> list[str]:
    notes = []
    attributes = [axis.attribute for axis in axes if axis.attribute is not None]
    if attributes:
        notes.append(
            f"This rule uses {' and '.join(attributes)} in each decision. Using a protected attribute is "
            "unlawful in some fields, such as credit and hiring; take advice first."
        )
    if any(axis.name == "homophily" for axis in axes):
        notes.append("The rule estimates homophily from training labels and predictions; the audit's is true.")
    if evens_out and any(axis.name == "degree" for axis in axes):
        notes.append("A rule by degree evens out the two tails. See degree_quantiles for the nodes between them.")
    return notes
