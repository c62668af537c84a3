"""What a page is asked, and what it replies. Both are plain data, so another process can do it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlencode

from pydantic import BaseModel

from inductdb.store.db.failures import is_refusal, message_for
from inductdb.store.errors import InputError, NotFoundError, UnreachableError
from inductdb.store.reports.templates import templates

FOLDER = Path(__file__).parent
TEMPLATES = templates(FOLDER / "templates")


class Reply(BaseModel):
    """A page, a place to go, or a file to download."""

    status: int = 200
    html: str = ""
    location: str = ""
    file: Path | None = None
    notes: list[str] = []
    """To show at the `location`."""


class Ask(BaseModel):
    path: str
    fields: dict[str, list[str]] = {}
    """From the query and the form."""
    parts: dict[str, str] = {}
    """The named parts of the path."""
    login: str = ""
    form_token: str = ""
    """Empty until someone has signed in."""
    folder: Path = Path()
    """For this session's uploads and downloads."""
    notes: list[str] = []
    """What the command would print beside its result."""
    error: str = ""
    status: int = 200

    def text(self, name: str, default: str = "") -> str:
        return self.fields.get(name, [""])[0].strip() or default

    def part(self, name: str, default: str = "") -> str:
        return self.parts.get(name, default)

    def texts(self, name: str) -> list[str]:
        return [text for text in self.fields.get(name, []) if text]

    def number(self, name: str, default: int = 0) -> int:
        text = (self.part(name) or self.text(name, str(default))).replace(",", "")
        if not (text.isdecimal() and len(text) < 10):
            raise InputError(f"{name} must be a whole number of up to nine digits, not {text!r}.")
        return int(text)

    def here(self, **changed: object) -> str:
        """This page's address, with some of its query changed."""
        return address(*self.path.split("/"), **self.fields | changed)

    @contextmanager
    def keeping_errors(self) -> Iterator[None]:
        """After a user's error the page goes on, to show the message above their form."""
        try:
            yield
        except Exception as error:
            if (message := message_for(error)) is None:
                raise
            self.error, self.status = message, _status(error)

    def page(self, template: str, **values: object) -> Reply:
        html = TEMPLATES.get_template(f"{template}.jinja").render(values, ask=self, address=address)
        return Reply(status=self.status, html=html)

    def go_to(self, *path: object, **query: object) -> Reply:
        return Reply(status=303, location=address(*path, **query), notes=self.notes)


def address(*path: object, **query: object) -> str:
    """A page of this site. Empty values are left out of the query."""
    given = {name: value for name, value in query.items() if value}
    where = "/" + "/".join(quote(str(part), safe="@") for part in path if part)
    return f"{where}?{urlencode(given, doseq=True)}" if given else where


def _status(error: Exception) -> int:
    if is_refusal(error):
        return 403
    if isinstance(error, UnreachableError):
        return 503
    return 404 if isinstance(error, NotFoundError) else 400
