"""Roles, backups, migrations and the embedded server."""

import os
import socket
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from uuid import uuid4

import pandas as pd
import psycopg
import pytest

from inductdb import store, workers
from inductdb.store.db.embedded import EmbeddedServer
from inductdb.store.entities import catalogue, files
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.jobs.leases import claim

from .frozen import freeze
from .helpers import arguments, count, everything, norms, scores, settled

REFUSED = (psycopg.errors.InsufficientPrivilege, InductDBError)
ANSWERS = pd.DataFrame({"participant": ["x", "y"], "id": 0, "value": [1, 2]})


@pytest.fixture
def owner(login):
    member = login("member")
    store.import_norms(member, norms(a=[1, 0], b=[1, 1]), "theirs")
    store.import_arguments(member, arguments("a -> b"), "theirs")
    store.import_responses(member, ANSWERS, "theirs")
    store.import_predictions(member, pd.DataFrame({"id": [0], "gpt": [3]}), "theirs")
    workers.score(member, "theirs", "overlap:space=theirs")
    workers.score(member, "theirs", "projection:space=theirs", queue=True)
    with member.transaction():
        catalogue.add(member, "prompt", "theirs", "", {})
    return member


TAMPERING = [
    "DELETE FROM store.set_responses",
    "UPDATE store.set_responses SET excluded = true",
    "UPDATE store.set_responses SET value = 0",
    "DELETE FROM store.set_rows",
    "DELETE FROM store.imported_scores",
    "DELETE FROM store.predictions",
    "UPDATE store.predictions SET score = 0",
    "TRUNCATE store.predictions",
    "INSERT INTO store.predictions VALUES (1, 1, 1, 0.5)",
    "INSERT INTO store.vectors VALUES (2, 'c', '{1,1}')",
    "INSERT INTO store.item_forms VALUES (4, 'alias', 'a', 'b')",
    "INSERT INTO store.set_responses VALUES (5, 0, 7, 0, 99, 0, false)",
    "INSERT INTO store.entries (kind, name, version, digest, details) VALUES ('set', "
    "'theirs', 2, '', '{}')",
    "INSERT INTO store.entries (kind, name, version, digest, details, owner) VALUES "
    "('set', 'x', 1, '', '{}', 'inductdb')",
    "INSERT INTO store.entries VALUES (-1, 'set', 'theirs', 0, '', '{}')",
    "CREATE TEMP TABLE pg_namespace AS SELECT 'store' nspname, session_user::regrole nspowner;"
    " DELETE FROM store.set_responses",
    "DELETE FROM store.entries WHERE kind = 'prompt'",
    "DELETE FROM store.vectors",
    "INSERT INTO store.arguments VALUES (1e18, 'induction', 'a', 'z', '')",
    "UPDATE store.arguments SET conclusion = 'x'",
    "UPDATE store.batches SET state = 'cancelled'",
    "UPDATE store.batches SET state = 'done' WHERE state = 'pending'",
    "UPDATE store.jobs SET cancelled = true",
    "INSERT INTO store.chosen_defaults VALUES ('space', 'theirs')",
    "DROP VIEW scores",
    "CREATE TABLE public.mine (n int)",
]


@pytest.mark.parametrize("role", ["reader", "member", "worker"])
def test_only_an_owner_or_admin_can_change_data(starter, login, owner, role):
    other, before = login(role), everything(starter)
    for statement in TAMPERING:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            other.execute(statement)
    for attempt in (
        lambda: store.import_arguments(other, arguments("a -> a"), "theirs"),
        lambda: store.import_responses(other, ANSWERS.assign(participant=["p", "q"]), "theirs"),
        lambda: store.remove(other, "set", "theirs"),
        lambda: store.remove_participant(other, "theirs", "x"),
        lambda: store.cancel(other, 2),
        lambda: store.withdraw(other, "space", "theirs"),
        lambda: store.add_user(other, "friend"),
        lambda: store.backup(other, "never"),
    ):
        with pytest.raises(REFUSED):
            attempt()
    assert everything(starter) == before


def test_a_training_gives_no_rights_over_its_owners_other_data(login, owner):
    workers.train_isc_ci(owner, "theirs", queue=True)
    member, worker = login("member"), login("worker")
    job = member.value("INSERT INTO store.jobs (description) VALUES ('') RETURNING id")
    member.execute("INSERT INTO store.job_batches VALUES (%s, 3)", [job])
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        claim(member, "member", 60, job)
    assert claim(worker, "worker", 60, job).batch.work == "training"
    with pytest.raises(psycopg.errors.InsufficientPrivilege), worker.transaction():
        catalogue.add(worker, "set", "theirs", "", {}, owner.value("SELECT session_user::text"))


def test_an_owner_can_remove_a_name_that_an_admin_added_to(starter, owner):
    store.import_norms(owner, norms(a=[7, 0]), "spare")
    store.import_norms(starter, norms(a=[8, 0]), "spare")
    assert store.remove(owner, "space", "spare") == 2
    assert count(starter, "store.vectors WHERE item = 'a'") == 1


def test_the_printed_address_has_no_password():
    db = store.Database("host=h user=me dbname=lab password = 'a b' sslpassword=c")
    assert db.public_url == "postgresql://me@/lab?host=h"


def test_only_the_owner_and_admins_see_a_pseudonym_key(login, owner):
    keys = [count(db, "store.pseudonym_keys") for db in (owner, login("admin"), login("member"))]
    assert keys == [1, 1, 0]
    for role, table in [("reader", "store.pseudonym_keys"), ("worker", "responses")]:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            count(login(role), table)


def test_each_role_can_do_its_own_work(starter, login, owner, spawn):
    worker = spawn("worker", "--device", "cpu", INDUCTDB_URL=login("worker").url)
    assert settled(owner) == ["done", "done"], worker.log.read_text()
    reader = login("reader")
    assert everything(reader) == everything(starter)
    assert len(store.evaluate(reader, "theirs")) == 3
    assert store.stored(reader, "sets").set_index("name")["owner"]["theirs"].startswith("member-")
    with pytest.raises(REFUSED):
        store.import_arguments(reader, arguments("a -> b"), "mine")

    assert workers.score(login("member"), "theirs", "hybrid:space=theirs")["computed"].item() == 1
    assert "1 responses carried" not in str(
        store.import_arguments(owner, arguments("a -> b", "b -> a"), "theirs")
    )
    assert store.remove_participant(owner, "theirs", "x") == 2
    assert store.remove(owner, "set", "theirs") == 2
    assert count(starter, "store.set_responses") == count(starter, "store.pseudonym_keys") == 0

    admin = login("admin")
    store.add_user(admin, f"second-{uuid4().hex[:8]}", "admin")
    assert store.withdraw(admin, "space", "theirs") == 3
    assert store.remove(admin, "space", "theirs") == 1


def test_a_withdrawn_batch_is_computed_afresh(starter):
    workers.score(starter, "starter", ["overlap", "scm"])
    before = scores(starter, "starter")
    store.withdraw(starter, "batch", "1")
    assert workers.score(starter, "starter", ["overlap", "scm"])["computed"].tolist() == [14, 0]
    assert scores(starter, "starter") == before


def test_a_restored_backup_has_the_same_rows_and_goes_on_working(
    starter, owner, login, new_store, tmp_path
):
    weights = files.put(starter, content := os.urandom(files.PART_BYTES + 10))
    store.backup(login("admin"), path := tmp_path / "lab.backup")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with new_store("template0") as restored:
        store.restore(restored, path)
        assert everything(restored) == everything(starter)
        assert files.get(restored, weights) == content
        assert not store.import_responses(restored, ANSWERS, "theirs").changed
        assert workers.score(restored, "starter", "overlap")["computed"].item() == 14
        with pytest.raises(InductDBError, match="never overwrites"):
            store.restore(restored, path)


def test_a_damaged_backup_restores_nothing(starter, new_store, tmp_path):
    store.backup(starter, whole := tmp_path / "whole")
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(tmp_path / "part", "w") as part:
        for name in set(source.namelist()) - {"job_batches"}:
            part.writestr(name, source.read(name))
    with new_store() as empty:
        with pytest.raises(InductDBError, match="not a whole"):
            store.restore(empty, tmp_path / "part")
        assert count(empty, "store.entries") == 0


@pytest.mark.parametrize("sockets", [True, False])
def test_the_embedded_server_runs_in_a_private_home_with_a_long_odd_path(tmp_path, sockets):
    home = tmp_path / "my 'data' é" / ("deep" * 30)
    tmp_path.chmod(0o700)
    server = EmbeddedServer(home, sockets)
    try:
        with ThreadPoolExecutor(3) as pool:
            (url,) = set(pool.map(lambda _: EmbeddedServer(home, sockets).start(), range(3)))
        with store.Database(url) as db:
            assert db.value("SHOW listen_addresses") == ("" if sockets else "127.0.0.1")
        modes = [
            stat.S_IMODE(p.stat().st_mode)
            for p in (tmp_path, server.folder, server.runtime / "socket")
        ]
        assert modes == [0o700] * 3
        if not sockets:  # Another program takes its port while it is stopped.
            server.stop()
            with socket.socket() as other:
                other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                other.bind(("127.0.0.1", urlsplit(url).port))
                other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 0)
                assert store.Database(server.start()).value("SELECT 1") == 1
    finally:
        assert server.stop()
    assert not server.runtime.exists()


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun%zzter2"])
def test_an_unreachable_database_gets_a_message_without_the_password(
    cli, monkeypatch, tmp_path, password
):
    monkeypatch.setenv("INDUCTDB_URL", f"postgresql://me:{password}@/lab?host={tmp_path}")
    message = cli("list", "sets", ok=False).stderr
    assert "INDUCTDB_URL" in message
    assert "ter2" not in message and "hun" not in message


@pytest.mark.parametrize("founder", ["SUPERUSER", "CREATEROLE"])
def test_an_added_admin_can_upgrade_restore_and_change_any_user(tmp_path, founder):
    server = store.Database(home=tmp_path)  # Roles belong to a whole server.

    def login(name):
        return store.Database(server.url.replace("//inductdb@/postgres", f"//{name}@/lab"))

    try:
        server.execute(f"CREATE ROLE founder LOGIN {founder}; CREATE ROLE stranger LOGIN")
        server.execute("CREATE DATABASE lab OWNER founder")
        store.upgrade(login("founder"))
        for name, role in [("first", "admin"), ("second", "admin"), ("student", "reader")]:
            store.add_user(login("founder"), name, role)
        admin = login("second")
        store.restore(admin, freeze.FOLDER / "0001.backup")
        store.upgrade(admin)
        with pytest.raises(InductDBError, match="Only an admin"):
            store.upgrade(login("student"))
        store.add_user(admin, "student", "member", update=True)
        store.add_user(admin, "first", "reader", update=True)
        store.add_user(admin, "first", update=True)  # A new password alone.
        with pytest.raises(InductDBError, match="no user 'frist'"):
            store.add_user(admin, "frist", update=True)
        store.add_user(admin, "leaver")
        store.import_arguments(login("leaver"), arguments("a -> c"), "left")
        for heir in (None, "first", "nobody"):
            with pytest.raises(InputError, match="--heir"):
                store.remove_user(admin, "leaver", heir=heir)
        assert store.remove_user(admin, "leaver", heir="student") == 1
        users = store.stored(admin, "users").set_index("login")
        assert "leaver" not in users.index and "stranger" not in users.index
        assert list(users.loc["student"]) == ["member", 1]
        assert store.remove(login("student"), "set", "left") == 1
        assert store.import_arguments(login("student"), arguments("a -> b"), "s").changed
        for attempt in (
            lambda: store.import_arguments(login("first"), arguments("a -> b"), "t"),
            lambda: login("student").execute("SELECT store.set_login('x', 'inductdb_admin', 'x')"),
            *(
                lambda name=name: store.add_user(admin, name, "member", update=True)
                for name in ("founder", "inductdb", "stranger")
            ),
        ):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                attempt()
    finally:
        server.server.stop()


def test_the_launcher_does_not_wait_for_a_server_that_inherits_its_output(tmp_path, monkeypatch):
    """As on Windows. This stand-in for a server lives until the test closes its pipe."""
    os.mkfifo(tmp_path / "pipe")
    (program := tmp_path / "pg_ctl").write_text("#!/bin/sh\ncat pipe &\necho started\n")
    program.chmod(0o755)
    server = EmbeddedServer(tmp_path)
    server.as_root = False
    monkeypatch.setattr(server, "_binaries", lambda: tmp_path)
    with ThreadPoolExecutor(1) as pool:
        launch = pool.submit(server._run, "pg_ctl", tmp_path)
        with (tmp_path / "pipe").open("w"):
            assert launch.result(60) == (0, "started\n")


def test_an_owner_without_a_login_is_named_and_can_be_succeeded(starter, login, cli):
    heir = (member := login("member")).value("SELECT session_user")
    starter.execute("UPDATE store.entries SET owner = 'gone'")  # As after a restore.
    answers = pd.DataFrame({"participant": ["p"], "id": "0", "value": 1})
    with pytest.raises(InductDBError, match="Its owner is gone"):
        store.import_responses(member, answers, "starter")
    assert ": 3." in cli("remove", "user", "gone", "--heir", heir, "--yes").stdout
    assert store.import_responses(member, answers, "starter").changed
