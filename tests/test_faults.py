"""`kill -9` at random moments. With `FAULT_KILLS=100` it is the long version."""

import os
import random
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, suppress

import pytest

from inductdb import store, workers
from inductdb.workers.execution.broker import make_app, ring

from .helpers import arguments, count, free_port, scores, wait_for
from .pooling import pgbouncer

KILLS = int(os.environ.get("FAULT_KILLS", 4))


class Redis:
    def __init__(self, folder):
        program = shutil.which("valkey-server") or shutil.which("redis-server")
        if not program and not os.environ.get("CI"):
            pytest.skip("neither valkey-server nor redis-server is installed")
        self.port = free_port()
        self.command = [program, "--bind", "127.0.0.1", "--port", str(self.port), "--dir", folder]
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL)

    def kill(self):
        self.process.kill()
        self.process.wait()


def kill_database(db):
    pids = db.column("SELECT pid FROM pg_stat_activity")
    postmaster = int((db.server.data / "postmaster.pid").read_text().split()[0])
    for pid in (postmaster, *pids):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    db.close()


@pytest.mark.parametrize("route", ["postgres", "redis", "pgbouncer"])
def test_every_prediction_is_stored_once_whatever_is_killed(
    db, plugin, spawn, monkeypatch, tmp_path, route
):
    table = arguments(*(f"item {n} -> b" for n in range(40 * KILLS)))
    store.import_arguments(db, table, "s")
    workers.score(db, "s", "slow:seconds=0,size=1000")
    undisturbed = scores(db, "s")

    redis = Redis(tmp_path) if route == "redis" else None
    if redis:
        monkeypatch.setenv("INDUCTDB_BROKER_URL", f"redis://127.0.0.1:{redis.port}")
    lab = store.connect(home=tmp_path / "lab")
    pooler = ExitStack()
    try:
        url = pooler.enter_context(pgbouncer(lab.url)) if route == "pgbouncer" else lab.url
        # To the workers it is a lab's server, which they cannot start themselves.
        environment = {"INDUCTDB_URL": url, "INDUCTDB_LEASE_SECONDS": "2"}
        store.import_arguments(lab, table, "s")
        workers.score(lab, "s", "slow:seconds=0.2", queue=True)
        processes = [spawn("worker", "--device", "cpu", **environment) for _ in range(2)]
        wait_for(lambda: count(lab, "store.predictions"))
        chance = random.Random(0)
        for kill in range(KILLS):
            time.sleep(chance.uniform(0.2, 2))
            assert count(lab, "store.predictions") < len(table), "the job ended before the kills"
            if kill % 3 == 0:
                processes[n := chance.randrange(2)].kill()
                processes[n] = spawn("worker", "--device", "cpu", **environment)
            elif kill % 3 == 1 and redis:
                redis.kill()
                redis.start()
            else:
                kill_database(lab)
            ring(make_app(lab), [(chance.randrange(1, 20 * KILLS), False)] * 2)
        wait_for(lambda: store.list_jobs(lab)["state"].item() == "done", 60 + 5 * KILLS)
        assert scores(lab, "s") == undisturbed
        assert count(lab, "store.predictions") == len(table)

        # The same workers, unaided, still take a new job.
        workers.score(lab, "s", "slow:seconds=0,size=1000", queue=True)
        wait_for(lambda: set(store.list_jobs(lab)["state"]) == {"done"})
        assert [process.poll() for process in processes] == [None, None]
    finally:
        pooler.close()
        lab.server.stop()
        if redis:
            redis.kill()
