"""Processes that do the heavy pages, so that the server stays small and keeps answering.

A helper reads a line of JSON, writes a line for each step of its progress, and then the reply.
"""

import asyncio
import json
import os
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module

from inductdb.store.progress import Watcher
from inductdb.web.lab.answering import answer
from inductdb.web.lab.asking import Ask, Reply

AT_ONCE, IDLE_SECONDS, LONGEST_REPLY = 4, 120, 2**28
DIED = "The work stopped, perhaps for lack of memory. Nothing is half stored. Try its command."


@dataclass(eq=False)
class Helper:
    process: Process
    url: str | None = None
    """The login that it has worked for. Its caches may hold that, so it works for no other."""
    retirement: asyncio.Task[None] | None = None


class Helpers:
    """One that has worked is ended after a while, which frees all that it has loaded."""

    def __init__(self) -> None:
        self.turns = asyncio.Semaphore(AT_ONCE)
        self.idle: list[Helper] = []

    async def prepare(self) -> None:
        """Have one ready, since its imports take a second or two."""
        if not self.idle:
            self.idle.append(Helper(await _start()))

    async def answer(self, page: str, url: str, ask: Ask, watcher: Watcher) -> Reply:
        """As `answering.answer`. Cancelling it ends the helper."""
        watcher("Waiting for other work to finish", None)
        async with self.turns:
            watcher("Working", None)
            helper, reply = await self._take(url), None
            try:
                reply = await _talk(
                    helper.process, [page, url, ask.model_dump(mode="json")], watcher
                )
            finally:
                if reply:
                    helper.url, helper.retirement = url, asyncio.create_task(self._retire(helper))
                    self.idle.append(helper)
                else:
                    await _end(helper.process)
        return reply or ask.model_copy(update={"error": DIED, "status": 500}).page("problem")

    async def close(self) -> None:
        while self.idle:
            await _end(self._leave_idle(self.idle[0]).process)

    async def _take(self, url: str) -> Helper:
        for helper in reversed(self.idle):
            if helper.url in (url, None) and helper.process.returncode is None:
                return self._leave_idle(helper)
        if len(self.idle) >= AT_ONCE:
            await _end(self._leave_idle(self.idle[0]).process)
        return Helper(await _start())

    def _leave_idle(self, helper: Helper) -> Helper:
        self.idle.remove(helper)
        if helper.retirement:
            helper.retirement.cancel()
        return helper

    async def _retire(self, helper: Helper) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        self.idle.remove(helper)
        await _end(helper.process)
        await self.prepare()


async def _start() -> Process:
    # -P, or a file in the current folder could stand in for a library.
    command = [sys.executable, "-P", "-m", __name__]
    return await asyncio.create_subprocess_exec(
        *command, stdin=PIPE, stdout=PIPE, limit=LONGEST_REPLY, start_new_session=True
    )


async def _talk(process: Process, order: object, watcher: Watcher) -> Reply | None:
    assert process.stdin and process.stdout
    process.stdin.write(json.dumps(order).encode() + b"\n")
    with suppress(ValueError):  # A line that is cut short, or too long.
        async for line in process.stdout:
            if isinstance(message := json.loads(line), dict):
                return Reply(**message)
            watcher(*message)
    return None


async def _end(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()


def main() -> None:
    to_server = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What a plug-in prints goes to the server's log.

    def tell(message: object) -> None:
        print(json.dumps(message), file=to_server, flush=True)

    for name in ("results", "trying"):  # They have the slow imports.
        import_module(f"inductdb.web.lab.pages.{name}")
    for line in sys.stdin:
        page, url, ask = json.loads(line)
        reply = answer(page, url, Ask(**ask), lambda *step: tell(step))
        tell(reply.model_dump(mode="json"))


if __name__ == "__main__":
    main()
