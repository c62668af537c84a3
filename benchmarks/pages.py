"""Each of the lab's pages, in the demo's store and with 20 million predictions in it."""

import re
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil
import requests

from benchmarks.harness import COMMAND, invent_arguments, invent_world, row, scratch_store
from inductdb import store, workers
from inductdb.workers.operations.demo import EFFECTS, MODELS

PAGES = [
    *("/", "/search?q=robin", "/try?argument=robin->crow", "/item?name=robin", "/jobs"),
    *("/upload", "/generate", "/leaderboard", "/sets/similarity", "/sets/similarity/arguments"),
]
OF_A_SET = [
    *("", "/arguments", "/arguments?sort=conclusion", "/arguments?search=item 7 -> item 8"),
    *("/versions", "/score"),
]
ON_REQUEST = ["/download/rows.csv", "?large=yes&model=hybrid:k=0.5", "?large=yes"]


def main() -> None:
    with scratch_store() as (db, folder):
        store.import_starter(db)
        for effect in EFFECTS:
            store.generate(db, effect, effect)
        workers.score(db, ["starter", *EFFECTS], MODELS)
        with _server() as visitor:
            small = [visitor.best(p) for p in PAGES + [f"/sets/similarity{p}" for p in OF_A_SET]]

        names = invent_world(folder, 300)
        store.import_norms(db, folder / "norms.csv", "world")
        invent_arguments(folder / "big.csv", names, 1_000_000, rated=True)
        store.import_arguments(db, folder / "big.csv", "big")
        workers.score(db, "big", [f"hybrid:space=world,k={k / 20}" for k in range(20)])
        with _server() as visitor:
            row("Page", "demo, s", "full, s", "ratio", "progress after, s")
            for page, before in zip(
                PAGES + [f"/sets/big{p}" for p in OF_A_SET], small, strict=True
            ):
                whole, first = visitor.best(page)
                row(page, before[0], whole, whole / before[0], first if first < whole else "")
            row("Peak MB: the server, and with its helpers", *visitor.peaks)
            for page in ON_REQUEST:
                row(
                    f"{page}: s, MB, with helpers",
                    visitor.visit(f"/sets/big{page}")[0],
                    *visitor.peaks,
                )


class Visitor:
    def __init__(self, link: str, server: psutil.Process) -> None:
        self.site, self.server, self.peaks = link.partition("/?")[0], server, [0.0, 0.0]
        self.session = requests.Session()
        self.session.get(link)

    def best(self, page: str) -> tuple[float, float]:
        return min(self.visit(page) for _ in range(5))

    def visit(self, page: str) -> tuple[float, float]:
        """Seconds until the page is there, and until the first answer, which may be progress."""
        start, url = time.perf_counter(), self.site + page
        reply = self.session.get(url)
        first = whole = time.perf_counter() - start
        while reply.status_code == 202:
            if self.session.get(url, headers={"X-Waiting": "1"}).status_code != 202:
                reply, whole = self.session.get(url), time.perf_counter() - start
        reply.raise_for_status()
        return whole, first

    def watch_memory(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while True:
                sizes = [p.memory_info().rss / 1e6 for p in (self.server, *self.server.children())]
                self.peaks = [max(self.peaks[0], sizes[0]), max(self.peaks[1], sum(sizes))]
                time.sleep(0.05)


@contextmanager
def _server() -> Iterator[Visitor]:
    with subprocess.Popen(
        [COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            link = re.search(r"http\S+", server.stdout.readline())[0]
            visitor = Visitor(link, psutil.Process(server.pid))
            threading.Thread(target=visitor.watch_memory, daemon=True).start()
            yield visitor
        finally:
            server.terminate()
