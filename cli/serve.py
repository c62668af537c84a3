"""`inductdb serve`."""

import gc
from typing import Annotated

from typer import Option

from inductdb import store, web
from inductdb.cli.options import Host, Port, group

app = group()


@app.command()
def serve(
    host: Host = "127.0.0.1",
    port: Port = 8080,
    sign_in: Annotated[
        bool, Option("--sign-in", help="Ask each person for their own Postgres login.")
    ] = False,
    url: Annotated[str | None, Option(help="The public address, behind a proxy.")] = None,
) -> None:
    """Browse, upload and score in a web browser.

    It prints a link for you alone. With --url, or a --host that others reach, people sign in.
    """
    gc.set_threshold(100_000)  # It runs for weeks, so it must collect its garbage.
    web.serve(store.Database(), host, port, sign_in=sign_in, url=url)
