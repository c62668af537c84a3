"""Logins. What each role may do is in `guards.sql`."""

import re
import secrets
from urllib.parse import quote, urlencode

from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import DependentObjectsStillExist
from sqlalchemy import func, select

from inductdb.store.db.database import Database
from inductdb.store.db.schema import ENTRIES, JOBS
from inductdb.store.errors import (
    InputError,
    NotFoundError,
    RefusedError,
    UnreachableError,
    unknown,
)

ROLES = ("reader", "member", "worker", "collector", "admin")
WRONG = "That login and password do not go together."
UNCHECKED = (
    "Postgres lets that login in without a password, so it cannot sign in here. An admin can set "
    "its method in pg_hba.conf to scram-sha-256."
)


def require_admin(db: Database, action: str) -> None:
    if not db.value(select(func.store.is_admin())):
        raise RefusedError(f"Only an admin can {action}.")


def role_of(db: Database, name: str) -> str | None:
    role: str | None = db.value("SELECT role FROM store.logins WHERE login = %s", [name])
    return role


def signed_in(db: Database, name: str, password: str) -> Database:
    """The store as another login has it. The server has to ask for the password, and accept it."""
    # For an empty name or password, libpq would use this machine's own. It stops reading at a NUL.
    if not (name and password) or "\0" in name + password:
        raise InputError(WRONG)
    options = conninfo_to_dict(db.url) | {"require_auth": "scram-sha-256,md5,password"}
    options |= {"user": name, "password": password}
    with Database(f"postgresql://?{urlencode(options, quote_via=quote)}") as theirs:
        try:
            may_read = theirs.value(select(func.pg_has_role("inductdb_reader", "MEMBER")))
        except UnreachableError as error:
            if "authentication method requirement" in str(error):
                raise InputError(UNCHECKED) from None
            if db.answers():
                raise InputError(WRONG) from None
            raise
    if not may_read:
        raise InputError(f"The login {name} may not read the store. Ask an admin.")
    return theirs


def add_user(
    db: Database,
    name: str,
    role: str | None = None,
    password: str | None = None,
    *,
    update: bool = False,
) -> str:
    """As an admin, create the login `name`, or with `update` change one. Returns its password.

    `role` is reader, member, worker, collector or admin. By default a new login is a member, and
    one that is changed keeps its own. Without a `password`, one is made up. Only its hash is sent
    to the server.
    """
    if role and role not in ROLES:
        raise unknown("role", role, ROLES)
    if not re.fullmatch(r"(?!pg_|inductdb_|public$)[a-z][a-z0-9_.-]{0,62}", name):
        raise InputError(f"{name!r} cannot be a login. Use lower-case letters, digits, _, . and -.")
    require_admin(db, "add a user")
    password = password or secrets.token_urlsafe(18)
    hashed = db.connection.pgconn.encrypt_password(
        password.encode(), name.encode(), b"scram-sha-256"
    )
    with db.transaction():
        if update and not (role := role or role_of(db, name)):
            raise NotFoundError(f"There is no user {name!r}. To add one, also give a --role.")
        if not update and db.value("SELECT true FROM pg_roles WHERE rolname = %s", [name]):
            raise InputError(f"The server already has a login {name!r}. --update changes it.")
        db.execute(
            select(func.store.set_login(name, f"inductdb_{role or 'member'}", hashed.decode()))
        )
    return password


def remove_user(db: Database, name: str, *, heir: str | None = None) -> int:
    """As an admin, drop the login `name`, and give its `heir` all that it owns.

    The name may also be an owner who has no login, as after a restore. Returns how many names of
    sets, spaces, studies and so on have changed hands.
    """
    require_admin(db, "remove a user")
    with db.transaction():
        owned = db.rows(select(*ENTRIES.c["kind", "name"]).filter_by(owner=name).distinct())
        if not (owned or role_of(db, name)):
            raise NotFoundError(f"There is no user {name!r}. `inductdb list users` names them.")
        if name in (heir, db.value(select(func.session_user()))):
            raise InputError(f"{name} can be removed only by another admin, and to another heir.")
        if (owned or heir) and role_of(db, heir or "") not in ("member", "admin"):
            raise InputError(f"Name a member or an admin with --heir, to get what {name} owns.")
        for table in (ENTRIES, JOBS) if heir else ():
            db.execute(table.update().filter_by(owner=name).values(owner=heir))
        try:
            if role_of(db, name):
                db.execute("SELECT store.set_login(%s, NULL, NULL)", [name])
        except DependentObjectsStillExist as error:
            raise InputError(
                f"{name} has things outside the store: {error.diag.message_detail}. "
                "Drop or reassign those in psql first."
            ) from None
    return len(owned)
