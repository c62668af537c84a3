"""A report as one self-contained HTML file, with its figures and tables as files if wanted."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from inductdb.store.errors import unknown
from inductdb.store.formats.folders import filling
from inductdb.store.formats.writer import replacing, write_table
from inductdb.store.progress import progress
from inductdb.store.reports.figures import STYLE
from inductdb.store.reports.templates import templates

FIGURE_FORMATS, TABLE_FORMATS = ("pdf", "svg", "png"), ("csv", "xlsx", "tex")


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure. A folded one opens on a click."""

    title: str
    content: pd.DataFrame | Callable[[], Figure] | str
    """A figure is a function that draws it, and once it is drawn, its SVG in base 64."""
    caption: str = ""
    folded: bool = False
    source: str = ""
    """The command or call that gives the table."""


@dataclass
class Section:
    title: str
    text: str = ""
    exhibits: list[Exhibit] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)


def check_formats(figures: str | None, tables: str | None) -> None:
    for wanted, known in ((figures, FIGURE_FORMATS), (tables, TABLE_FORMATS)):
        if wanted and wanted not in known:
            raise unknown("format", wanted, known)


def write_page(
    title: str,
    sections: Sequence[Section],
    out: str | Path,
    figures: str | None = None,
    tables: str | None = None,
) -> Path:
    """Files of the figures and tables go into a folder beside the page, named `<page>-files`.

    Those of the page's earlier version go, so that none outlives its numbers.
    """
    out = Path(out)
    with replacing(out) as page, filling(out.with_name(f"{out.stem}-files"), "report") as folder:
        ready = drawn(sections, folder, figures, tables)
        html = templates().get_template("page.jinja").render(title=title, sections=ready)
        page.write_text(html, encoding="utf-8")
    return out


def drawn(
    sections: Sequence[Section],
    folder: Path = Path(),
    figures: str | None = None,
    tables: str | None = None,
) -> list[Section]:
    """The sections as a template takes them. With a format, each figure or table is saved too."""
    numbers = count(1)

    def finished(section: Section, exhibit: Exhibit) -> Exhibit:
        words = re.findall(r"[^\W_]+", f"{section.title} {exhibit.title}".lower())
        stem = folder / f"{next(numbers):02}-{'-'.join(words)[:60]}"
        if callable(exhibit.content):
            figure = exhibit.content()
            figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
            exhibit = replace(exhibit, content=base64.b64encode(svg.getvalue()).decode())
            if figures:
                figure.savefig(f"{stem}.{figures}", dpi=150)
        elif tables:
            write_table(exhibit.content, f"{stem}.{tables}")
        advance(1)
        return exhibit

    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(),
        progress("Drawing", sum(len(section.exhibits) for section in sections)) as advance,
    ):
        warnings.filterwarnings("ignore", "Glyph")  # The browser has fonts for other scripts.
        return [replace(s, exhibits=[finished(s, e) for e in s.exhibits]) for s in sections]
