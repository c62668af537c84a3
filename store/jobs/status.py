"""How jobs and workers are doing, and stopping a job."""

import pandas as pd

from inductdb.store.db.bulk import frame
from inductdb.store.db.database import Database
from inductdb.store.errors import NotFoundError
from inductdb.store.jobs.routing import SUITS

# Vectors are slow and scores quick, so the time left is summed over each kind of work.
JOBS = f"""
WITH parts AS (
    SELECT job_id, work, sum(size) AS total, sum(size) FILTER (WHERE state = 'done') AS done,
        sum(size) FILTER (WHERE state IN ('pending', 'running')) AS open,
        count(*) FILTER (WHERE state = 'running' AND lease_until > now()) AS running,
        count(*) FILTER (WHERE state = 'failed') AS failed,
        count(*) FILTER (WHERE state IN ('cancelled', 'withdrawn')) AS dropped,
        bool_or(queued) AS queued,
        extract(epoch FROM max(finished_at) - min(started_at)) AS seconds,
        string_agg(DISTINCT worker, ', ') FILTER (WHERE state IN ('running', 'done')) AS workers,
        (array_agg(error ORDER BY state <> 'failed') FILTER (WHERE error IS NOT NULL))[1] AS error,
        max(array_to_string(requires, ' and ')) FILTER (WHERE state = 'pending' AND NOT EXISTS (
            SELECT FROM store.workers w WHERE w.alive_until > now() AND {SUITS}
        )) AS unserved
    FROM store.job_batches JOIN store.batches b ON b.id = batch_id
    WHERE job_id = ANY (%(jobs)s) GROUP BY job_id, work
)
SELECT j.id AS job, j.description, j.owner,
    CASE WHEN j.cancelled THEN 'cancelled' WHEN sum(running) > 0 THEN 'running'
        WHEN sum(open) > 0 THEN 'waiting' WHEN sum(failed) > 0 THEN 'failed'
        WHEN sum(dropped) > 0 THEN 'withdrawn' ELSE 'done' END AS state,
    coalesce(sum(done), 0)::bigint AS done, coalesce(sum(total), 0)::bigint AS total,
    round(sum(done) / nullif(sum(seconds), 0), 1) AS per_second,
    round(sum(open * seconds / done)) AS seconds_left,
    coalesce(sum(failed), 0)::bigint AS failed_batches, max(workers) AS workers,
    max(error) AS error,
    CASE WHEN j.cancelled OR sum(running) > 0 OR max(unserved) IS NULL THEN NULL
        WHEN NOT bool_or(queued) THEN 'interrupted: run the command again, or `jobs retry`'
        ELSE 'no worker can take this job: start `inductdb worker` on a machine with '
            || max(unserved) END AS note
FROM store.jobs j LEFT JOIN parts ON job_id = j.id
WHERE j.id = ANY (%(jobs)s) GROUP BY j.id ORDER BY j.id
"""


def list_jobs(db: Database, job: int | None = None, last: int = 20) -> pd.DataFrame:
    """One job, or the unfinished ones and the `last` few."""
    if job is not None:
        check_job(db, job)
    recent = (
        "(SELECT id FROM store.jobs ORDER BY id DESC LIMIT %s) UNION SELECT job_id FROM"
        " store.job_batches JOIN store.batches ON id = batch_id WHERE state IN ('pending', "
        "'running')"
    )
    return frame(db, JOBS, {"jobs": [job] if job else db.column(recent, [last])})


def check_job(db: Database, job: int) -> None:
    if not db.value("SELECT true FROM store.jobs WHERE id = %s", [job]):
        raise NotFoundError(f"There is no job {job}. `inductdb jobs` lists them.")


def cancel(db: Database, job: int) -> int:
    """Stop a job. Batches that another job shares go on. Returns how many were stopped."""
    with db.transaction():
        db.lock("planning")
        check_job(db, job)
        db.execute("UPDATE store.jobs SET cancelled = true WHERE id = %s", [job])
        return db.execute(
            """
            UPDATE store.batches b SET state = 'cancelled'
            WHERE state IN ('pending', 'running')
            AND id IN (SELECT batch_id FROM store.job_batches WHERE job_id = %s)
            AND NOT EXISTS (
                SELECT FROM store.job_batches JOIN store.jobs j ON j.id = job_id
                WHERE batch_id = b.id AND NOT j.cancelled
            )
            """,
            [job],
        ).rowcount


def list_workers(db: Database) -> pd.DataFrame:
    return frame(
        db,
        "SELECT name AS worker, device, array_to_string(offers, ', ') AS offers"
        " FROM store.workers WHERE alive_until > now() ORDER BY name",
    )
