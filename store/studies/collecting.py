"""The collector's side of the store: the functions of `collector.sql`, and nothing else."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from psycopg import AsyncConnection
from psycopg_pool import AsyncConnectionPool
from pydantic import BaseModel, ConfigDict, Field

from inductdb.store import limits
from inductdb.store.db.database import CONNECTION_OPTIONS, DATABASE_DOWN, Database
from inductdb.store.entities.sessions import visitor
from inductdb.store.errors import InductDBError, UnreachableError

ROLE, CONNECTIONS, PATIENCE = "inductdb_collector", 8, 5
RIGHTS = f"""
SELECT pg_has_role('{ROLE}', 'MEMBER') AS collects,
    pg_has_role('inductdb_reader', 'MEMBER') AS reads
WHERE to_regnamespace('collector') IS NOT NULL
"""
# For one statement, since behind PgBouncer a session's settings would pass to another client.
SETTINGS = f"""
set_config('role', '{ROLE}', true) role, set_config('synchronous_commit', 'on', true) durable,
set_config('jit', 'off', true) jit
"""
ANSWER = "SELECT collector.answer(%s, %s, %s::int, %s::int, %s::int, %s::int, %s::int, %s)"
Whole = Annotated[int, Field(ge=-(2**31), lt=2**31)]


class Message(BaseModel):
    model_config = ConfigDict(strict=True)


class Preview(Message):
    arm: str = Field(pattern=r"^[^\x00]*$")


class Visit(Message):
    participant: str = Field(max_length=limits.NAME_LENGTH, pattern=r"\S")
    agreed: bool = False


class Answer(Visit):
    seed: Whole
    number: Whole
    value: Whole
    rt: Whole
    trial: Whole
    option_order: str = Field("", pattern="^[ABC]{0,3}$")


def has_other_rights(db: Database) -> bool:
    """Whether this login can do more than collect. Raises if it cannot do that."""
    if (rights := db.row(RIGHTS)) is None:
        raise InductDBError("This database cannot run studies yet. Run `inductdb db upgrade`.")
    if not rights.collects:
        raise InductDBError("This login cannot collect answers. Use one with the role collector.")
    db.check_revision(db.value("SELECT collector.format()"))
    return bool(rights.reads)


class Collector:
    """A call returns once its work is committed, or raises `UnreachableError`."""

    def __init__(self, db: Database) -> None:
        async def address() -> str:
            return await asyncio.to_thread(db.conninfo)  # It starts an embedded server again.

        # A short `reconnect_timeout` keeps the pool from backing off for minutes after an outage.
        self.pool: AsyncConnectionPool[AsyncConnection[Any]] = AsyncConnectionPool(
            address,
            kwargs=CONNECTION_OPTIONS | {"autocommit": True},
            min_size=1,
            max_size=CONNECTIONS,
            timeout=PATIENCE,
            reconnect_timeout=1,
            open=False,
        )

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        async with self.pool:
            yield

    async def opening(self, link: str) -> dict[str, Any] | None:
        """What a study's page starts with, if `link` is a study's."""
        found: dict[str, Any] | None = await self._value("SELECT collector.opening(%s)", link)
        return found

    async def preview(self, link: str, wanted: Preview) -> dict[str, Any]:
        found = await self._value("SELECT collector.preview(%s, %s)", link, wanted.arm)
        return found or {"status": "unknown"}

    async def session(self, link: str, visit: Visit) -> dict[str, Any]:
        query = "SELECT collector.session(%s, %s, %s)"
        return dict(await self._value(query, link, visitor(visit.participant), visit.agreed))

    async def answer(self, link: str, given: Answer) -> dict[str, Any]:
        facts = given.seed, given.number, given.value, given.rt, given.trial, given.option_order
        return {"status": await self._value(ANSWER, link, visitor(given.participant), *facts)}

    async def leave(self, link: str, visit: Visit) -> dict[str, Any]:
        await self._value("SELECT collector.leave(%s, %s)", link, visitor(visit.participant))
        return {"status": "left"}

    async def _value(self, query: str, *values: object) -> Any:
        try:
            async with self.pool.connection() as connection:
                rows = await (
                    await connection.execute(f"{query} FROM {SETTINGS}", values)
                ).fetchall()
        except DATABASE_DOWN as error:
            raise UnreachableError(str(error).partition("\n")[0]) from None
        return rows[0][0]
