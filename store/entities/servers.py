"""Which server stands behind an endpoint's name.

The name is a setting of each machine, so two machines may mean two servers by it. The store lists
those that it has met. The first under a name is known as '', and each later one by its digest.
"""

import socket
from urllib.parse import urlsplit

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert

from inductdb.store.db.database import Database
from inductdb.store.db.schema import IS_ALIVE, SERVERS, WORKERS
from inductdb.store.entities.catalogue import digest_of
from inductdb.store.errors import InputError, listing
from inductdb.store.settings import Endpoint, settings

OFFER = "the endpoint "


def _digest(endpoint: Endpoint) -> str:
    """Of the address, less any password. `localhost` is another server on each machine."""
    if endpoint.server:
        return digest_of(endpoint.server)[:12]
    url = urlsplit(endpoint.url.rstrip("/"))
    host = url.hostname or ""
    if host in ("localhost", "::1", "0.0.0.0") or host.startswith("127."):
        host = socket.gethostname()
    return digest_of(host, url.port, url.path, url.query)[:12]


def _known(db: Database, name: str) -> list[str]:
    return db.column(select(SERVERS.c.digest).filter_by(endpoint=name).order_by(SERVERS.c.id))


def local_server(db: Database, name: str) -> str | None:
    """The server that this machine has under a name, or None if it has none."""
    if (endpoint := settings().endpoints.get(name)) is None:
        return None
    digest = _digest(endpoint)
    return "" if _known(db, name)[:1] in ([], [digest]) else digest


def introduce(db: Database, name: str) -> str:
    """Have the store list this machine's server, before anything is taken to come from it."""
    digest = _digest(settings().endpoint(name))
    may_add = select(func.has_column_privilege(SERVERS.fullname, "digest", "INSERT"))
    if digest not in _known(db, name) and db.value(may_add):
        with db.transaction():
            db.lock(f"endpoint {name}")
            row = insert(SERVERS).values(endpoint=name, digest=digest)
            db.execute(row.on_conflict_do_nothing())
    return local_server(db, name) or ""


def server_to_ask(db: Database, name: str) -> str:
    """This machine's server, or else the workers', or else the last one that was met."""
    if name in settings().endpoints:
        return introduce(db, name)
    offers = db.column(select(func.unnest(WORKERS.c.offers)).where(IS_ALIVE))
    servers = ["", *_known(db, name)[1:]]
    offered = [server for server in servers if offer(name, server) in offers]
    if len(offered) > 1:
        choices = listing(f"server={server}" for server in offered)
        raise InputError(
            f"The workers have different servers behind the endpoint {name}. "
            f"Add one of these to the spec: {choices}"
        )
    return (offered or servers)[-1]


def offer(name: str, server: str) -> str:
    """What a batch asks of a worker."""
    return f"{OFFER}{name} at {server}" if server else f"{OFFER}{name}"


def require(db: Database, need: str) -> None:
    """Raise unless this machine has what an `offer` stands for."""
    name = need.removeprefix(OFFER).partition(" at ")[0]
    if offer(name, introduce(db, name)) != need:
        raise InputError(
            f"On this machine the endpoint {name} is another server than the one that was asked "
            "for. Leave server= out of the spec, or leave it to a worker with --queue."
        )
