"""Behind PgBouncer. The fault test runs through it too."""

import pytest

from inductdb import store, workers
from inductdb.store.datasets.starter import import_starter

from .helpers import arguments, count, everything, scores, settled
from .participants import Participant, address_of, links
from .pooling import pgbouncer


@pytest.fixture
def pooled(db, monkeypatch):
    with pgbouncer(db.url) as url, store.Database(url) as through:
        monkeypatch.setenv("INDUCTDB_URL", url)
        yield through


def test_the_main_job_gives_the_same(pooled, new_store, spawn, tmp_path):
    spawn("worker", "--device", "cpu")
    with new_store() as direct:
        for db in (pooled, direct):
            import_starter(db)
            workers.score(db, "starter", ["overlap", "scm"], queue=db is pooled)
            assert settled(db) == ["done"]
        assert scores(pooled, "starter") == scores(direct, "starter")
    store.backup(pooled, tmp_path / "backup")
    with new_store() as empty, pgbouncer(empty.url) as url, store.Database(url) as restored:
        store.restore(restored, tmp_path / "backup")
        assert everything(restored) == everything(pooled)


def test_scores_that_are_outdated_here_are_hidden_from_this_client_alone(starter, login, file):
    workers.score(starter, "starter", "overlap")
    inputs = f"file {file('new weights')}", "the digest of the old ones"
    starter.execute("UPDATE store.labels SET inputs = jsonb_object(%s::text[])", [list(inputs)])
    with pgbouncer(login("reader").url) as url, store.connect(url) as ours:
        assert store.sql(ours, "SELECT * FROM scores").empty
        assert count(ours, "scores") == 0
        with store.Database(url) as another:
            assert count(another, "scores") == 14


def test_a_study_collects_answers(db, login, spawn):
    store.import_arguments(db, arguments(*(f"cow -> thing {n}" for n in range(8))), "set")
    store.create_study(db, {"name": "s", "sets": "set", "checks": 0})
    with pgbouncer(login("collector").url) as url:
        address = address_of(spawn("study", "serve", "--port", 0, INDUCTDB_URL=url))
        Participant(links(db, address).iloc[0], "someone").finish()
    assert count(db, "responses") == 8
