"""Planning a job: the work to do is what is wanted, minus what is stored, minus what is claimed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import func, literal, select, text, update
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.ranges import Ranges, count, within
from inductdb.store.db.schema import BATCHES, JOB_BATCHES, JOBS, OPEN
from inductdb.store.db.statements import among
from inductdb.store.jobs.predictions import SCORED_IN
from inductdb.store.jobs.routing import Needs


@dataclass
class Plan:
    """The batches of one job. Use it in a transaction: it holds the lab's planning lock."""

    db: Database
    batches: set[int] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.db.lock("planning")

    def missing_predictions(self, model_id: int, work: str, wanted: Ranges) -> tuple[Ranges, int]:
        """The ids that need a new batch, and how many others have none stored yet.

        Open batches that cover some of those join this job.
        """
        table, column = SCORED_IN[work]
        found = within("%(wanted)s", table, column, "model_id = %(model)s")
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
            {"model": model_id, "work": work, "wanted": Ranges(wanted)},
        )
        self.batches.update(row.shared)
        return Ranges(row.missing), count(row.unstored)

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
        batch_id: int = self.db.value(insert(BATCHES).values(values).returning(BATCHES.c.id))
        self.batches.add(batch_id)
        return batch_id

    def add_training(self, spec: str, needs: Needs) -> None:
        """A batch that trains by this recipe, unless the same user has one open already."""
        own = select(BATCHES.c.id).filter_by(spec=spec, owner=func.session_user())
        if same := self.db.column(own.where(text(OPEN))):
            self.batches.update(same)
        else:
            self.add("training", spec, 1, needs)

    def requirements(self) -> list[str]:
        """All that a machine must offer to do this job."""
        query = select(func.unnest(BATCHES.c.requires)).where(among(BATCHES.c.id, self.batches))
        return self.db.column(query.distinct())

    def submit(self, description: str, queue: bool) -> int | None:
        """The new job's id, or None when there is nothing to do."""
        if not self.batches:
            return None
        job: int = self.db.value(insert(JOBS).values(description=description).returning(JOBS.c.id))
        self.attach(job, queue)
        return job

    def attach(self, job: int, queue: bool) -> None:
        """Make the batches part of a job. With `queue`, workers may take them."""
        planned = among(BATCHES.c.id, self.batches)
        links = select(literal(job), BATCHES.c.id).where(planned)
        rows = insert(JOB_BATCHES).from_select(["job_id", "batch_id"], links)
        self.db.execute(rows.on_conflict_do_nothing())
        if queue:
            self.db.execute(update(BATCHES).where(planned, ~BATCHES.c.queued).values(queued=True))
