"""Opening a port, and serving on it."""

import socket
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from inductdb.store.errors import InputError


def listen(host: str, port: int) -> tuple[socket.socket, str]:
    """An open port, and its address for a browser. The port 0 is any free one."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}:{port}: {error}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Or replies wait for an ACK.
    name = {"0.0.0.0": socket.gethostname(), "::": socket.gethostname()}.get(host, host)
    return listener, f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}"


def run(app: ASGIApp, listener: socket.socket, loop: str = "auto") -> None:
    """Until it is interrupted."""
    # uvicorn's own lines would have each visitor's address, and their id or token.
    options: dict[str, Any] = {"access_log": False, "log_config": None, "log_level": "error"}
    config = uvicorn.Config(app, loop=loop, ws="none", timeout_graceful_shutdown=10, **options)
    uvicorn.Server(config).run([listener])
