"""Claiming, keeping, finishing and giving up a batch. All times are the database's."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime

from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges
from inductdb.store.db.schema import OPEN
from inductdb.store.jobs.routing import SUITS

MOST_FAILURES = 5
LONGEST_LEASE = 86_000  # Seconds. `guards.sql` allows a day.
READY = f"""
b.state = 'pending' AND NOT EXISTS (
    SELECT FROM store.batches WHERE id = ANY (b.needs) AND {OPEN}
)
"""
# A worker pauses before it tries its own failure again. A fault may pass, or another worker start.
FOR_WORKER = f"""
(%(worker)s <> ALL (b.failed_on) OR b.started_at < now() - b.failures * interval '2 s')
AND EXISTS (SELECT FROM store.workers w WHERE w.name = %(worker)s AND {SUITS})
"""
UNTRIED = """EXISTS (
    SELECT FROM store.workers w WHERE w.alive_until > now() AND b.requires <@ w.offers
        AND w.name <> ALL (b.failed_on || b.worker)
)"""
IN_JOB = "b.id IN (SELECT batch_id FROM store.job_batches WHERE job_id = %(job)s)"
HELD = "(id, attempt, state) = (%(id)s, %(attempt)s, 'running') AND lease_until > clock_timestamp()"
EXPIRY = "clock_timestamp() + make_interval(secs => %(seconds)s)"


class LeaseLost(Exception):
    """The batch was cancelled, or has gone to another worker."""


@dataclass(frozen=True)
class Batch:
    id: int
    attempt: int
    work: str
    spec: str
    size: int
    model_id: int
    targets: Ranges
    matrix_id: int
    items: list[str]
    requires: list[str]
    owner: str
    created_at: datetime


def reap(db: Database) -> None:
    """Free the batches of workers that fell silent. One that keeps killing its workers fails."""
    db.execute(
        """
        UPDATE store.batches SET failures = failures + 1, failed_on = failed_on || worker,
            state = CASE WHEN failures + 1 < %s THEN 'pending' ELSE 'failed' END,
            error = 'the worker ' || worker || ' fell silent: it crashed, or lost the database'
        WHERE id = ANY (ARRAY(
            SELECT id FROM store.batches WHERE state = 'running' AND lease_until < clock_timestamp()
            FOR UPDATE SKIP LOCKED
        ))
        """,
        [MOST_FAILURES],
    )


def claim(db: Database, worker: str, seconds: float, job: int | None = None) -> Lease | None:
    """The batch whose turn it is: of one job, or else of those queued that suit this worker."""
    with _bounded_transaction(db, seconds):
        reap(db)
        row = db.row(
            f"""
            UPDATE store.batches SET state = 'running', attempt = attempt + 1, worker = %(worker)s,
                login = session_user, started_at = now(), lease_until = {EXPIRY}
            WHERE state = 'pending' AND id = (
                SELECT id FROM store.batches b WHERE {READY} AND {IN_JOB if job else FOR_WORKER}
                ORDER BY failures, turn, id LIMIT 1 FOR UPDATE SKIP LOCKED
            )
            RETURNING {", ".join(field.name for field in fields(Batch))}
            """,
            {"worker": worker, "job": job, "seconds": seconds},
        )
    return Lease(db, Batch(*row), seconds) if row else None


def hand_back(db: Database, worker: str) -> None:
    """Free whatever a worker holds, as no failure of the batch's."""
    db.execute(
        "UPDATE store.batches SET state = 'pending' WHERE lease_until > clock_timestamp()"
        " AND (state, worker, login) = ('running', %s, session_user)",
        [worker],
    )


@contextmanager
def _bounded_transaction(db: Database, seconds: float) -> Iterator[None]:
    """A process that freezes inside a transaction must not keep a batch's row locked.

    A transaction of the user's own is theirs to keep open.
    """
    own = not db.in_transaction
    with db.transaction():
        if own:
            db.execute(
                "SELECT set_config(name, wait, true) FROM (VALUES"
                " ('idle_in_transaction_session_timeout', %s), ('transaction_timeout', '10min')"
                ") timeouts (name, wait) WHERE current_setting(name, true) IS NOT NULL",
                [f"{max(seconds, 5):.0f}s"],
            )
        yield


@dataclass(frozen=True)
class Lease:
    """The right to store one attempt's results. It ends for good once it has run out."""

    db: Database
    batch: Batch
    seconds: float

    def _update(self, changes: str, **values: object) -> bool:
        held = {"id": self.batch.id, "attempt": self.batch.attempt, "seconds": self.seconds}
        query = f"UPDATE store.batches b SET {changes} WHERE {HELD}"
        return self.db.execute(query, held | values).rowcount == 1

    def renew(self) -> bool:
        return self._update(f"lease_until = {EXPIRY}")

    def fail(self, error: str, for_good: bool, tries: int = MOST_FAILURES) -> None:
        """The fault may be this machine's, so the batch lasts until every other has had a try."""
        self._update(
            f"""
            failures = failures + 1, error = %(error)s, failed_on = failed_on || worker,
            state = CASE WHEN NOT %(for_good)s AND (failures + 1 < %(most)s OR {UNTRIED})
                THEN 'pending' ELSE 'failed' END
            """,
            error=error.replace("\0", ""),
            for_good=for_good,
            most=tries,
        )

    @contextmanager
    def finishing(self, precision: str | None) -> Iterator[None]:
        """The one transaction that stores the results and marks the batch done."""
        with _bounded_transaction(self.db, self.seconds):
            if not self.renew():  # This also locks the row.
                raise LeaseLost
            yield
            self.db.execute(
                "UPDATE store.batches SET state = 'done', finished_at = clock_timestamp(),"
                " precision = %s, error = NULL WHERE id = %s",
                [precision, self.batch.id],
            )
