"""Work that may outlast a request. Its page shows progress, and asks again until it is done."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

from inductdb.store.progress import Watcher
from inductdb.web.lab.asking import Reply

READING_SECONDS, WRITING_SECONDS = 15, 600
"""How long each kind of task is kept once nobody asks for it."""
Work = Callable[[Watcher], Coroutine[Any, Any, Reply]]


class Task:
    def __init__(self, work: Work, writes: bool) -> None:
        self.writes, self.asked_at = writes, time.monotonic()
        self.step = "Working"
        self.share: float | None = None
        self.running = asyncio.create_task(work(self._watch))

    def _watch(self, step: str, share: float | None) -> None:
        self.step, self.share = step, share

    async def reply(self, seconds: float) -> Reply | None:
        """None if it takes longer."""
        await asyncio.wait([self.running], timeout=seconds)
        self.asked_at = time.monotonic()
        return self.running.result() if self.is_done else None

    @property
    def is_done(self) -> bool:
        return self.running.done() and not self.running.cancelled()

    @property
    def is_abandoned(self) -> bool:
        """One that writes always runs to its end."""
        waited = time.monotonic() - self.asked_at
        if self.writes:
            return self.running.done() and waited > WRITING_SECONDS
        return waited > READING_SECONDS


class Tasks(dict[str, Task]):
    """One session's, by the address at which each is waited for."""

    def start(self, address: str, work: Work, writes: bool = False) -> Task:
        task = self[address] = Task(work, writes)
        if writes:  # What was read before it is out of date.
            task.running.add_done_callback(lambda _: self.drop(lambda other: not other.writes))
        return task

    def drop(self, which: Callable[[Task], bool]) -> None:
        for address in [address for address, task in self.items() if which(task)]:
            self.pop(address).running.cancel()
