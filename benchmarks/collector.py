"""Answers a second from 500 participants at once, against an endpoint that does one INSERT."""

import asyncio
import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import uvicorn
from psycopg_pool import AsyncConnectionPool
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmarks.harness import COMMAND, invent_arguments, row, run, scratch_store, timed
from inductdb import store
from inductdb.store.studies.collecting import CONNECTIONS

PEOPLE, TRIALS, ROUNDS = 500, 40, 3


def main() -> None:
    with scratch_store() as (db, folder):
        invent_arguments(folder / "set.csv", [f"item {n}" for n in range(100)], 5000, rated=True)
        store.import_arguments(db, folder / "set.csv", "set")
        (design := folder / "s.toml").write_text(
            f'sets = "set"\ntrials = {TRIALS}\nchecks = 0\n[arms.a]\n[arms.b]'
        )
        row("`study create`, 5,000 stimuli, seconds", run("study", "create", design)[0])
        path = store.study_links(db, "s", url="/")["link"][0]
        db.execute("CREATE TABLE bare (who text, n int, value int, PRIMARY KEY (who, n))")
        starts, ours, bare = [], [], []
        with (
            serving(COMMAND, "study", "serve", "--port") as port,
            serving(sys.executable, "-m", "benchmarks.collector", db.url) as bare_port,
        ):
            for turn in range(ROUNDS):
                visits = [[{"participant": f"{turn} {n}", "agreed": True}] for n in range(PEOPLE)]
                rate, deals = asyncio.run(crowd(port, f"{path}/session", visits))
                answers = [
                    list(_answers(one, deal)) for (one,), deal in zip(visits, deals, strict=True)
                ]
                starts.append(rate)
                ours.append(asyncio.run(crowd(port, f"{path}/answer", answers))[0])
                bare.append(asyncio.run(crowd(bare_port, "/answer", answers))[0])
        assert db.value("SELECT count(*) FROM responses") == PEOPLE * TRIALS * ROUNDS
        row("the bare endpoint", max(bare))
        row("the collector", max(ours), max(ours) / max(bare))
        row("new sessions", max(starts), max(starts) / max(bare))
        row("`study status`, seconds", run("study", "status")[0])
        row("the same from Python", timed(lambda: store.study_status(db)))


def _answers(visit: dict[str, Any], deal: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for trial, shown in enumerate(deal["rows"]):
        answer = {"number": shown["number"], "value": trial, "rt": 2000, "trial": trial}
        yield {"participant": visit["participant"], "seed": deal["seed"]} | answer


@contextmanager
def serving(*command: object) -> Iterator[int]:
    """Runs a command whose last argument is to be a port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen([*map(str, command), str(port)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
            time.sleep(0.1)
        try:
            yield port
        finally:
            process.terminate()


async def crowd(port: int, path: str, people: list[list[Any]]) -> tuple[float, list[Any]]:
    """Messages a second, and each person's last reply. An HTTP library would be the bottleneck."""

    async def person(number: int, messages: list[Any]) -> Any:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        head = f"POST {path} HTTP/1.1\r\nHost: lab\r\nX-Forwarded-For: 192.0.2.{number % 250}\r\n"
        for body in map(json.dumps, messages):
            writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
            headers = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"200 OK.*content-length: (\d+)", headers, re.DOTALL)
            assert length, headers
            reply = await reader.readexactly(int(length[1]))
        writer.close()
        return json.loads(reply)

    start = time.perf_counter()
    replies = await asyncio.gather(*map(person, range(len(people)), people, strict=True))
    return sum(map(len, people)) / (time.perf_counter() - start), replies


def serve_bare(url: str, port: str) -> None:
    """The same stack and pool as the collector's."""
    pool = AsyncConnectionPool(url, min_size=CONNECTIONS, kwargs={"autocommit": True}, open=False)

    async def answer(request: Request) -> JSONResponse:
        query = "INSERT INTO bare VALUES (%(participant)s, %(number)s, %(value)s)"
        given = await request.json()
        async with pool.connection() as connection:
            await connection.execute(query, given)
        return JSONResponse({"status": "stored"})

    @asynccontextmanager
    async def connected(app: Starlette) -> AsyncIterator[None]:
        async with pool:
            yield

    app = Starlette(routes=[Route("/answer", answer, methods=["POST"])], lifespan=connected)
    uvicorn.run(app, port=int(port), log_level="error")


if __name__ == "__main__":
    serve_bare(*sys.argv[1:])
