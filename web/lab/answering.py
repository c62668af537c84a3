"""Running a page's function under the visitor's own login."""

import logging
import pkgutil
from contextvars import ContextVar

from inductdb import store
from inductdb.store.progress import WATCHER, Watcher, log
from inductdb.web.lab.asking import Ask, Reply

CURRENT: ContextVar[Ask | None] = ContextVar("ask", default=None)
FAULT = "Something went wrong in InductDB itself. The server's log has the details."


def answer(page: str, url: str, ask: Ask, watcher: Watcher) -> Reply:
    with CURRENT.set(ask), WATCHER.set(watcher):
        try:
            with ask.keeping_errors(), store.connect(url) as db:
                reply: Reply = pkgutil.resolve_name(f"inductdb.web.lab.pages.{page}")(db, ask)
                return reply
        except Exception:
            logging.exception("The page %s failed.", ask.path)
            ask.error, ask.status = FAULT, 500
    return ask.page("problem")


def _to_the_page(record: logging.LogRecord) -> bool:
    """What a command would print to the terminal is shown on the page that caused it."""
    if (ask := CURRENT.get()) and record.getMessage() not in ask.notes:
        ask.notes.append(record.getMessage())
    return ask is None


log.addFilter(_to_the_page)
log.setLevel(logging.INFO)
