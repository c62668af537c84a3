"""A worker process. CUDA does not survive a fork, so it is one process with one device."""

import signal
import threading
import warnings
from contextlib import suppress
from functools import cached_property

from celery.exceptions import SecurityWarning, WorkerShutdown
from celery.signals import worker_ready

from inductdb.store.db.database import DATABASE_DOWN, Database
from inductdb.store.db.queues import GENERAL_QUEUE, QUEUES
from inductdb.store.entities import servers
from inductdb.store.errors import InductDBError
from inductdb.store.jobs.workers import calls_for_worker, report_alive, sign_off
from inductdb.store.progress import log
from inductdb.store.settings import settings
from inductdb.workers.backends.machine import Machine, has_torch
from inductdb.workers.execution.broker import TASK, make_app, ring
from inductdb.workers.execution.runner import Runner
from inductdb.workers.modelling.plugins import installed
from inductdb.workers.modelling.specs import offer

SWEEP_SECONDS = 1.0


class Worker:
    """Works on queued jobs, on one `device`: cpu, cuda or cuda:N. By default, a GPU if it can."""

    def __init__(self, db: Database, device: str | None = None) -> None:
        self.db, self.runner = db, Runner(db, Machine(device))
        wanted = device or settings().device
        on_cpu = wanted == "cpu" or (wanted == "auto" and not has_torch())
        # Asking for the hardware checks it, so a GPU that cannot compute never claims a batch.
        self.hardware = None if on_cpu else self.runner.machine.hardware
        self.device = str(self.hardware.device) if self.hardware else "cpu"
        self.app = make_app(db)

        @self.app.task(name=TASK)  # type: ignore[untyped-decorator]
        def run_batch(batch_id: int) -> None:
            self.work()

        self.busy, self.stopping = False, threading.Event()

    def serve(self) -> int:
        """Work until Ctrl-C or SIGTERM. Returns the exit status."""
        with suppress(*DATABASE_DOWN):
            self._report_alive()
        sweeper = threading.Thread(target=self._sweep, daemon=True)
        sweeper.start()
        warnings.simplefilter("ignore", SecurityWarning)  # It is about pickle, which is refused.
        worker_ready.connect(self._ready)
        try:
            worker = self.app.Worker(
                hostname=self.runner.name,
                queues=[GENERAL_QUEUE] if self.device == "cpu" else list(QUEUES),
                pool="solo",
                quiet=True,
                without_gossip=True,
                without_mingle=True,
                without_heartbeat=True,
            )
            worker.start()
        finally:
            self.stopping.set()
            sweeper.join(5)
            with suppress(*DATABASE_DOWN):
                sign_off(self.db, self.runner.name)
        return int(worker.exitcode or 0)

    def _ready(self, **details: object) -> None:
        # Celery would finish the batch first, which a job scheduler does not wait for.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, _stop)
        log.info("Worker %s is ready on %s.", self.runner.name, self.hardware or self.device)

    def work(self) -> None:
        """Answer the doorbell. Postgres decides whose turn it is, not the order of messages."""
        self.busy = True
        try:
            self.runner.run_ready()
        except DATABASE_DOWN:
            log.warning("The database does not answer. Waiting for it.")
        except InductDBError as error:  # The machine broke, or the database was upgraded.
            log.error("%s", error)
            raise WorkerShutdown(1) from None
        finally:
            self.busy = False

    @cached_property
    def offers(self) -> list[str]:
        endpoints = settings().endpoints
        return [
            *map(offer, installed()),
            *(["torch"] if has_torch() else []),
            *(servers.offer(name, servers.introduce(self.db, name)) for name in endpoints),
        ]

    def _report_alive(self) -> None:
        seconds = max(self.runner.lease_seconds, 10)
        report_alive(self.db, self.runner.name, self.device, self.offers, seconds)

    def _sweep(self) -> None:
        """While idle, ring again for any batch whose message was lost or whose worker died."""
        while not self.stopping.wait(SWEEP_SECONDS):
            with suppress(*DATABASE_DOWN, InductDBError):
                self._report_alive()
                if self.busy:
                    continue
                if calls := calls_for_worker(self.db, self.runner.name, self.device != "cpu"):
                    ring(self.app, calls)


def _stop(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one ends the process at once.
    raise WorkerShutdown(0)  # Celery would take any other exit for a failed task.
