"""`inductdb db ...`"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from inductdb import store
from inductdb.cli.options import group
from inductdb.cli.printing import note, say

app = group()
commands = group("Look after the database.")
app.add_typer(commands, name="db")


class Role(StrEnum):
    reader = "reader"
    member = "member"
    worker = "worker"
    collector = "collector"
    admin = "admin"


@commands.command()
def url() -> None:
    """Print the address for psql, pandas or R, less any password of the lab's."""
    say(store.connect().public_url)


@commands.command()
def upgrade() -> None:
    """Create the store, or bring it to this version's format."""
    store.upgrade(db := store.Database())
    say(f"The store has format {db.revision()}.")


@commands.command()
def backup(
    file: Annotated[Path | None, Argument(help="The file to write.")] = None,
    out: Annotated[Path | None, Option(help="The same, as an option.")] = None,
) -> None:
    """Save the whole store, weights included, to one file."""
    if not (target := file or out):
        raise BadParameter("name the file to write.")
    store.backup(store.Database(), target)
    say(f"Wrote {target}\nIt holds the pseudonym keys, so keep it private.")


@commands.command()
def restore(file: Annotated[Path, Argument(help="What `db backup` wrote.")]) -> None:
    """Fill an empty store from a backup."""
    store.restore(db := store.Database(), file)
    say(f"Restored {file} to {db.server.folder.parent if db.server else db.public_url}")


@commands.command()
def add_user(
    name: str,
    role: Annotated[
        Role | None, Option(help="What it may do. By default as before, or else member.")
    ] = None,
    password_stdin: Annotated[
        bool, Option("--password-stdin", help="Read the password from stdin.")
    ] = False,
    update: Annotated[
        bool, Option("--update", help="If the login exists, give it a new password.")
    ] = False,
) -> None:
    """Create a login. A password is made up and printed, once."""
    given = sys.stdin.readline().rstrip("\r\n") if password_stdin else None
    if given == "":
        raise BadParameter("stdin holds no password.")
    db = store.connect()
    before = store.stored(db, "users").dropna(subset="role")["login"]
    password = store.add_user(db, name, role and role.value, given, update=update)
    done = f"{'Changed' if name in set(before) else 'Added'} the login {name}."
    note(done + ("" if given else " Their password is not shown again:"))
    if not given:
        say(password)


@commands.command()
def stop() -> None:
    """Stop the embedded server. The next command starts it again."""
    if server := store.Database().server:
        say(
            "Stopped the embedded server."
            if server.stop()
            else "The embedded server is not running."
        )
    else:
        say("INDUCTDB_URL is set, so no embedded server is in use.")
