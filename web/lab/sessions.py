"""Who is let in: whoever has the link's token, or else each Postgres login with its password."""

import asyncio
import secrets
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from starlette.exceptions import HTTPException

from inductdb.store.admin.users import signed_in
from inductdb.store.db.database import Database
from inductdb.web.lab.tasks import Tasks
from inductdb.web.rates import Rate

HOURS = 12
WRONG_A_MINUTE, WRONG_FROM_ONE_ADDRESS = 5, 20
SLOW_DOWN = "There have been too many wrong passwords. Wait a minute, and try again."


@dataclass
class Session:
    """It is kept in memory alone, and so is the password in the address of its `db`."""

    db: Database
    login: str = ""
    cookie: str = field(default_factory=secrets.token_urlsafe)
    form_token: str = field(default_factory=secrets.token_urlsafe)
    ends_at: float = field(default_factory=lambda: time.time() + 3600 * HOURS)
    tasks: Tasks = field(default_factory=Tasks)
    notes: dict[str, list[str]] = field(default_factory=dict)
    """For the page that a form has sent the browser on to, by its address."""
    files: TemporaryDirectory[str] = field(
        default_factory=lambda: TemporaryDirectory(prefix="inductdb-", ignore_cleanup_errors=True)
    )

    @property
    def is_over(self) -> bool:
        return bool(self.login) and time.time() > self.ends_at

    @property
    def folder(self) -> Path:
        return Path(self.files.name)


class Sessions:
    def __init__(self, db: Database, sign_in: bool) -> None:
        self.db, self.open = db, dict[str, Session]()
        self.link_token = "" if sign_in else secrets.token_urlsafe()
        self.owner = None if sign_in else self._add(Session(db))
        self.by_login, self.by_address = Rate(WRONG_A_MINUTE, 60), Rate(WRONG_FROM_ONE_ADDRESS, 60)

    def with_token(self, token: str) -> Session | None:
        return self.owner if is_same(token, self.link_token) else None

    async def sign_in(self, login: str, password: str, address: str) -> Session:
        """A try counts before Postgres answers, so that many at once gain nothing."""
        if not (self.by_address.allows(address) and self.by_login.allows(login[:63])):
            raise HTTPException(429, SLOW_DOWN, {"Retry-After": "60"})
        theirs = await asyncio.to_thread(signed_in, self.db, login, password)
        self.by_address.refund(address)
        self.by_login.refund(login[:63])
        return self._add(Session(theirs, login))

    def end(self, session: Session) -> None:
        self.open.pop(session.cookie, None)
        session.tasks.drop(lambda task: not task.writes)
        session.files.cleanup()

    async def tidy(self) -> None:
        """For as long as the server runs, end old sessions and the work that nobody waits for."""
        while True:
            await asyncio.sleep(2)
            for session in list(self.open.values()):
                session.tasks.drop(lambda task: task.is_abandoned)
                if session.is_over:
                    self.end(session)

    def _add(self, session: Session) -> Session:
        self.open[session.cookie] = session
        return session


def is_same(given: str, secret: str) -> bool:
    """In a time that says nothing of the secret."""
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
