"""Logins. What each role may do is in `guards.sql`."""

import re
import secrets

from sqlalchemy import func, select

from inductdb.store.db.database import Database
from inductdb.store.errors import InductDBError, InputError, unknown

ROLES = ("reader", "member", "worker", "collector", "admin")


def require_admin(db: Database, action: str) -> None:
    if not db.value(select(func.store.is_admin())):
        raise InductDBError(f"Only an admin can {action}.")


def add_user(
    db: Database,
    name: str,
    role: str = "member",
    password: str | None = None,
    *,
    update: bool = False,
) -> str:
    """As an admin, create the login `name`, or with `update` change one. Returns its password.

    `role` is reader, member, worker, collector or admin. Without a `password`, one is made up. Only
    a hash of it is sent to the server.
    """
    if role not in ROLES:
        raise unknown("role", role, ROLES)
    if not re.fullmatch(r"(?!pg_|inductdb_|public$)[a-z][a-z0-9_.-]{0,62}", name):
        raise InputError(f"{name!r} cannot be a login. Use lower-case letters, digits, _, . and -.")
    require_admin(db, "add a user")
    password = password or secrets.token_urlsafe(18)
    hashed = db.connection.pgconn.encrypt_password(
        password.encode(), name.encode(), b"scram-sha-256"
    )
    with db.transaction():
        if not update and db.value("SELECT true FROM pg_roles WHERE rolname = %s", [name]):
            raise InputError(f"The server already has a login {name!r}. --update changes it.")
        db.execute(select(func.store.set_login(name, f"inductdb_{role}", hashed.decode())))
    return password
