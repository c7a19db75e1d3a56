"""Ids that sit in an index, beside an old one, or in a frame that is given for one role."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from known import EDGES, GRAPH, NODES, PAIRS, SHUFFLED, loads_rightly, saved

import evenhop
from evenhop.graph import TEST
from evenhop.sources import DecisionRule, ExtraInputs, Options, read_graph_and_answers
from evenhop.sources.ids import IdIndex

pytestmark = pytest.mark.usefixtures("cli")
BY_USER = SHUFFLED.rename(columns={"id": "user"}).reset_index(drop=True)


@pytest.mark.parametrize(("index", "own"), [(True, "1"), (False, "none")])
def test_a_column_that_fits_the_edges_as_well_as_the_row_numbers_is_named(index, own):
    nodes = saved(BY_USER[["label", "user"]], index=index)
    with pytest.warns(UserWarning, match=f"`id_column='user'`; if not, `id_column='?{own}'?`"):
        evenhop.load(nodes=nodes, edges=EDGES)
    loads_rightly(nodes=nodes, id_column="user")
    assert evenhop.load(nodes=nodes, edges=EDGES, id_column=own).ids.tolist() == list(range(60))


def test_a_shuffled_frame_without_ids_is_warned_about():
    nodes = SHUFFLED.drop(columns="id")
    with pytest.warns(UserWarning, match="rename_axis"):
        evenhop.load(nodes=nodes, edges=EDGES)
    loads_rightly(nodes=nodes.rename_axis("id"))
    loads_rightly(nodes=NODES.drop(columns="id").set_axis(SHUFFLED.index), id_column="none")


@pytest.mark.parametrize("index", [None, "user"])
def test_partitions_lose_the_row_numbers(index):
    NODES.drop(columns="id").rename_axis(index).to_parquet("bare", partition_cols=["split"])
    with pytest.raises(evenhop.InputError, match="regrouped by 'split'"):
        evenhop.load(nodes="bare", edges=EDGES)
    NODES.to_parquet("with_ids", partition_cols=["split"])
    loads_rightly(nodes="with_ids")


def test_many_parquet_parts_keep_their_order_and_their_own_types():
    Path("parts").mkdir()
    for row in range(60):
        part = NODES.drop(columns="id").assign(amount=row + 0.5 if 20 < row < 30 else row)[row : row + 1]
        part[part.columns[:: -1 if row > 50 else 1]].to_parquet(f"parts/part-{row}.parquet", index=False)
    amounts = loads_rightly(nodes="parts").attributes["amount"]
    assert amounts.tolist() == [row + 0.5 * (20 < row < 30) for row in range(60)]
    Path("parts/part-7.parquet").write_text("cut short")
    with pytest.raises(evenhop.InputError, match=r"part-7\.parquet"):
        evenhop.load(nodes="parts", edges=EDGES)


@pytest.mark.parametrize("kind", [pa.Table, pa.RecordBatch])
def test_arrow_remembers_a_named_index(kind):
    assert loads_rightly(nodes=kind.from_pandas(BY_USER.set_index("user"))).feature_columns == ("region",)
    backwards = NODES[::-1].drop(columns="id").rename_axis("user")
    loads_rightly(nodes=kind.from_pandas(backwards))


def test_an_index_that_became_a_column_is_no_feature():
    assert loads_rightly(nodes=SHUFFLED.reset_index()).feature_columns == ("region",)
    assert "index" in loads_rightly(nodes=SHUFFLED.reset_index(), keep="index").feature_columns
    assert "index" in loads_rightly(nodes=NODES.assign(index=NODES.id % 7)).feature_columns


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_frames_of_labels_and_attributes_are_joined_by_their_ids(convert):
    labels, regions = (convert(SHUFFLED[["id", name]]) for name in ("label", "region"))
    graph = loads_rightly(PAIRS, labels=labels, sensitive=regions)
    assert graph.sensitive == ("region",) and graph.attributes["region"].texts().tolist() == NODES.region.tolist()


def test_other_keys_of_labels():
    loads_rightly(PAIRS, labels=SHUFFLED.set_index(["split", "id"]).label)
    loads_rightly(PAIRS, labels=dict(zip(torch.tensor(np.array(SHUFFLED.id)), SHUFFLED.label, strict=True)))
    with pytest.raises(evenhop.InputError, match="several levels"):
        evenhop.load(GRAPH, labels=BY_USER.set_index(["split", "user"]).label)
    with pytest.raises(evenhop.InputError, match="label_column"):
        evenhop.load(nodes=NODES, edges=EDGES, labels="label")


@pytest.mark.parametrize("task", ["classes", "number"])
def test_a_split_column_given_by_number_is_found_in_the_predictions(task):
    ids = np.arange(60)
    predictions = {"id": ids, "prediction": ids % 3, "part": ["train"] * 40 + ["test"] * 20}
    nodes = {"id": ids, "label": np.where(ids < 40, ids % 3, (ids + 1) % 3)}
    keywords = {"nodes": nodes, "edges": EDGES, "predictions": predictions, "task": task}
    by_number, by_name = (evenhop.audit(**keywords, split_column=column).to_dict() for column in ("3", "part"))
    assert by_number["overall"] == by_name["overall"] != evenhop.audit(**keywords).to_dict()["overall"]


def test_a_split_column_given_by_number_is_found_for_every_model():
    ids = np.arange(60)
    models = [{"id": ids, "prediction": ids % 3, "part": ["train"] * n + ["test"] * (60 - n)} for n in (30, 40)]
    options = Options.of({"nodes": {"id": ids, "label": ids % 3}, "edges": EDGES, "split_column": "3"})
    _, answers = read_graph_and_answers(None, models, options, DecisionRule(), ExtraInputs())
    assert [(each.split == TEST).sum() for each in answers] == [30, 20]


def test_mappings_in_place_of_sets_of_labels_are_refused():
    nodes = {"id": range(60), "label": ["a|b"] * 60, "prediction": [{"a": 0.2, "b": 0.9}] * 60}
    with pytest.raises(evenhop.InputError, match="'prediction' of The node table must be numbers"):
        evenhop.audit(nodes=nodes, edges=EDGES, task="labels")


@pytest.mark.parametrize("spacing", [1, 1_000_003])
def test_many_ids_are_found_in_parts(spacing, monkeypatch):
    monkeypatch.setattr("evenhop.sources.ids._LEAST_CHUNK", 7)
    random = np.random.default_rng(0)
    ids, wanted = spacing * random.permutation(40), spacing * random.integers(-3, 45, 205)
    row_of = {each: row for row, each in enumerate(ids)}
    assert IdIndex(ids).rows(wanted).tolist() == [row_of.get(each, -1) for each in wanted]
