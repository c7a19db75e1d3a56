"""Text, splits and predictions as other programs write them."""

import ast
import csv
import shlex
from pathlib import Path

import numpy as np
import pytest
from known import ACCURACY, EDGES, GRAPH, NODES, PREDICTIONS, SHUFFLED, loads_rightly, saved
from samples import rate

import evenhop
from evenhop.support.spelling import with_flags

pytestmark = pytest.mark.usefixtures("cli")
MASKS = {f"{part}_mask": NODES.split == part for part in ("train", "val", "test")}


def accuracy(predictions, **options):
    audit = evenhop.audit(None, predictions, **{"nodes": NODES, "edges": EDGES, "min_count": 2} | options)
    return rate(audit.to_dict(), "accuracy")


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("mark", ["#", "# "])
def test_a_header_may_start_with_a_hash(mark, quoting):
    Path("nodes.csv").write_text(mark + SHUFFLED.to_csv(index=False, quoting=quoting))
    loads_rightly(nodes="nodes.csv")


def test_a_name_may_start_with_a_hash():
    loads_rightly(nodes=saved(SHUFFLED.rename(columns={"id": "#id"})), id_column="#id")


def test_a_title_that_passes_for_a_header_is_named():
    Path("edges.txt").write_text("Friends in 2020\n" + EDGES.to_csv(sep=" ", index=False, header=False))
    with pytest.raises(evenhop.InputError, match="skip_rows=1"):
        evenhop.load(nodes=NODES, edges="edges.txt")
    loads_rightly(edges="edges.txt", skip_rows=1)


def test_a_percent_comment_may_hold_the_delimiter():
    Path("edges.csv").write_text("% friends, by year\n" + EDGES.to_csv(index=False, header=False))
    loads_rightly(edges="edges.csv")


@pytest.mark.parametrize("every", [1, 30])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ('say "hi", ok', {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_NONNUMERIC}),
        ('a 5"', {"doublequote": False, "escapechar": "\\", "quoting": csv.QUOTE_NONNUMERIC}),
        ('"Great" film', {"sep": "\t", "quoting": csv.QUOTE_NONE}),
        ("C:\\", {"quoting": csv.QUOTE_ALL}),
    ],
)
def test_quotes_within_cells(text, options, every):
    nodes = NODES.assign(bio=np.where(NODES.id % every == 0, text, "plain"))
    assert loads_rightly(nodes=saved(nodes, **options)).attributes["bio"].texts().tolist() == nodes.bio.tolist()


def test_advice_never_skips_a_real_header():
    with pytest.raises(evenhop.InputError, match="as R writes") as refusal:
        evenhop.load(nodes=NODES, edges=saved(EDGES, index=True, index_label=False, sep=" "))
    assert "--skip-rows" not in str(refusal.value)


@pytest.mark.parametrize("name", ["edges.csv.bz2", "edges.csv.xz"])
def test_other_compression_is_not_blamed_on_the_encoding(name):
    with pytest.raises(evenhop.InputError, match="not with gzip"):
        evenhop.load(nodes=NODES, edges=saved(EDGES, name))


def test_columns_of_masks_are_the_split():
    nodes = SHUFFLED.drop(columns="split").assign(**MASKS)
    assert accuracy(PREDICTIONS, nodes=saved(nodes)) == ACCURACY
    assert loads_rightly(nodes=nodes).feature_columns == ("region",)
    assert loads_rightly(nodes=nodes, split_column="none").split is None
    split = loads_rightly(nodes=NODES[["id", "label"]], split=saved(nodes[["id", *MASKS]].astype(int))).split
    assert split.tolist() == GRAPH.split.tolist()


def test_a_column_may_hold_several_masks():
    masks = {name: list(np.column_stack([mask[::-1], mask])) for name, mask in MASKS.items()}
    nodes = NODES.drop(columns="split").assign(**masks)
    assert loads_rightly(nodes=nodes, split_index=1).split.tolist() == GRAPH.split.tolist()


@pytest.mark.parametrize("form", ["mask_{}", "{}Mask", "{}_ids"])
def test_other_names_for_the_parts_of_a_split(form):
    parts = {form.format(key.removesuffix("_mask")): mask for key, mask in MASKS.items()}
    np.savez("split.npz", **{key: np.flatnonzero(mask) if "ids" in key else mask for key, mask in parts.items()})
    assert loads_rightly(split="split.npz").split.tolist() == GRAPH.split.tolist()


def test_the_number_of_the_split_column_is_not_applied_to_the_predictions():
    nodes = saved(SHUFFLED, header=False)
    assert accuracy(PREDICTIONS, nodes=nodes, id_column=1, label_column=2, split_column=3) == ACCURACY


@pytest.mark.parametrize("form", ["P({})", "p_{}", "probs_{}", "{}_prob"])
def test_other_names_for_scores(form):
    predictions = PREDICTIONS.rename(columns={f"score_{name}": form.format(name) for name in ("no", "yes")})
    assert accuracy(predictions) == ACCURACY


@pytest.mark.parametrize("name", ["Node ID", "", "Unnamed: 0"])
def test_advice_about_the_ids_of_predictions_can_be_pasted(name):
    predictions = saved(PREDICTIONS[::-1].rename(columns={"id": name}))
    with pytest.raises(evenhop.InputError) as refusal:
        accuracy(predictions)
    column = ast.literal_eval(str(refusal.value).partition("prediction_id_column=")[2].removesuffix("`."))
    assert accuracy(predictions, prediction_id_column=column) == ACCURACY
    with pytest.raises(evenhop.InputError) as refusal:
        accuracy(predictions)
    assert shlex.split(with_flags(refusal.value.message).partition("--prediction-id-column")[2].removesuffix(".")) == [
        str(column)
    ]


@pytest.mark.parametrize("title", ["", "Export\n", "Export, 2020\nBerlin, May\n\n", "# made by a, b\n"])
@pytest.mark.parametrize(
    ("delimiter", "cell"), [(";", "0,5"), ("\t", "0,5"), (",", "a|b"), (",", "a;b;c"), (" ", "a|b"), ("|", "at 10 am")]
)
def test_a_mark_in_every_row_is_not_taken_for_the_delimiter(title, delimiter, cell):
    nodes = SHUFFLED.assign(extra=cell)
    Path("nodes.csv").write_text(title + nodes.to_csv(index=False, sep=delimiter))
    extra = loads_rightly(nodes="nodes.csv").attributes["extra"]
    assert set(extra) == {0.5} if cell == "0,5" else extra.names == (cell,)


def test_decimal_commas_under_a_header_of_other_names():
    nodes = SHUFFLED[["id", "label"]].set_axis(["user", "class"], axis=1).assign(amount=1.5)
    graph = loads_rightly(nodes=saved(nodes, sep=";", decimal=","), id_column=1, label_column=2)
    assert set(graph.attributes["amount"]) == {1.5}


def test_joined_files_that_each_start_with_a_byte_order_mark():
    halves = (half.to_csv(index=False) for half in (SHUFFLED[:10], SHUFFLED[10:]))
    Path("nodes.csv").write_bytes(b"".join(half.encode("utf-8-sig") for half in halves))
    with pytest.warns(UserWarning, match="repeated, and was left out, on line 12"):
        loads_rightly(nodes="nodes.csv")
