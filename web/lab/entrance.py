"""Cookies, signing in and out, and the token that protects each form."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import unquote

from starlette.datastructures import FormData
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from inductdb.web.lab.asking import Ask, address
from inductdb.web.lab.forms import read_form
from inductdb.web.lab.sessions import Session, Sessions, is_same

NEEDS_LINK = "Open the link that `inductdb serve` printed. It has this server's token in it."
STALE = "This form is out of date, and nothing was done. Load its page again."


@dataclass
class Entrance:
    sessions: Sessions
    cookie: str
    """Its name has the port, as browsers share cookies between a machine's ports."""
    secure: bool

    def session(self, request: Request) -> Session | None:
        session = self.sessions.open.get(request.cookies.get(self.cookie, ""))
        return session if session and not session.is_over else None

    def welcome(self, request: Request) -> Response:
        """For someone who has no session yet."""
        if not self.sessions.owner:
            return HTMLResponse(asked(request).page("sign-in", then=here(request)).html, 401)
        if session := self.sessions.with_token(request.query_params.get("token", "")):
            return self._admit(session, "/")
        raise HTTPException(401, NEEDS_LINK)

    async def sign_in(self, request: Request) -> Response:
        if self.sessions.owner:
            raise HTTPException(401, NEEDS_LINK)
        form = await read_form(request)
        ask = asked(request, form=form)
        path, mark, query = ask.text("then").partition("?")
        then = address(*unquote(path).split("/")) + mark + query  # So it is on this site.
        with ask.keeping_errors():
            client = request.client.host if request.client else ""
            password = str(form.get("password", ""))
            return self._admit(
                await self.sessions.sign_in(ask.text("login"), password, client), then
            )
        return HTMLResponse(ask.page("sign-in", then=then).html, max(ask.status, 401))

    async def sign_out(self, request: Request) -> Response:
        async with self.posted(request) as (session, _):
            if session.login:
                self.sessions.end(session)
        response = RedirectResponse("/", 303)
        response.delete_cookie(self.cookie)
        return response

    @asynccontextmanager
    async def posted(
        self, request: Request, takes_files: bool = False
    ) -> AsyncIterator[tuple[Session, FormData]]:
        if not (session := self.session(request)):
            raise HTTPException(403, STALE)
        form = await read_form(request, takes_files)
        try:
            if not is_same(str(form.get("form_token")), session.form_token):
                raise HTTPException(403, STALE)
            yield session, form
        finally:
            await form.close()

    async def problem(self, request: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        ask = Ask(
            path=request.url.path,
            error=error.detail,
            status=error.status_code,
            **_of(self.session(request)),
        )
        return HTMLResponse(ask.page("problem").html, error.status_code, error.headers)

    def _admit(self, session: Session, then: str) -> Response:
        response = RedirectResponse(then, 303)
        response.set_cookie(self.cookie, session.cookie, secure=self.secure, httponly=True)
        return response


def asked(request: Request, session: Session | None = None, form: FormData | None = None) -> Ask:
    ask = Ask(path=request.url.path, parts=dict(request.path_params), **_of(session))
    for name, value in [*request.query_params.multi_items(), *(form or FormData()).multi_items()]:
        if isinstance(value, str) and name not in ("form_token", "password"):
            ask.fields.setdefault(name, []).append(value)
    if any("\0" in text for text in chain(ask.parts.values(), *ask.fields.values())):
        raise HTTPException(400, "Text cannot have a NUL character in it.")
    return ask


def here(request: Request) -> str:
    path, query = request.scope["raw_path"].decode("latin-1"), request.url.query
    return f"{path}?{query}" if query else str(path)


def _of(session: Session | None) -> dict[str, Any]:
    if not session:
        return {}
    return {"login": session.login, "form_token": session.form_token, "folder": session.folder}
