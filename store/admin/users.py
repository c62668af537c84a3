"""Logins. What each role may do is in `guards.sql`."""

import re
import secrets

from psycopg.sql import SQL, Identifier

from inductdb.store.database import Database
from inductdb.store.errors import InductDBError, InputError, unknown

ROLES = ("reader", "member", "worker", "admin")


def require_admin(db: Database, action: str) -> None:
    if not db.value("SELECT store.is_admin()"):
        raise InductDBError(f"Only an admin can {action}.")


def add_user(
    db: Database,
    name: str,
    role: str = "member",
    password: str | None = None,
    *,
    update: bool = False,
) -> str:
    """Create a login, or `update` one, and return its password. Only a hash of it is sent."""
    if role not in ROLES:
        raise unknown("role", role, ROLES)
    if not re.fullmatch(r"(?!pg_|inductdb_|public$)[a-z][a-z0-9_.-]{0,62}", name):
        raise InputError(f"{name!r} cannot be a login. Use lower-case letters, digits, _, . and -.")
    require_admin(db, "add a user")
    password = password or secrets.token_urlsafe(18)
    hashed = db.connection.pgconn.encrypt_password(
        password.encode(), name.encode(), b"scram-sha-256"
    )
    login, admin = Identifier(name), role == "admin"
    with db.transaction():
        if not db.value("SELECT true FROM pg_roles WHERE rolname = %s", [name]):
            db.execute(SQL("CREATE ROLE {} LOGIN").format(login))
        elif not update:
            raise InputError(f"The server already has a login {name!r}. --update changes it.")
        held = "SELECT roleid::regrole::text FROM pg_auth_members WHERE member = %s::regrole"
        for old in set(db.column(held, [f'"{name}"'])) & {f"inductdb_{r}" for r in ROLES}:
            db.execute(SQL("REVOKE {} FROM {}").format(Identifier(old), login))
        # An admin can make other users, admins among them.
        creates, passes_on = ("CREATEROLE", "WITH ADMIN OPTION") if admin else ("NOCREATEROLE", "")
        db.execute(SQL("ALTER ROLE {} {} PASSWORD {}").format(login, SQL(creates), hashed.decode()))
        granted = Identifier(f"inductdb_{role}")
        db.execute(SQL("GRANT {} TO {} {}").format(granted, login, SQL(passes_on)))
    return password
