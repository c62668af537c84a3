"""From a request to a response: who asks, which page, and its reply or its progress."""

import asyncio
import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, RedirectResponse, Response

from inductdb.store.progress import Watcher
from inductdb.web.lab.answering import answer
from inductdb.web.lab.asking import Ask, Reply
from inductdb.web.lab.entrance import Entrance, asked, here
from inductdb.web.lab.forms import keep_files
from inductdb.web.lab.helpers import Helpers
from inductdb.web.lab.routes import Address
from inductdb.web.lab.sessions import Session
from inductdb.web.lab.tasks import Task

PATIENCE, POLL_SECONDS = 0.2, 1.0
"""A page that takes longer than the first shows progress."""
GONE = "That work is over, and its message is no longer kept."


class Site:
    def __init__(self, entrance: Entrance) -> None:
        self.entrance, self.helpers = entrance, Helpers()

    @asynccontextmanager
    async def running(self, app: object) -> AsyncIterator[None]:
        sessions = self.entrance.sessions
        tidying = asyncio.create_task(sessions.tidy())
        await self.helpers.prepare()
        yield
        tidying.cancel()
        for session in list(sessions.open.values()):
            session.tasks.drop(lambda task: True)
            sessions.end(session)
        await asyncio.sleep(0.1)  # The tasks that were dropped end their helpers.
        await self.helpers.close()

    async def get(self, request: Request, address: Address) -> Response:
        if "token" in request.query_params or not (session := self.entrance.session(request)):
            return self.entrance.welcome(request)
        ask, where = asked(request, session), here(request)
        if not (task := session.tasks.get(where)):
            ask.notes = session.notes.pop(where, [])
            task = session.tasks.start(where, partial(self._answer, address, session, ask))
        return await self._outcome(request, session, task)

    async def post(self, request: Request, address: Address) -> Response:
        async with self.entrance.posted(request, address.takes_files) as (session, form):
            ask = asked(request, session, form)
            if address.takes_files:
                ask.parts["upload"] = await keep_files(form, session.folder)
        where = f"/working/{secrets.token_hex(8)}"
        task = session.tasks.start(where, partial(self._answer, address, session, ask), writes=True)
        if reply := await task.reply(PATIENCE):
            return _response(session, reply)
        return RedirectResponse(where, 303)

    async def working(self, request: Request) -> Response:
        """Where a form's work is waited for, so that a reload does not post it again."""
        if not (session := self.entrance.session(request)):
            return self.entrance.welcome(request)
        if not (task := session.tasks.get(here(request))):
            raise HTTPException(404, GONE)
        return await self._outcome(request, session, task)

    async def _answer(
        self, address: Address, session: Session, ask: Ask, watcher: Watcher
    ) -> Reply:
        order = address.page, session.db.url, ask, watcher
        if address.heavy:
            reply = await self.helpers.answer(*order)
        else:
            reply = await asyncio.to_thread(answer, *order)
        if reply.status == 503 and session.login and await asyncio.to_thread(session.db.answers):
            session.ends_at = 0  # Postgres is up, so it no longer takes this password.
            return Reply(status=303, location="/")
        return reply

    async def _outcome(self, request: Request, session: Session, task: Task) -> Response:
        if "x-waiting" in request.headers:  # `lab.js` asks this way, and reloads when it is done.
            if await task.reply(POLL_SECONDS):
                return Response(status_code=204)
            return JSONResponse({"step": task.step, "share": task.share}, 202)
        if not (reply := await task.reply(PATIENCE)):
            return HTMLResponse(asked(request, session).page("working", task=task).html, 202)
        if not task.writes:
            session.tasks.pop(here(request), None)
        return _response(session, reply)


def _response(session: Session, reply: Reply) -> Response:
    if reply.location:
        session.notes = {reply.location: reply.notes}
        return RedirectResponse(reply.location, reply.status)
    if reply.file:
        removal = BackgroundTask(shutil.rmtree, reply.file.parent, ignore_errors=True)
        return FileResponse(reply.file, filename=reply.file.name, background=removal)
    return HTMLResponse(reply.html, reply.status)
