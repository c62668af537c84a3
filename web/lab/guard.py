"""Keeping other sites out: by `Host`, by `Origin`, and by a content security policy."""

import socket
from urllib.parse import urlsplit

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
OTHER_HOST = "This server does not go by that name. To add it, start `inductdb serve` with --url."
OTHER_SITE = "The request came from another site, and was refused."


class Guard:
    """A hostile page can point its own name at this machine, so only known names are served."""

    def __init__(self, host: str, url: str | None) -> None:
        public = urlsplit((url or "").lower())
        self.hosts = LOOPBACK | ({public.hostname} if public.hostname else set())
        if host not in LOOPBACK:
            self.hosts |= {host.lower(), socket.gethostname().lower()} - {"0.0.0.0", "::"}
        self.public_origins = {f"{public.scheme}://{public.netloc}"} if url else set()

    async def __call__(self, request: Request, go_on: RequestResponseEndpoint) -> Response:
        response = self._refusal(request) or await go_on(request)
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        name = host.rpartition(":")[0] if host.rpartition(":")[2].isdecimal() else host
        if name.strip("[]") not in self.hosts | {request.scope["server"][0]}:
            return PlainTextResponse(OTHER_HOST, 400)
        if origin and origin.lower() not in {f"http://{host}", *self.public_origins}:
            return PlainTextResponse(OTHER_SITE, 403)
        # Another site's image or script has no `Origin`. A link from there is welcome.
        is_foreign = request.headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign and request.headers.get("sec-fetch-dest") != "document":
            return PlainTextResponse(OTHER_SITE, 403)
        return None
