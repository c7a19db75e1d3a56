"""One table gives one audit, whichever container it comes in."""

import json
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from engine_cases import assert_agree
from scipy import sparse

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore:The model is no better")
NODES, NAMES = 60, np.array(["art", "news", "sport"])


def file(suffix, write):
    def saved(table, path):
        write(table, path.with_suffix(suffix))
        return path.with_suffix(suffix)

    return saved


def as_json(table):
    def plain(cell):
        return json.dumps([json.loads(str(each)) for each in cell]) if isinstance(cell, np.ndarray) else cell

    return table.apply(lambda column: column.map(plain) if column.dtype == object else column)


def printed(table):
    """A workbook has no single precision, and holds what the number prints as."""
    return table.astype({name: str for name, kind in table.dtypes.items() if kind == np.float32})


CONTAINERS = {
    "parquet": file(".parquet", lambda table, path: table.to_parquet(path, index=False)),
    "csv": file(".csv", lambda table, path: table.to_csv(path, index=False)),
    "tsv with json": file(".tsv.gz", lambda table, path: as_json(table).to_csv(path, sep="\t", index=False)),
    "xlsx": file(".xlsx", lambda table, path: printed(table).to_excel(path, index=False)),
    "pandas": lambda table, _: table,
    "pandas from csv": lambda table, path: pd.read_csv(CONTAINERS["csv"](table, path)),
    "arrow": lambda table, _: pa.Table.from_pandas(table),
    "polars": lambda table, _: pl.from_pandas(table).lazy(),
    "duckdb": lambda table, path: duckdb.connect().read_parquet(str(CONTAINERS["parquet"](table, path))),
    "mapping": lambda table, _: {name: column.to_numpy() for name, column in table.items()},
}


def tables(kind, random):
    ids = random.permutation(NODES) * 1_000_003 if random.random() < 0.5 else np.array([f"u{i}" for i in range(NODES)])
    members, scores = random.random((NODES, 3)) < 0.5, (random.integers(11, size=(NODES, 3)) / 10).astype(np.float32)
    codes = random.integers(3, size=NODES)
    shares = (np.eye(3)[random.integers(3, size=NODES)] * 0.7 + 0.1).astype(np.float32)
    label, predictions, options = {
        "one score": (codes % 2, {"score": scores[:, 0]}, {"threshold": 0.7}),
        "vectors": (list(np.eye(3, dtype=int)[codes]), {"score": list(shares)}, {}),
        "pairs": (
            NAMES[codes],
            {
                "score": [
                    [{"label": str(NAMES[c]), "p": float(str(row[c]))} for c in random.permutation(3)] for row in shares
                ]
            },
            {},
        ),
        "rows of 0 and 1": (list(members * 1), {"prediction": list(scores)}, {"task": "labels", "threshold": 0.7}),
        "sets": (
            [NAMES[row].tolist() for row in members],
            {"prediction": [NAMES[row].tolist() for row in scores > 0.4]},
            {"task": "labels"},
        ),
        "numbers": (scores[:, 0], {"prediction": scores[:, 1]}, {"task": "number"}),
    }[kind]
    given = {
        "nodes": pd.DataFrame({"id": ids, "label": label, "share": scores[:, 2].clip(0.6, 0.7)}),
        "edges": pd.DataFrame(random.choice(ids, (150, 2)), columns=["source", "target"]),
        "predictions": pd.DataFrame({"id": ids} | predictions).sample(frac=1, random_state=0).reset_index(drop=True),
    }
    return given, options | {"sensitive": "share"}


def figures(audit):
    document = audit.to_dict()
    return {key: document[key] for key in ("overall", "axes", "status")}


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["one score", "vectors", "pairs", "rows of 0 and 1", "sets", "numbers"]))
)
def test_every_container_gives_one_audit(seed, kind, tmp_path):
    given, options = tables(kind, np.random.default_rng(seed))
    warnings.filterwarnings("ignore", "DuckDB cannot do this")
    expected = figures(evenhop.audit(**given, **options))
    for name, hold in CONTAINERS.items():
        held = {role: hold(table, tmp_path / role) for role, table in given.items()}
        for engine in ("memory", "duckdb") if name in ("parquet", "csv") else ("memory",):
            assert_agree(figures(evenhop.audit(**held, **options, engine=engine)), expected, f"{name} in {engine}")


@pytest.mark.parametrize(
    "hold",
    [sparse.csr_matrix, sparse.coo_array, list, torch.tensor, lambda rows: [" ".join(map(str, row)) for row in rows]],
)
def test_so_does_every_form_of_a_matrix_of_labels(hold):
    true, given = np.random.default_rng(0).integers(2, size=(2, NODES, 3))
    f1 = np.mean(
        [2 * (a @ b) / (a.sum() + b.sum()) if a.any() or b.any() else 1 for a, b in zip(true, given, strict=True)]
    )
    by_output = [np.c_[1 - column, column] for column in given.T]
    for predictions in (hold(given), by_output):
        audit = evenhop.audit(np.c_[:59, 1:60], predictions, labels=hold(true), task="labels")
        assert audit.to_dict()["overall"]["f1"]["value"] == pytest.approx(f1)


@pytest.mark.parametrize(
    ("sets", "labels"),
    [
        (["art", "art news", "news sport", "news"], ("art", "news", "sport")),
        (["1 2", "3 4", "1 2", "5"], ("1", "2", "3", "4", "5")),
        (["deep learning", "machine learning", "art", "art"], ("art", "deep learning", "machine learning")),
    ],
)
def test_spaces_divide_a_set_only_where_the_words_stand_alone(sets, labels):
    assert evenhop.load(np.c_[:3, 1:4], labels=sets, task="labels").target.names == labels
