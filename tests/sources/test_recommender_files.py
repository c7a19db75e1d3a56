"""Lists, judgements and training edges as recommenders write them all give one audit."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
SHUFFLED = {user: (100 + RANDOM.permutation(14)).tolist() for user in range(1, 21)}
TRAIN = {user: items[: 2 + user % 4] for user, items in SHUFFLED.items()}
HELD = {user: items[6 : 7 + user % 3] for user, items in SHUFFLED.items()}
LISTS = {user: RANDOM.permutation(items[6:12])[: user % 5].tolist() or [items[13]] for user, items in SHUFFLED.items()}
HITS = [[item in HELD[user] for item in LISTS[user][:3]] for user in HELD]
GAINS = 1 / np.log2([2, 3, 4])
RECALL = np.mean([sum(hits) / len(HELD[user]) for user, hits in zip(HELD, HITS, strict=True)])
NDCG = np.mean(
    [GAINS[: len(hits)] @ hits / GAINS[: len(HELD[user])].sum() for user, hits in zip(HELD, HITS, strict=True)]
)
pytestmark = pytest.mark.parametrize("engine", ["memory", "duckdb"])


def rows(lists):
    listed = [(user, item, place, 1 / place) for user, items in lists.items() for place, item in enumerate(items, 1)]
    return pd.DataFrame(listed, columns=["id", "item", "rank", "score"])


def pairs(lists):
    return rows(lists)[["id", "item"]].set_axis(["source", "target"], axis=1)


def in_cells(cell, name="item"):
    return pd.DataFrame({"id": list(LISTS), name: [cell(items) for items in LISTS.values()]})


def padded(filler):
    table = rows({user: [*items, *[filler] * (4 - len(items))] for user, items in LISTS.items()})
    return table.astype({"item": "string" if isinstance(filler, str) else "Int64"})


def adjacency(lists, divider=" "):
    return "".join(divider.join(map(str, [user, *items])) + "\n" for user, items in lists.items())


def judged(name, true=1, false=0):
    others = pairs({user: items[9:12] for user, items in SHUFFLED.items()})
    return pd.concat([others.assign(**{name: false}), pairs(HELD).assign(**{name: true})])


def audit(cli, engine, suffix="csv", **given):
    given = {
        "nodes": pd.DataFrame({"id": list(TRAIN)}),
        "edges": pairs(TRAIN),
        "truth": pairs(HELD),
        "predictions": rows(LISTS),
    } | given
    flags = []
    for name, table in given.items():
        flags += [f"--{name}", path := f"{name}.{'txt' if isinstance(table, str) else suffix}"]
        Path(path).write_text(table) if isinstance(table, str) else getattr(table, f"to_{suffix}")(path, index=False)
    return cli(f"audit --task ranking --bipartite --k 3 --json --engine {engine}", *flags)


def assert_right(ran):
    found = ran.json
    assert [found["overall"][name]["value"] for name in ("recall_at_k", "ndcg_at_k")] == pytest.approx([RECALL, NDCG])
    assert (found["graph"]["edges"], found["audited"]) == (len(pairs(TRAIN)), 20)


FORMS = {
    **{f"padded with {filler}": padded(filler) for filler in (-1, 0, None, "<pad>")},
    "padded, by score": padded(-1)
    .drop(columns="rank")
    .assign(score=lambda table: table.score.where(table.item > 0, 9)),
    "masked": pd.concat([rows(HELD).assign(score=-np.inf), rows(LISTS)])
    .drop(columns="rank")
    .drop_duplicates(["id", "item"], keep="last"),
    "a list of items": in_cells(list, "recommendations"),
    "a padded list": in_cells(lambda items: [*items, -1, -1]),
    "records": in_cells(lambda items: [{"rating": -1.0 * place, "movie": item} for place, item in enumerate(items)]),
    "two lists": in_cells(list).assign(score=in_cells(lambda items: [-1.0 * each for each in range(len(items))]).item),
}


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("form", FORMS)
def test_lists(cli, form, suffix, engine):
    assert_right(audit(cli, engine, suffix, predictions=FORMS[form]))


def test_trecs_files(cli, engine):
    run = rows(LISTS).assign(round="Q0", rank=0, tag="run")[["id", "round", "item", "rank", "score", "tag"]]
    judgements = judged("relevance").assign(round=0)[["source", "round", "target", "relevance"]]
    run, judgements = (each.to_csv(sep=" ", header=False, index=False) for each in (run, judgements))
    assert_right(audit(cli, engine, predictions=run, truth=judgements))


@pytest.mark.parametrize("divider", [" ", "\t", ","])
def test_adjacency_lists(cli, divider, engine):
    assert_right(audit(cli, engine, edges=adjacency(TRAIN, divider), truth=adjacency(HELD, divider)))


@pytest.mark.parametrize("column", [("relevance",), ("label", True, False), ("rel", 1, -1), ("fold", "test", "train")])
def test_rows_that_are_no_held_out_edges(cli, column, engine):
    assert_right(audit(cli, engine, truth=judged(*column)))


def test_any_other_column_that_varies_is_named(cli, engine):
    ran = audit(cli, engine, truth=judged("stars", 5, 1).assign(year=2024))
    assert "'stars'" in ran.err and "'year'" not in ran.err and "`relevance`" in ran.err
    assert "grades" in audit(cli, engine, truth=judged("relevance", 2, 1)).err


def test_a_list_of_fillers_is_all_misses(cli, engine):
    ran = audit(cli, engine, predictions=rows({user: HELD[user] if user <= 5 else [-1, -1] for user in HELD}))
    assert ran.json["overall"]["recall_at_k"]["value"] == 0.25


def test_distances_are_not_taken_for_scores(cli, engine):
    nearest_first = in_cells(lambda items: [(item, 0.1 * place) for place, item in enumerate(items)])
    audit(cli, engine, predictions=nearest_first).refused("distance")
