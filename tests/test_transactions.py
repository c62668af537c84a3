"""Work that shares a connection, or starts at a bad moment, goes through."""

import threading

import pytest

from inductdb import store, workers
from inductdb.store.db import bulk
from inductdb.store.errors import InductDBError

from .helpers import arguments, count, norms, scores, settled, wait_for


@pytest.mark.parametrize("rollback", [False, True])
def test_scoring_is_part_of_the_transaction_around_it(starter, rollback):
    seen = []

    def work():
        with starter, starter.transaction(rollback=rollback):
            store.import_arguments(starter, arguments("robin -> owl", "cow -> dog"), "s")
            workers.score(starter, "s", ["overlap", "scm"])
            seen.append(sum(map(len, store.sql_pieces(starter, "SELECT * FROM scores"))))
            seen.append(starter.value("SHOW idle_in_transaction_session_timeout"))

    (thread := threading.Thread(target=work, daemon=True)).start()
    wait_for(lambda: not thread.is_alive())
    assert (seen, count(starter, "scores")) == ([4, "0"], 0 if rollback else 4)


def test_an_upgrade_inside_a_transaction_is_refused_and_does_not_wait_for_itself(db):
    with pytest.raises(InductDBError, match="inside"), db.transaction():
        store.upgrade(db)


def test_an_import_goes_through_between_the_pieces_of_a_query(starter, monkeypatch):
    monkeypatch.setattr(bulk, "CHUNK_ROWS", 5)
    pieces = store.sql_pieces(starter, "SELECT premises, conclusion FROM stimuli")
    for n, piece in enumerate(pieces):
        store.import_arguments(starter, piece, f"piece {n}")
    assert list(store.stored(starter, "sets")["arguments"]) == [5, 5, 4, 14]


def test_a_worker_that_starts_while_the_database_is_down_waits_for_it(server, spawn, tmp_path):
    lab = store.connect(home=tmp_path / "lab")
    try:
        store.import_norms(lab, norms(a=[1, 0]), "w")
        store.import_arguments(lab, arguments("a -> a"), "s")
        workers.score(lab, "s", "overlap", queue=True)
        url = lab.url
        lab.close()
        lab.server.stop()
        worker = spawn("worker", "--device", "cpu", INDUCTDB_URL=url)
        wait_for(lambda: "Waiting for it" in worker.log.read_text() or worker.poll() is not None)
        assert worker.poll() is None
        assert (settled(lab), scores(lab, "s")) == (["done"], [1])
    finally:
        lab.server.stop()


def test_a_worker_does_not_wait_for_a_login_that_is_refused(db, cli, monkeypatch):
    monkeypatch.setenv("INDUCTDB_URL", db.url.replace("//inductdb@", "//unknown@"))
    assert "does not exist" in cli("worker", ok=False).stderr
