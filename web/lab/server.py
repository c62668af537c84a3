"""`inductdb serve`."""

from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from inductdb.store.admin.opening import opened
from inductdb.store.db.database import Database
from inductdb.store.errors import InputError
from inductdb.store.progress import log
from inductdb.store.reports import templates
from inductdb.web.lab.asking import FOLDER
from inductdb.web.lab.entrance import Entrance
from inductdb.web.lab.guard import LOOPBACK, Guard
from inductdb.web.lab.routes import ADDRESSES
from inductdb.web.lab.sessions import Sessions
from inductdb.web.lab.site import Site
from inductdb.web.listening import listen, run

STATIC = [templates.FOLDER / "report.css", FOLDER / "lab.css", FOLDER / "lab.js"]
ONE_USER = (
    "The embedded store has one user and no passwords, so its pages are for this machine alone. "
    "To share them, move it to a lab's server (docs/lab.md) and set INDUCTDB_URL."
)


def serve(
    db: Database,
    host: str = "127.0.0.1",
    port: int = 8080,
    *,
    sign_in: bool = False,
    url: str | None = None,
) -> None:
    """Serve the lab's pages on a `host` and `port`, until interrupted. The port 0 is any free one.

    By default it prints a link with a token, and whoever opens that acts as the login of `db`.
    With `sign_in`, each person gives their own Postgres login, and `db` need have none. So they do
    on any host but loopback, and with a `url`, which is the address that a proxy gives the pages.
    """
    sign_in = sign_in or bool(url) or host not in LOOPBACK
    public = urlsplit(url or "")
    if url and (public.scheme not in ("http", "https") or url.rstrip("/").count("/") != 2):
        raise InputError(f"Write --url as https://lab.example.org, with no path, not {url!r}.")
    if sign_in and db.server:
        raise InputError(ONE_USER)
    db.conninfo()  # It refuses a malformed address.
    if not sign_in:
        opened(db).close()
    if host not in LOOPBACK and public.scheme != "https":
        log.warning("Passwords will cross the network unencrypted, unless a proxy adds HTTPS.")
    listener, own_url = listen(host, port)
    sessions = Sessions(db, sign_in)
    entrance = Entrance(sessions, f"inductdb{listener.getsockname()[1]}", public.scheme == "https")
    link = url or (own_url if sign_in else f"{own_url}/?token={sessions.link_token}")
    print(f"The lab's pages are at {link}\nCtrl-C stops them.", flush=True)
    run(lab_app(entrance, Guard(host, url)), listener)


def lab_app(entrance: Entrance, guard: Guard) -> Starlette:
    site = Site(entrance)
    handlers = {"GET": site.get, "POST": site.post}
    routes = [
        *(
            Route(a.path, partial(handlers[a.method], address=a), methods=[a.method])
            for a in ADDRESSES
        ),
        *(Route(f"/{path.name}", partial(_static, path=path)) for path in STATIC),
        Route("/working/{task}", site.working),
        Route("/sign-in", entrance.sign_in, methods=["POST"]),
        Route("/sign-out", entrance.sign_out, methods=["POST"]),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
        exception_handlers={HTTPException: entrance.problem},
        lifespan=site.running,
    )


async def _static(request: Request, path: Path) -> Response:
    return FileResponse(path, headers={"Cache-Control": "max-age=60"})
