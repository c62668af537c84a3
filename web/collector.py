"""The collector: the one process that participants reach."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from inductdb import store
from inductdb.store.admin.opening import opened
from inductdb.store.db.database import Database
from inductdb.store.errors import UnreachableError
from inductdb.store.progress import log
from inductdb.store.settings import settings
from inductdb.store.studies.collecting import (
    Answer,
    Collector,
    Message,
    Preview,
    Visit,
    has_other_rights,
)
from inductdb.store.studies.page import render_page
from inductdb.web.listening import listen, run
from inductdb.web.rates import Rate

BODY_BYTES = 4_096
REQUESTS_A_MINUTE, STARTS_A_MINUTE = 60_000, 1_000
"""From one address, behind which there may be a lecture hall."""
HEADERS = {"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff"}
CODES = {"refused": 422, "unknown": 404, "closed": 403, "full": 403, "busy": 403}


def serve_studies(
    db: Database,
    host: str = "127.0.0.1",
    port: int = 8000,
) -> None:
    """Serve every study's page and store its answers, on a `host` and `port`, until interrupted.

    The port 0 is any free one. It prints the links of the open studies that the login runs.
    """
    if db.server:
        opened(db)
    if (is_staff := has_other_rights(db)) and not db.server:
        log.warning("Before this faces the internet, give it a login with the role collector.")
    listener, url = listen(host, port)
    print(f"Collecting answers at {url}. Ctrl-C stops it.", flush=True)
    if is_staff:
        for study, what, link in store.study_links(db, url=settings().study_url or url).to_numpy():
            print(f"{study}, {what}: {link}", flush=True)
    db.close()
    # psycopg refuses the loop that Windows has by default.
    run(collector_app(db), listener, loop="asyncio:SelectorEventLoop")


def collector_app(db: Database) -> Starlette:
    collector = Collector(db)
    requests, starts = Rate(REQUESTS_A_MINUTE, 60), Rate(STARTS_A_MINUTE, 60)

    async def page(request: Request) -> Response:
        _count(request, requests)
        if (opening := await collector.opening(_link(request))) is None:
            raise HTTPException(404)
        return HTMLResponse(render_page("served", opening), headers=HEADERS)

    def action[M: Message](
        name: str, kind: type[M], act: Callable[[str, M], Awaitable[dict[str, Any]]]
    ) -> Route:
        async def endpoint(request: Request) -> Response:
            _count(request, requests)
            try:
                message = kind.model_validate_json(await request.body())
            except ValidationError, ClientDisconnect:
                return _reply({"status": "refused"})
            if isinstance(message, Visit) and message.agreed:
                _count(request, starts)
            return _reply(await act(_link(request), message))

        return Route(f"/{{link}}/{name}", endpoint, methods=["POST"])

    routes = [
        action("answer", Answer, collector.answer),
        action("session", Visit, collector.session),
        action("leave", Visit, collector.leave),
        action("preview", Preview, collector.preview),
        Route("/{link}", page),
    ]
    return Starlette(
        routes=routes,
        lifespan=lambda app: collector.connected(),
        exception_handlers={404: _no_study, UnreachableError: _try_again},
        max_body_size=BODY_BYTES,
    )


def _count(request: Request, rate: Rate) -> None:
    if not rate.allows(request.client.host if request.client else ""):
        raise HTTPException(429, "Too many requests. Please wait a minute.", {"Retry-After": "60"})


def _link(request: Request) -> str:
    if not (link := str(request.path_params["link"])).isalnum():
        raise HTTPException(404)
    return link


def _reply(content: dict[str, Any]) -> Response:
    return JSONResponse(content | {"inductdb": True}, CODES.get(content["status"], 200), HEADERS)


async def _no_study(request: Request, error: Exception) -> Response:
    return PlainTextResponse("There is no study here. Please check the link.", 404)


async def _try_again(request: Request, error: Exception) -> Response:
    text = "The study is not available at the moment. This page will try again."
    return PlainTextResponse(text, 503, HEADERS | {"Refresh": "5"})
