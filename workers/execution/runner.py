"""Running batches. A command in a terminal and a Celery worker both do it here."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import lru_cache

from inductdb.store.db.database import DATABASE_DOWN, Database
from inductdb.store.entities.models import stored_fingerprint
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.storing import write_vectors
from inductdb.store.errors import EndpointError, InductDBError
from inductdb.store.jobs.leases import (
    LONGEST_LEASE,
    MOST_FAILURES,
    Batch,
    Lease,
    LeaseLost,
    claim,
    hand_back,
)
from inductdb.store.jobs.predictions import write_predictions
from inductdb.store.jobs.status import list_jobs
from inductdb.store.progress import log, progress
from inductdb.store.settings import settings
from inductdb.workers.backends.machine import Machine
from inductdb.workers.backends.vectors import METHODS
from inductdb.workers.execution.scoring import predict
from inductdb.workers.modelling.model import Model
from inductdb.workers.modelling.notebook import OwnCodeError
from inductdb.workers.modelling.specs import build
from inductdb.workers.training.completion import CompletionRecipe
from inductdb.workers.training.isc_ci import IscCiRecipe
from inductdb.workers.training.verifier import VerifierRecipe

RECIPES = {recipe.kind: recipe for recipe in (CompletionRecipe, VerifierRecipe, IscCiRecipe)}
Store = Callable[[], object]


class Runner:
    def __init__(self, db: Database, machine: Machine | None = None) -> None:
        self.db, self.machine = db, machine or Machine()
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.lease_seconds = settings().lease_seconds
        # Batches that were planned together share a model, and so whatever it has loaded.
        self._model = lru_cache(maxsize=4)(self._build)
        self._last_error: Exception | None = None
        self._stopped: dict[tuple[int, datetime], str] = {}

    def run_job(self, job: int) -> None:
        """Work through a job, and wait for the batches of it that others hold."""
        status, shown = list_jobs(self.db, job).iloc[0], 0
        with progress(f"Job {job}", status["total"]) as advance:

            def look() -> None:
                nonlocal status, shown
                status = list_jobs(self.db, job).iloc[0]
                advance(status["done"] - shown)
                shown = status["done"]

            while status["state"] in ("waiting", "running"):
                if not self.run_ready(job, look):
                    time.sleep(0.1)
                look()
        if status["state"] == "failed":
            if isinstance(self._last_error, OwnCodeError):
                raise self._last_error
            raise InductDBError(
                f"{status['error']}\n{status['failed_batches']} of the batches of job {job} "
                f"failed. The others are stored, and `inductdb jobs retry {job}` tries again."
            ) from self._last_error
        if status["state"] != "done":
            raise InductDBError(f"Job {job} was {status['state']}.")

    def run_ready(
        self, job: int | None = None, after_each: Callable[[], None] = lambda: None
    ) -> bool:
        """Run batches, of one job or else of the queue, until none is ready. False if none was.

        One batch is stored while the next is computed, which keeps Postgres and the device busy.
        Inside the caller's transaction no other thread can see the job, so this one does it all.
        """
        seconds = LONGEST_LEASE if self.db.in_transaction else self.lease_seconds
        last_try = job is not None  # In the user's own process a failure would only happen again.
        storing: list[Future[None]] = []
        ran = False
        with self._handing_back(), ThreadPoolExecutor(1) as writer:
            while (lease := claim(self.db, self.name, seconds, job)) or storing:
                if not lease:  # The batch that is being stored may be what the next waits for.
                    storing.pop().result()
                    continue
                computed = False
                with self._attempt(lease, last_try), self._renewing(lease):
                    if lease.batch.attempt > 1:  # It may crash this process, and must do so alone.
                        wait(storing)
                    store, precision = self._compute(lease.batch)
                    computed = True
                    if self.db.in_transaction:
                        with lease.finishing(precision):
                            store()
                    else:
                        wait(storing)
                        storing = [writer.submit(self._store, lease, store, precision, last_try)]
                if not (computed or last_try) and "torch" in lease.batch.requires:
                    self.machine.prove()
                ran = True
                after_each()
        return ran

    def _store(self, lease: Lease, store: Store, precision: str | None, last_try: bool) -> None:
        with self.db, self._attempt(lease, last_try), lease.finishing(precision):
            store()

    @contextmanager
    def _attempt(self, lease: Lease, last_try: bool) -> Iterator[None]:
        """Records on the batch whatever goes wrong with it."""
        try:
            yield
        except LeaseLost:
            log.warning("Batch %d was cancelled or ran out of time here.", lease.batch.id)
        except DATABASE_DOWN as error:
            with suppress(*DATABASE_DOWN):
                lease.fail(str(error), for_good=False)
        except Exception as error:
            self._last_error = error if last_try else None
            expected = isinstance(error, InductDBError)
            tries = MOST_FAILURES
            if isinstance(error, EndpointError):  # Only a worker with another key could do better.
                tries = 1
                self._stopped[lease.batch.model_id, lease.batch.created_at] = str(error)
            if not last_try:
                log.warning("Batch %d failed: %s", lease.batch.id, error, exc_info=not expected)
            lease.fail(str(error) if expected else repr(error), last_try, tries)

    @contextmanager
    def _handing_back(self) -> Iterator[None]:
        """By name, because Ctrl-C or SIGTERM can come before a claim has returned its lease."""
        try:
            yield
        except KeyboardInterrupt, SystemExit:
            if not self.db.in_transaction:  # Its rollback frees the batch.
                self.db.close()  # The signal may have cut a statement short.
                with suppress(*DATABASE_DOWN):
                    hand_back(self.db, self.name)
            raise

    @contextmanager
    def _renewing(self, lease: Lease) -> Iterator[None]:
        finished, abandoned = threading.Event(), threading.Event()
        self.machine.batch_id, self.machine.abandoned = lease.batch.id, abandoned

        def renew() -> None:
            with self.db:
                while not finished.wait(lease.seconds / 4) and not abandoned.is_set():
                    with suppress(*DATABASE_DOWN):
                        if not lease.renew():
                            abandoned.set()

        if not self.db.in_transaction:
            threading.Thread(target=renew, daemon=True).start()
        try:
            yield
        finally:
            finished.set()

    def _compute(self, batch: Batch) -> tuple[Store, str | None]:
        """Work outside any transaction. Returns what stores the result, and the precision used."""
        if batch.work == "training":
            kind, options = json.loads(batch.spec)
            return RECIPES[kind](**options).train(self.db, self.machine, batch.owner), None
        if batch.work == "vectors":
            space = open_space(self.db, batch.spec)
            method = METHODS[space.kind]
            vectors = method.compute(space, batch.items, self.machine)
            return (
                lambda: write_vectors(self.db, batch.matrix_id, batch.items, vectors, batch.id),
                self.machine.hardware.precision if method.needs.gpu else None,
            )
        if problem := self._stopped.get((batch.model_id, batch.created_at)):
            raise EndpointError(problem)  # Unasked. A retry plans new batches.
        model = self._model(batch.spec, batch.model_id, batch.created_at)
        targets, scores = predict(self.db, model, batch.work, batch.targets)
        results = targets, scores.values, scores.reasons, scores.passing
        return lambda: write_predictions(self.db, batch, *results), model.computed_in()

    def _build(self, spec: str, model_id: int, planned_at: object) -> Model:
        built = build(self.db, spec, self.machine)
        if built.record.fingerprint != stored_fingerprint(self.db, model_id):
            raise InductDBError(
                f"On {self.name}, {spec} is not the model that was asked for. "
                "Install the same version of InductDB, and of any plug-in, on every machine, "
                "and score again if its weights or code have changed since."
            )
        return built.model
