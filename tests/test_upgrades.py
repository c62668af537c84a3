"""Migrations, on stores that each released format has left behind."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from inductdb import store, workers
from inductdb.store.admin import backups
from inductdb.store.db import database, migrate
from inductdb.store.db.database import REVISION
from inductdb.store.db.migrate import FOLDER, engine
from inductdb.store.db.schema import metadata
from inductdb.store.errors import InductDBError

from .frozen import freeze
from .helpers import arguments, count, everything, local_server, scores, settled, wait_for

RELEASED = sorted(path.stem for path in freeze.FOLDER.glob("*.json"))


@pytest.mark.parametrize("revision", RELEASED)
def test_a_frozen_backup_has_something_in_every_table(revision):
    with zipfile.ZipFile(freeze.FOLDER / f"{revision}.backup") as archive:
        empty_copy = 21  # The header and trailer of a binary COPY.
        assert min(member.file_size for member in archive.infolist()) > empty_copy


@pytest.mark.parametrize("template", ["template0", "postgres"], ids=["new", "empty store"])
@pytest.mark.parametrize("revision", RELEASED)
def test_each_released_format_opens_whole(new_store, revision, template, monkeypatch):
    monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", "http://never-asked.invalid")
    frozen = json.loads((freeze.FOLDER / f"{revision}.json").read_text())
    with new_store(template) as db:
        store.restore(db, freeze.FOLDER / f"{revision}.backup")
        retired = "UPDATE store.models SET retired = false WHERE retired RETURNING kind, compares"
        assert db.rows(retired) == [("context", True)]  # The accumulators, as the changelog says.
        assert freeze.view_digests(db, frozen["columns"]) == frozen["digests"]
        assert len(store.evaluate(db, "three")) == 2
        assert {"imported:theirs", "overlap:space=starter", "scm:space=starter,alpha=0.3"} <= set(
            store.evaluate(db, "study")["model"]
        )
        for name, specs in freeze.SCORED.items():
            assert workers.score(db, name, specs)["computed"].sum() == 0
        assert not store.import_responses(db, freeze.ANSWERS, "study").changed
        assert not store.import_arguments(
            db, store.table(db, "arguments", "starter"), "starter"
        ).changed
        assert freeze.view_digests(db, frozen["columns"]) == frozen["digests"]


@pytest.mark.parametrize("revision", RELEASED)
def test_an_open_job_and_a_verifier_go_on_working_after_an_upgrade(db, spawn, revision):
    store.restore(db, freeze.FOLDER / f"{revision}.backup")
    spawn("worker", "--device", "cpu")
    assert set(settled(db)) == {"done"}
    assert workers.judge(db, "robin -> zeppelin", "overlap:space=tiny")["score"].item() > 0


def test_scores_that_the_first_format_got_wrong_move_to_the_history(db, monkeypatch):
    store.restore(db, freeze.FOLDER / "0001-wrong.backup")
    query = "SELECT DISTINCT model FROM store.named_models WHERE NOT current"
    assert set(db.column(query)) == {
        "context:space=signed",
        "context:space=starter,choice=accumulators",
        "fitted:fit=orphan",
        "fitted:fit=racing",
        "llm:space=starter,endpoint=lab,model=chatty",
        "llm:space=starter,endpoint=lab,model=other,taxonomy=rooms",
        "llm:space=starter,model=distilbert/distilgpt2",
    }
    assert count(db, "score_history WHERE model ~ 'chatty' AND stimulus_set = 'starter'") == 14
    assert count(db, "replies WHERE NOT readable") == 2 + 14  # Of the violin, and those in bf16.
    assert count(db, "scores WHERE model ~ 'mixed' AND note IS NOT NULL") == 0
    assert db.column("SELECT human FROM options WHERE stimulus_set = 'votes'") == [None] * 4

    with pytest.raises(InductDBError, match="has been removed"):
        workers.score(db, "starter", "orphan")
    with pytest.raises(InductDBError, match=r"The (fit|network) \w+, of inductdb, reads"):
        store.remove(db, "space", "starter")
    assert workers.score(db, "three", "racing")["computed"].item() == 12
    with local_server(freeze.Endpoint) as address:
        monkeypatch.setenv("INDUCTDB_ENDPOINTS__LAB__URL", address)
        assert workers.score(db, "starter", "llm:endpoint=lab,model=chatty")["unscored"].item() == 2
    assert count(db, "replies WHERE reply ~ 'Well'") == 4  # Only those two were asked again.


def test_an_exclusion_that_the_first_format_lost_comes_back(db):
    with migrate.migrating(db, "test") as migration:
        backups._start_afresh(migration, "0001")
        migration.connection.execute(
            """
            INSERT INTO store.entries (kind, name, version, digest, details)
            SELECT 'set', 's', version, '', '{}' FROM generate_series(1, 3) version;
            INSERT INTO store.set_rows (entry_id, position, id, argument_id)
            SELECT e, n, n, n FROM generate_series(1, 3) e, generate_series(1, 6) n
            WHERE e <> 2 OR n <= 4;
            -- Participant 1 was excluded in version 2, and participant 2 on one row of version 1.
            INSERT INTO store.set_responses
            SELECT entry_id, position, who, 0, 0, 0,
                CASE who WHEN 1 THEN entry_id > 1 AND position <= 4 ELSE position = 1 END
            FROM store.set_rows, generate_series(1, 2) who
            """
        )
    query = "SELECT count(*) FILTER (WHERE NOT excluded) FROM store.set_responses"
    assert db.column(f"{query} GROUP BY participant ORDER BY participant") == [0, 13]


def test_a_model_that_took_a_negative_premise_for_a_name_is_retired(db):
    with migrate.migrating(db, "test") as migration:
        backups._start_afresh(migration, "0001")
        migration.connection.execute(
            """
            INSERT INTO store.arguments VALUES (1, 'induction', E'owl\\tnot cow', 'hen', ''),
                (2, 'induction', 'knot', 'hen', '');
            INSERT INTO store.models (fingerprint, kind, reads_property, fitted_on, compares)
            SELECT n, 'overlap', false, '{}', false FROM generate_series(1, 2) n;
            INSERT INTO store.labels (label, model_id, spec, sources, pinned)
            SELECT id, id, 'overlap', '{}', '{}' FROM store.models;
            INSERT INTO store.predictions (model_id, argument_id, batch_id, score, reason)
            VALUES (1, 1, 0, 0.5, NULL), (2, 1, 0, NULL, 'no such item'), (2, 2, 0, 0.5, NULL)
            """
        )
    assert db.column("SELECT retired FROM store.models ORDER BY id") == [True, False]
    assert db.column("SELECT model_id FROM store.predictions WHERE passing") == [2]


def test_a_stored_code_for_no_answer_is_kept_but_no_longer_counts(db):
    with migrate.migrating(db, "test") as migration:
        backups._start_afresh(migration, "0001")
        migration.connection.execute(
            """
            INSERT INTO store.entries (kind, name, version, digest, details)
            VALUES ('set', 's', 1, '', '{}');
            INSERT INTO store.set_rows (entry_id, position, id, argument_id) VALUES (1, 0, 'a', 1);
            INSERT INTO store.set_responses
            VALUES (1, 0, 1, 0, 7, 0, false), (1, 0, 2, 0, -99, 0, false);
            """
        )
    query = "SELECT value, excluded FROM store.set_responses ORDER BY participant"
    assert list(map(tuple, db.rows(query))) == [(7, False), (-99, True)]


@pytest.fixture
def next_migration(tmp_path, monkeypatch):
    """Makes this client one format newer, by a migration that runs the given SQL."""

    def write(sql):
        folder = shutil.copytree(FOLDER, tmp_path / "alembic")
        (folder / "versions/9000_throw_away.py").write_text(
            f"from alembic import op\nrevision, down_revision = '9000', {REVISION!r}\n"
            f"def upgrade():\n    op.execute({sql!r})\n"
        )
        monkeypatch.setattr(migrate, "FOLDER", folder)
        for module in (migrate, database):
            monkeypatch.setattr(module, "REVISION", "9000")

    return write


CHANGED_COLUMNS = (
    "ALTER TABLE store.predictions ALTER score TYPE float8 USING 2 * score;"
    " ALTER TABLE store.labels ALTER spec TYPE varchar(5000);"
    " ALTER TABLE store.pseudonym_keys ALTER set_name TYPE varchar(200)"
)


def test_analysts_views_and_grants_survive_a_change_to_a_column(starter, next_migration):
    workers.score(starter, "starter", "overlap")
    starter.execute(f"CREATE ROLE {(name := f'analyst_{uuid4().hex[:8]}')} LOGIN")
    outsider = store.Database(starter.url.replace("//inductdb@", f"//{name}@"))
    before = scores(starter, "starter")
    starter.execute(
        "CREATE VIEW best AS SELECT max(score) FROM scores;"
        " CREATE MATERIALIZED VIEW kept AS SELECT * FROM scores;"
        f" GRANT SELECT ON best, scores TO {name}"
    )
    next_migration(CHANGED_COLUMNS)
    store.upgrade(starter)
    assert outsider.value("TABLE best") == 2 * max(before)
    assert count(outsider, "scores") == count(starter, "kept") == 14


@pytest.mark.parametrize("source", ["predictions", "named_models"])
def test_a_view_in_the_way_is_named_and_nothing_changes(starter, next_migration, source):
    workers.score(starter, "starter", "overlap")
    starter.execute(f"CREATE VIEW nosy AS SELECT * FROM store.{source}")
    before = everything(starter)
    next_migration(CHANGED_COLUMNS)
    with pytest.raises(InductDBError, match=r"(?s)changed nothing.*nosy"):
        store.upgrade(starter)
    assert (starter.revision(), everything(starter)) == (REVISION, before)


def test_an_upgrade_killed_midway_leaves_the_store_usable_and_can_be_run_again(starter, spawn, cli):
    workers.score(starter, "starter", "overlap")
    before = everything(starter)
    with starter.open_connection() as blocker:
        blocker.execute("LOCK pgmq.meta")  # The upgrade gets here once the views are hollow.
        process = spawn("db", "upgrade")
        wait_for(
            lambda: (
                blocker.execute(
                    "SELECT FROM pg_locks WHERE relation = 'pgmq.meta'::regclass AND NOT granted"
                ).rowcount
            )
        )
        process.kill()
        process.wait()
    assert everything(starter) == before
    cli("db", "upgrade")
    assert everything(starter) == before


def test_a_failed_upgrade_gets_a_message(new_store, cli, monkeypatch):
    with new_store("template0") as db:
        db.execute("CREATE SCHEMA store; CREATE TABLE store.entries ()")
        monkeypatch.setenv("INDUCTDB_URL", db.url)
        assert "changed nothing" in cli("db", "upgrade", ok=False).stderr
        assert db.revision() is None


def test_the_migrated_schema_is_the_declared_one(db):
    options = {
        "include_schemas": True,
        "version_table_schema": "store",
        "compare_server_default": True,
    }
    options["include_name"] = lambda name, kind, parents: kind != "schema" or name == "store"
    with engine(db).connect() as connection:
        assert (
            compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        )
    assert ScriptDirectory(str(FOLDER)).get_current_head() == REVISION
    assert store.stored(db, "views")["description"].notna().all()


def test_two_migrations_at_once_are_safe(new_store):
    with new_store("template0") as empty:
        with pytest.raises(InductDBError, match="db upgrade"):
            store.connect(empty.url)
        command = [Path(sys.executable).with_name("inductdb"), "db", "upgrade"]
        with ThreadPoolExecutor(3) as pool:
            runs = pool.map(
                lambda _: subprocess.run(command, env=os.environ | {"INDUCTDB_URL": empty.url}),
                range(3),
            )
            assert [run.returncode for run in runs] == [0, 0, 0]
        assert empty.revision() == REVISION


@pytest.mark.parametrize(
    ("revision", "advice"), [("0000", "Upgrade the database"), ("9999", "Upgrade your client")]
)
def test_a_client_of_another_format_says_which_to_upgrade(db, revision, advice):
    db.execute("UPDATE store.alembic_version SET version_num = %s", [revision])
    with pytest.raises(InductDBError, match=advice):
        store.import_arguments(db, arguments("a -> b"), "s")
    assert count(db, "store.entries") == 0
