"""From whatever a user brings to a `Graph` and what models said about its nodes.

Start at `loading.py`, whose functions run these steps:

1. `options.py` checks the keywords. A `Reading` (`reading.py`) carries them, and collects notes and warnings.
2. A reader in `readers/` turns the files or objects into a `Source` (`source.py`): tables, with the role of each
   column. `tables/` opens a table, and `node_roles.py` and `edge_roles.py` find its roles.
3. `build.py` makes the `Graph`. It calls `counted_edges.py`, `labels.py`, `targets.py`, `splits.py`, `attributes.py`,
   `features.py`, `sample_weights.py` and `new_labels.py`, each for its own part.
4. `model_reader.py` reads the predictions: `model_table.py` finds them. Then come `classifier_table.py` and
   `predicted_classes.py` for a classifier, `answers.py` for numbers or sets of labels, and `item_tables.py` and
   `rankings.py` for ranked lists. A classifier's rules ask `model_columns.py` for facts,
   and `array_columns.py` answers.

Every step matches ids with `ids.py` and `alignment.py`, and converts other libraries' objects with `values.py`.
`vectors.py` reads cells that hold lists. `write.py` goes the other way, from columns to files, and `input_files.py`
says which files must not be written over.

Words used throughout:

- A *role* is what a column is for: the ids, the labels, the split, an end of an edge.
- A *thing* is an edge end that is not an audited node, such as an item or a device in a bipartite graph.
- A *spelling* is a value as it was written: `1`, `1.0` and `True` are three spellings of one value.
- For messages, `where` names a table or a file, `what` names its contents, and `way_out` tells the user what to do.
"""

from evenhop.sources.decision_rule import DecisionRule
from evenhop.sources.loading import read_graph, read_graph_and_answers, read_graph_and_models
from evenhop.sources.model_reader import ExtraInputs
from evenhop.sources.options import Options
from evenhop.sources.readers.graphs import CatalogueEntry, task_of

__all__ = [
    "CatalogueEntry",
    "DecisionRule",
    "ExtraInputs",
    "Options",
    "read_graph",
    "read_graph_and_answers",
    "read_graph_and_models",
    "task_of",
]
