"""`inductdb study ...`"""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from inductdb import store, web
from inductdb.cli.options import AlsoOut, File, Format, Host, Port, Sheet, Shown, group
from inductdb.cli.printing import note, say, show
from inductdb.store.errors import RefusedError

app = group()
commands = group("Put stimuli before participants, and collect their answers.")
app.add_typer(commands, name="study")
Study = Annotated[str, Argument(help="The study's name.")]
WATCH_SECONDS = 2


@commands.command()
def create(file: Annotated[Path, Argument(help="A TOML file that describes it.")]) -> None:
    """Store a study and open it. Until it has answers, this also changes it."""
    db = store.connect()
    say(summary := store.create_study(db, file))
    show(store.study_links(db, summary.entry.name).drop(columns="study"), Format.table)
    note("The links work while `inductdb study serve` runs.")


@commands.command()
def serve(host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Run the collector, which serves every study's page and stores the answers."""
    web.serve_studies(store.Database(), host, port)


@commands.command()
def status(
    name: Annotated[str | None, Argument(help="A study. By default, all of them.")] = None,
    people: Annotated[
        bool, Option("--people", help="A row for each person, not each arm.")
    ] = False,
    watch: Annotated[bool, Option("--watch", help="Print it again at each change.")] = False,
    format: Shown = Format.table,
    out: AlsoOut = None,
) -> None:
    """Say who has finished, who has timed out, and who is flagged. Print your links."""
    if people and not name:
        raise BadParameter("name the study whose people to list.")
    db, before = store.connect(), None
    while True:
        table = store.study_sessions(db, name or "") if people else store.study_status(db, name)
        if not table.equals(before):
            show(before := table, format, out)
        if not watch:
            break
        time.sleep(WATCH_SECONDS)
    if people or not name or format != Format.table:
        return
    if table["flagged"].any():
        say("\nFlagged, which is no reason not to pay:")
        flagged = store.study_sessions(db, name).dropna(subset="flags")
        show(flagged, format, details=["started_at"])
    with suppress(RefusedError):  # Only its owner gets the links.
        links = store.study_links(db, name)
        say("")
        show(links, format, details=["study"])


@commands.command("open")
def open_(name: Study) -> None:
    """Take participants again."""
    store.open_study(store.connect(), name)
    say(f"The study {name} is open.")


@commands.command()
def close(
    name: Study,
    now: Annotated[bool, Option("--now", help="Also stop those who are under way.")] = False,
) -> None:
    """Take nobody new. Those who are under way can finish."""
    if under_way := store.close_study(store.connect(), name, now=now):
        say(f"The study {name} takes nobody new. {under_way:,} who are under way may still finish.")
    else:
        say(f"The study {name} is closed.")


@commands.command()
def reconcile(
    name: Study, file: File, sheet: Sheet = None, format: Shown = Format.table, out: AlsoOut = None
) -> None:
    """Compare a study with Prolific's export, and say whom to pay. It stores nothing."""
    show(store.reconcile(store.connect(), name, file, sheet=sheet), format, out)
