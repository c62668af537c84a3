"""No command replaces a file that the user did not name, and no export loses a value."""

import json
import shutil

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store, workers
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.formats.folders import filling

from .frozen import freeze
from .helpers import arguments, norms


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_backup_without_the_stores_address_replaces_nothing(starter, cli, tmp_path, monkeypatch):
    cli("db", "backup", "lab.backup")
    cli("db", "backup", "lab.backup")
    good = (tmp_path / "lab.backup").read_bytes()
    monkeypatch.delenv("INDUCTDB_URL")
    monkeypatch.setenv("INDUCTDB_HOME", str(home := tmp_path / "cron"))
    try:
        assert "INDUCTDB_URL" in cli("db", "backup", "lab.backup", ok=False).stderr
        assert not home.exists()
    finally:
        cli("db", "stop")
    assert (tmp_path / "lab.backup").read_bytes() == good


def test_a_backup_is_replaced_only_by_its_own_store(starter, new_store, tmp_path):
    store.backup(starter, path := tmp_path / "lab.backup")
    workers.score(starter, "starter", "overlap")
    with new_store() as stranger, new_store() as trial:
        store.restore(trial, path)
        for other in (stranger, trial):
            with pytest.raises(InductDBError, match="another store"):
                store.backup(other, path)
    store.backup(starter, path)
    good = path.read_bytes()
    with pytest.raises(InductDBError, match="is a backup"):
        store.report(starter, "starter", path)
    assert path.read_bytes() == good


def test_a_backup_of_the_first_format_is_known_by_its_content(starter, new_store, tmp_path):
    path = shutil.copy(freeze.FOLDER / "0001.backup", tmp_path)
    with pytest.raises(InductDBError, match="another store"):
        store.backup(starter, path)
    with new_store() as same:
        store.restore(same, path)
        with pytest.raises(InductDBError, match="another store"):
            store.backup(same, path)
        same.execute("DELETE FROM store.restores")  # It is now as the store that wrote the file.
        store.backup(same, path)


def test_the_demo_replaces_its_own_files_and_no_others(server, tmp_path):
    (tmp_path / "norms.csv").write_text("mine")
    with pytest.raises(InputError, match=r"norms\.csv"):
        workers.demo(tmp_path)
    assert contents(tmp_path) == {"norms.csv": b"mine"}
    with filling(out := tmp_path / "demo", "demo") as draft:
        (draft / "norms.csv").write_text("an earlier demo's")
    workers.demo(out)
    assert (out / "norms.csv").read_text().startswith("item,")


def test_a_second_report_leaves_no_file_of_the_first_and_all_of_the_users(starter, tmp_path):
    store.generate(starter, "similarity", "s", n=20)
    workers.score(starter, ["starter", "s"], "overlap")
    store.report(starter, ["starter", "s"], tmp_path / "r.html", tables="csv")
    folder = tmp_path / "r-files"
    (folder / "notes.txt").write_text("mine")
    for name in ("r", "fresh"):
        store.report(starter, "s", tmp_path / f"{name}.html", tables="csv")
    assert contents(folder) == contents(tmp_path / "fresh-files") | {"notes.txt": b"mine"}

    (edited := next(folder.glob("*.csv"))).write_text("edited")
    with pytest.raises(InputError, match=edited.name):
        store.report(starter, "s", tmp_path / "r.html", tables="csv")
    store.report(starter, "s", tmp_path / "r.html")
    assert contents(folder) == {"notes.txt": b"mine", edited.name: b"edited"}


def test_a_cell_too_long_for_a_worksheet_is_refused(db, tmp_path):
    store.import_arguments(db, arguments("a -> b", essay="x" * 40_000, after="kept"), "s")
    with pytest.raises(InputError, match=r"Row 2 .* 32,767"):
        store.export(db, "arguments", "s", tmp_path / "s.xlsx")
    assert not list(tmp_path.iterdir())


@given(st.lists(st.floats(-1e15, 1e15), min_size=1, max_size=5))
def test_a_covariate_keeps_every_digit(db, values):
    values = [1.234567e-13, *values]
    store.import_arguments(db, arguments(*["a -> b"] * len(values), size=values), "s")
    assert store.table(db, "arguments", "s")["size"].astype(float).tolist() == values


def test_json_output_keeps_every_digit(db, cli):
    printed = cli("sql", "SELECT 1.234567e-13::float8 AS p", "--format", "json").stdout
    assert json.loads(printed) == [{"p": 1.234567e-13}]


def test_long_covariate_names_stay_whole(db):
    names = ["é" * 40 + ending for ending in (" first", " second")]
    table = arguments(*(f"a -> b{n}" for n in range(6)), rating=range(6), **dict.fromkeys(names, 1))
    store.import_arguments(db, table, "s")
    store.import_predictions(db, pd.DataFrame({"id": range(6), "m": range(6)}), "s")
    for what in ("arguments", "predictions"):
        assert list(store.table(db, what, "s"))[-2:] == names
    assert store.evaluate(db, "s", by=names[1])[names[1]].item() == 1


def test_a_header_that_is_stored_has_the_limit_of_a_feature(db):
    long = {"x" * 1001: 1}
    store.import_arguments(db, arguments("a -> b"), "s")
    for attempt in (
        lambda: store.import_norms(db, norms(a=[1]).assign(**long), "w"),
        lambda: store.import_arguments(db, arguments("a -> b", **long), "s"),
        lambda: store.import_predictions(db, arguments("a -> b", **long), "s"),
    ):
        with pytest.raises(InputError, match="over 1,000 characters"):
            attempt()


def test_a_scale_that_was_given_holds_for_the_next_version(db):
    store.import_norms(db, norms(a=[1, 3]), "w", scale=4, threshold=3)
    store.import_norms(db, norms(a=[1, 2]), "w")
    assert store.stored(db, "spaces")[["scale", "threshold"]].values.tolist() == [[4, 3]]
    store.import_norms(db, norms(a=[1, 2]), "w", scale=2)
    assert store.stored(db, "spaces")[["scale", "threshold"]].values.tolist() == [[2, 1]]
