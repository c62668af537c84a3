"""Planning a job: the work to do is what is wanted, minus what is stored, minus what is claimed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from psycopg.types.multirange import Int8Multirange
from psycopg.types.range import Int8Range

from inductdb.store.db.database import Database
from inductdb.store.entities.arguments import within
from inductdb.store.jobs.routing import Needs

PREDICTIONS = {
    "arguments": ("predictions", "argument_id"),
    "choices": ("choice_predictions", "choice_id"),
}
OPEN = "state IN ('pending', 'running')"


def count(ids: Int8Multirange) -> int:
    return sum((run.upper or 0) - (run.lower or 0) for run in ids)


def split(ids: Int8Multirange, size: int) -> Iterator[Int8Multirange]:
    """Pieces of at most `size` ids each."""
    piece, room = Int8Multirange(), size
    for run in ids:
        start, end = run.lower or 0, run.upper or 0
        while start < end:
            stop = min(end, start + room)
            piece.append(Int8Range(start, stop))
            start, room = stop, room - (stop - start)
            if not room:
                yield piece
                piece, room = Int8Multirange(), size
    if piece:
        yield piece


@dataclass
class Plan:
    """The batches of one job. Use it in a transaction: it holds the lab's planning lock."""

    db: Database
    batches: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.db.lock("planning")

    def missing_predictions(
        self, model_id: int, work: str, wanted: Int8Multirange
    ) -> tuple[Int8Multirange, int]:
        """The ids that need a new batch, and how many others have none stored yet.

        Open batches that cover some of those join this job.
        """
        table, column = PREDICTIONS[work]
        found = within("%(wanted)s::int8multirange", table, column, "model_id = %(model)s")
        # One statement, so that a batch which finishes meanwhile is either stored or open.
        row = self.db.row(
            f"""
            WITH runs AS (
                SELECT int8range(min(id), max(id) + 1) AS ids FROM (
                    SELECT {column} AS id, {column} - dense_rank() OVER (ORDER BY {column}) AS run
                    FROM {found}
                ) stored GROUP BY run
            ), claimed AS (
                SELECT id, targets, needs FROM store.batches WHERE {OPEN}
                AND (model_id, work) = (%(model)s, %(work)s) AND targets && %(wanted)s
            )
            SELECT unstored, unstored - (SELECT coalesce(range_agg(targets), '{{}}') FROM claimed)
                AS missing,
                ARRAY(
                    SELECT id FROM store.batches
                    WHERE {OPEN} AND id IN (SELECT unnest(needs || id) FROM claimed)
                ) AS shared
            FROM (
                SELECT %(wanted)s - coalesce(range_agg(ids), '{{}}') AS unstored FROM runs
            ) rest
            """,
            {"model": model_id, "work": work, "wanted": Int8Multirange(wanted)},
        )
        self.batches.update(row.shared)
        return Int8Multirange(row.missing), count(row.unstored)

    def missing_vectors(self, matrix_id: int, items: Sequence[str]) -> tuple[list[str], list[int]]:
        """The items that need a new batch, and the open batches that cover others."""
        row = self.db.row(
            f"""
            WITH claimed AS (
                SELECT id, items FROM store.batches
                WHERE {OPEN} AND matrix_id = %(matrix)s AND items && %(items)s::text[]
            )
            SELECT ARRAY(
                SELECT unnest(%(items)s::text[])
                EXCEPT SELECT item FROM store.vectors WHERE matrix_id = %(matrix)s
                EXCEPT SELECT unnest(items) FROM claimed
            ) AS missing, ARRAY(SELECT id FROM claimed) AS shared
            """,
            {"matrix": matrix_id, "items": list(items)},
        )
        self.batches.update(row.shared)
        return sorted(row.missing), row.shared

    def add(
        self, work: str, spec: str, size: int, needs: Needs, after: Sequence[int] = (), **what: Any
    ) -> int:
        """A new batch. Workers take low turns first, so a small job never waits for a huge one."""
        values = what | {"work": work, "spec": spec, "size": size, "turn": len(self.batches)}
        values |= {"requires": list(needs.requires), "gpu": needs.gpu, "needs": list(after)}
        batch_id: int = self.db.value(
            f"INSERT INTO store.batches ({', '.join(values)})"
            f" VALUES ({', '.join(['%s'] * len(values))}) RETURNING id",
            list(values.values()),
        )
        self.batches.add(batch_id)
        return batch_id

    def requirements(self) -> list[str]:
        query = "SELECT DISTINCT unnest(requires) FROM store.batches WHERE id = ANY (%s)"
        return self.db.column(query, [sorted(self.batches)])

    def submit(self, description: str, queue: bool) -> int | None:
        """The new job's id, or None when there is nothing to do."""
        if not self.batches:
            return None
        query = "INSERT INTO store.jobs (description) VALUES (%s) RETURNING id"
        job: int = self.db.value(query, [description])
        self.attach(job, queue)
        return job

    def attach(self, job: int, queue: bool) -> None:
        self.db.execute(
            "INSERT INTO store.job_batches SELECT %s, unnest(%s::int[]) ON CONFLICT DO NOTHING",
            [job, sorted(self.batches)],
        )
        if queue:
            self.db.execute(
                "UPDATE store.batches SET queued = true WHERE id = ANY (%s) AND NOT queued",
                [sorted(self.batches)],
            )
