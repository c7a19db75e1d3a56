"""What `evenhop datasets --json` prints."""

from typing import Literal

from evenhop.records.record import Count, Record

DATASETS_FORMAT = 1


class Dataset(Record, frozen=True):
    """A graph that can be loaded by its name."""

    name: str
    """The name to load it by. `facebook100:<School>` stands for a family of graphs."""
    nodes: Count | None
    """The number of nodes. Null where the catalogue does not state it, as for a family."""
    edges: Count | None
    """The number of edges. Null likewise."""
    classes: Count | None
    """The number of classes. Null likewise, and where the labels are not classes."""
    sensitive: str | None
    """The sensitive attribute that comes with it. Null if there is none."""
    licence: str
    """The licence of the repository that hosts it, which may not cover the data itself."""
    citation: str
    """Whom to cite."""
    caveat: str
    """What to know before you use it."""
    on_disk: bool
    """Whether its files are on this machine, so that loading it downloads nothing. False for a family."""


class DatasetsRecord(Record, frozen=True, kw_only=True):
    """The graphs that can be loaded by name."""

    kind: Literal["datasets"] = "datasets"
    """What the document is."""
    format: int = DATASETS_FORMAT
    """The version of its layout, which is 1."""
    datasets: list[Dataset]
    """The graphs."""
