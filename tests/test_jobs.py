"""Jobs on real worker processes."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inductdb import store, workers
from inductdb.store.db.ranges import as_ranges, split
from inductdb.store.errors import InductDBError
from inductdb.store.jobs.leases import claim, hand_back
from inductdb.workers.execution import runner
from inductdb.workers.execution.runner import Runner

from .helpers import arguments, count, scores, settled, wait_for


def numbered(db, name, n, *extra):
    store.import_arguments(db, arguments(*(f"{name} {i} -> b" for i in range(n)), *extra), name)


def running(db):
    return wait_for(lambda: db.value("SELECT id FROM store.batches WHERE state = 'running'"))


@given(st.sets(st.integers(1, 200)), st.integers(1, 30))
def test_batches_cover_each_id_once(ids, size):
    pieces = [
        [i for run in p for i in range(run.lower, run.upper)]
        for p in split(as_ranges(list(ids)), size)
    ]
    assert [i for piece in pieces for i in piece] == sorted(ids)
    assert all(len(piece) == size for piece in pieces[:-1])


def test_two_workers_store_what_scoring_here_does(starter, plugin, spawn, tmp_path):
    specs = ["overlap", "scm", "nearest", "slow:seconds=0.4"]
    workers.score(starter, "starter", specs)
    here = scores(starter, "starter")
    for label in set(scores(starter, "starter", "model")):
        store.withdraw(starter, "model", label)
    processes = [spawn("worker", "--device", "cpu") for _ in range(2)]
    wait_for(lambda: all("ready" in process.log.read_text() for process in processes))
    workers.score(starter, "starter", specs, queue=True)
    assert settled(starter) == ["withdrawn", "done"]
    assert scores(starter, "starter") == here
    assert len(set(starter.column("SELECT worker FROM store.batches WHERE state = 'done'"))) == 2
    assert (
        "nearest:space=starter" in store.report(starter, "starter", tmp_path / "r.html").read_text()
    )


def test_a_job_waits_for_a_worker_and_starts_without_its_messages(starter, spawn, cli):
    workers.score(starter, "starter", "overlap", queue=True)
    assert "no worker can take" in store.list_jobs(starter)["note"].item()
    assert starter.execute("DELETE FROM pgmq.q_inductdb").rowcount == 1
    spawn("worker", "--device", "cpu")
    assert '"done",14,14' in cli("jobs", "--watch", "--format", "csv").stdout


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("queue", [True, False])
def test_a_signal_hands_the_batch_back(db, plugin, spawn, number, queue):
    numbered(db, "s", 2)
    workers.score(db, "s", "slow:seconds=600", queue=True)
    command = ["worker", "--device", "cpu"] if queue else ["score", "s", "-m", "slow:seconds=600"]
    process = spawn(*command)
    running(db)
    process.send_signal(number)
    process.wait(20)
    assert db.rows("SELECT state, failures FROM store.batches") == [("pending", 0)]
    assert store.list_workers(db).empty
    assert "Traceback" not in process.log.read_text()


def test_a_signal_just_after_a_claim_hands_back_that_batch_and_no_other(db, plugin, monkeypatch):
    def interrupted(*arguments):
        claim(*arguments)
        raise KeyboardInterrupt

    numbered(db, "s", 4)
    workers.score(db, "s", "slow", queue=True)
    claim(db, "another", 600, job=1)
    monkeypatch.setattr(runner, "claim", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Runner(db).run_job(1)
    assert db.rows("SELECT worker = 'another', state, failures FROM store.batches ORDER BY 1") == [
        (False, "pending", 0),
        (True, "running", 0),
    ]


def test_jobs_shows_each_workers_device_and_rate(db, plugin, spawn):
    numbered(db, "s", 2)
    spawn("worker", "--device", "cpu")
    wait_for(lambda: len(store.list_workers(db)))
    assert store.list_workers(db)["per_second"].isna().all()
    workers.score(db, "s", "slow:seconds=0", queue=True)
    assert settled(db) == ["done"]
    db.execute("UPDATE store.batches SET size = 30, started_at = finished_at - interval '4 s'")
    (worker,) = store.list_workers(db).itertuples()
    assert (worker.device.split()[0], worker.per_second) == ("cpu", 7.5)


def test_a_worker_paused_past_its_lease_writes_nothing(db, plugin, spawn):
    numbered(db, "s", 2)
    workers.score(db, "s", "slow:seconds=2", queue=True)
    process = spawn("worker", "--device", "cpu", INDUCTDB_LEASE_SECONDS="1")
    running(db)
    process.send_signal(signal.SIGSTOP)
    wait_for(lambda: claim(db, "another", 600, job=1))
    process.send_signal(signal.SIGCONT)
    wait_for(lambda: "ran out of time" in process.log.read_text())
    assert count(db, "store.predictions") == 0
    hand_back(db, "another")
    assert settled(db) == ["done"]
    assert count(db, "store.predictions") == 2


def test_a_batch_that_always_crashes_its_worker_fails_alone(db, plugin, spawn):
    numbered(db, "s", 4, "crash -> b")
    workers.score(db, "s", "slow:seconds=0", queue=True)
    process = None

    def supervise():
        nonlocal process
        if process is None or process.poll() is not None:
            process = spawn("worker", "--device", "cpu", INDUCTDB_LEASE_SECONDS="1")
        return store.list_jobs(db)["state"].item() == "failed"

    wait_for(supervise, 180)
    assert len(scores(db, "s")) == 4
    assert "it crashed" in store.list_jobs(db)["error"].item()


def test_a_batch_that_is_tried_again_starts_once_the_last_is_stored(db, plugin):
    numbered(db, "s", 6)
    job = workers.score(db, "s", "slow:seconds=0", queue=True)["job"].item()
    db.execute("UPDATE store.batches SET attempt = 1")
    stored = []

    class Watched(Runner):
        def _compute(self, batch):
            stored.append(count(db, "store.predictions"))
            return super()._compute(batch)

    Watched(db).run_job(job)
    assert stored == [0, 2, 4]


def test_a_failed_batch_keeps_its_error_and_can_be_retried(db, plugin, monkeypatch):
    numbered(db, "s", 4, "error -> b")
    with pytest.raises(InductDBError, match=r"(?s)the formula is wrong.*jobs retry 1"):
        workers.score(db, "s", "slow:seconds=0")
    assert len(scores(db, "s")) == 4
    monkeypatch.setenv("CURED", "1")
    assert workers.retry(db, 1) == 1
    assert (settled(db), len(scores(db, "s"))) == (["done"], 5)


def test_cancelling_spares_batches_that_another_job_shares(db, plugin):
    numbered(db, "s", 4)
    store.import_arguments(db, arguments("s 0 -> b"), "part")
    workers.score(db, "s", "slow", queue=True)
    workers.score(db, "part", "slow", queue=True)
    assert (count(db, "store.batches"), store.cancel(db, 1)) == (2, 1)
    assert list(store.list_jobs(db)["state"]) == ["cancelled", "waiting"]
    assert workers.retry(db, 1) == 2


def test_a_small_job_is_not_stuck_behind_a_huge_one(db, plugin, spawn):
    numbered(db, "huge", 400)
    numbered(db, "small", 2)
    workers.score(db, "huge", "slow", queue=True)
    spawn("worker", "--device", "cpu")
    running(db)
    workers.score(db, "small", "slow", queue=True)
    before = len(scores(db, "huge"))
    wait_for(lambda: scores(db, "small"))
    assert len(scores(db, "huge")) < before + 50


def test_gpu_work_goes_to_a_cpu_only_while_no_gpu_is_alive(db, plugin):
    numbered(db, "s", 4)
    workers.score(db, "s", "slow:gpu=true", queue=True)
    for name, device, offer in [
        ("cpu", "cpu", "slow"),
        ("gpu", "cuda", "slow"),
        ("bare", "cuda", "scm"),
    ]:
        db.execute(
            "INSERT INTO store.workers VALUES (%s, %s, %s, 'infinity')",
            [name, device, [f"the model {offer}"]],
        )
    assert [bool(claim(db, name, 60)) for name in ("cpu", "bare", "gpu")] == [False, False, True]
    claim(db, "gpu", 60).fail("CUDA error", for_good=False)
    assert not claim(db, "gpu", 60)
    claim(db, "cpu", 60)
    hand_back(db, "cpu")
    db.execute("UPDATE store.batches SET failed_on = '{}'")
    db.execute("DELETE FROM store.workers WHERE name = 'gpu'")
    assert claim(db, "cpu", 60)


def test_a_worker_that_fails_every_batch_leaves_them_to_a_good_one(db, plugin, spawn, login):
    numbered(db, "s", 8)
    command, url = ("worker", "--device", "cpu"), login("worker").url
    good = spawn(*command, INDUCTDB_URL=url)
    spawn(*command, INDUCTDB_URL=url, DISK_FULL="1")
    wait_for(lambda: len(store.list_workers(db)) == 2)
    good.send_signal(signal.SIGSTOP)  # As if it were busy.
    workers.score(db, "s", "slow:seconds=0", queue=True)
    wait_for(lambda: count(db, "store.batches WHERE failures > 0") == 4)
    good.send_signal(signal.SIGCONT)
    assert (settled(db), len(scores(db, "s"))) == (["done"], 8)
    assert db.column("SELECT failures FROM store.batches") == [1] * 4


def test_a_worker_that_can_no_longer_compute_gives_its_batch_back_and_stops(
    db, plugin, spawn, tmp_path
):
    (tmp_path / "torch.py").write_text("raise OSError('libcudart.so cannot be opened')")
    numbered(db, "s", 4)
    job = workers.score(db, "s", "slow:seconds=0,torch=true", queue=True)["job"].item()
    path = f"{tmp_path}:{os.environ['PYTHONPATH']}"
    broken = spawn("worker", "--device", "cpu", forked=False, TORCH_BROKEN="1", PYTHONPATH=path)
    assert broken.wait(120) == 1
    assert "cannot compute, and stops. libcudart.so" in broken.log.read_text()
    assert store.list_workers(db).empty
    Runner(db).run_job(job)
    assert len(scores(db, "s")) == 4


def test_eight_clients_with_overlapping_sets_store_everything_once(starter):
    items = starter.column("SELECT DISTINCT item FROM item_features ORDER BY 1")
    lines = [f"{a} -> {b}" for a in items for b in items]

    def client(n):
        with starter:
            mine = lines[300 * n : 300 * n + 1500][:: -1 if n % 2 else 1]
            store.import_arguments(starter, arguments(*mine), f"set{n}")
            workers.score(starter, f"set{n}", ["overlap", "scm"][:: -1 if n % 2 else 1])

    before = count(starter, "store.arguments WHERE premises LIKE '%\t%' OR conclusion = 'bird'")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(client, range(8)))
    assert count(starter, "store.arguments") == before + 3600
    assert (
        starter.value("SELECT sum(size) FROM store.batches")
        == count(starter, "store.predictions")
        == 7200
    )


def test_a_lone_worker_pauses_between_its_five_tries(db, plugin):
    numbered(db, "s", 2)
    workers.score(db, "s", "slow", queue=True)
    db.execute("INSERT INTO store.workers VALUES ('w', 'cpu', '{the model slow}', 'infinity')")
    for _ in range(5):
        assert store.list_jobs(db)["state"].item() == "waiting"
        lease = claim(db, "w", 60)
        with db.transaction():  # The clock stands still.
            db.execute("UPDATE store.batches SET started_at = now()")
            lease.fail("the disk is full", for_good=False)
            assert not claim(db, "w", 60)
        db.execute("UPDATE store.batches SET started_at = now() - interval '9 s'")
    assert store.list_jobs(db)["state"].item() == "failed"
