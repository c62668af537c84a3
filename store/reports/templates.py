"""The templates that a report's file and the lab's pages share."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from inductdb.store.reports import tables

FOLDER = Path(__file__).parent


def templates(*more: Path) -> Environment:
    """Those of reports, and those in `more` folders. Every value that they show is escaped."""
    environment = Environment(
        loader=FileSystemLoader([*more, FOLDER]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["layout"] = tables
    return environment
