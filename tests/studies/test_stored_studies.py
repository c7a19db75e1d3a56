"""The studies that releases stored open whole, and say what they said."""

import shutil

import duckdb
import pytest
from damage import GONE, STORED, at, changed, paths, read, refusal, shown, write

import evenhop
from evenhop.studies.store import RunStore

FIRST, LAST = STORED / "study", STORED / "0.1.0" / "study"


@pytest.mark.parametrize(("folder", "name"), [(FIRST, "stored"), (LAST, "study")])
def test_every_key_row_and_run_is_there(folder, name):
    study, stored = evenhop.load_study(folder), read(folder / "study.json")
    document = study.to_dict()
    leaves = [path for path in paths(stored) if not isinstance(at(stored, path), dict | list)]
    assert [at(document, path) for path in leaves] == [at(stored, path) for path in leaves]
    table = duckdb.read_parquet(str(folder / "results.parquet"))
    assert [tuple(row[column] for column in table.columns) for row in study.rows] == table.fetchall()
    store = RunStore(folder, name, force=False)
    assert all(store.load(row["run"]).scores.shape == (210, 2) for row in study.rows) and "gcn" in str(study)


@pytest.mark.parametrize(("file", "runs"), [(STORED / "stored.toml", 8), (LAST / "study.toml", 12)])
def test_its_study_file_is_still_planned(file, runs):
    assert len(evenhop.list_runs(file).to_dict()["runs"]) == runs


def test_its_tables_are_those_that_it_wrote():
    def tables(markdown):
        return [line for line in markdown.splitlines() if line.startswith("|")]

    assert tables(shown(evenhop.load_study(LAST))[0]) == tables((LAST / "tables.md").read_text(encoding="utf-8")) != []


def test_a_study_of_the_first_release_has_todays_keys_and_is_saved_again(tmp_path):
    first, last = evenhop.load_study(FIRST), evenhop.load_study(LAST)
    assert set(first.rows[0]) == set(last.rows[0]) and set(first.to_dict()) == set(last.to_dict())
    first.save(tmp_path)
    again = evenhop.load_study(tmp_path)
    assert (again.to_dict(), again.rows) == (first.to_dict(), first.rows)


@pytest.mark.parametrize("path", [("unfinished_runs",), ("grids", 0, "measures"), ("grids", 1, "cells", 0, "chosen")])
def test_a_later_study_that_lacks_a_key_is_not_taken_for_one_of_the_first_release(path, tmp_path):
    shutil.copy(LAST / "results.parquet", tmp_path)
    write(tmp_path / "study.json", changed(read(LAST / "study.json"), path, GONE))
    assert f"`{path[-1]}`" in refusal(evenhop.load_study, tmp_path)
