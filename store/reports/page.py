"""A report as one self-contained HTML file, with its figures and tables as files if wanted."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import matplotlib
import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from inductdb.store.errors import unknown
from inductdb.store.formats.folders import filling
from inductdb.store.formats.writer import cell_text, replacing, write_table
from inductdb.store.progress import progress
from inductdb.store.reports.figures import STYLE

FIGURE_FORMATS, TABLE_FORMATS = ("pdf", "svg", "png"), ("csv", "xlsx", "tex")


@dataclass(frozen=True)
class Exhibit:
    """A table, or a function that draws a figure. A folded one opens on a click."""

    title: str
    content: pd.DataFrame | Callable[[], Figure]
    caption: str = ""
    folded: bool = False


@dataclass
class Section:
    title: str
    text: str = ""
    exhibits: list[Exhibit] = field(default_factory=list)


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
        page.write_text(_rendered(title, sections, folder, figures, tables), encoding="utf-8")
    return out


def _rendered(
    title: str, sections: Sequence[Section], folder: Path, figures: str | None, tables: str | None
) -> str:
    images = {}
    exhibits = [(section, exhibit) for section in sections for exhibit in section.exhibits]
    with (
        matplotlib.rc_context(STYLE),
        warnings.catch_warnings(),
        progress("Drawing the report", len(exhibits)) as advance,
    ):
        warnings.filterwarnings("ignore", "Glyph")  # The browser has fonts for other scripts.
        for number, (section, exhibit) in enumerate(exhibits, 1):
            words = re.findall(r"[^\W_]+", f"{section.title} {exhibit.title}".lower())
            stem = folder / f"{number:02}-{'-'.join(words)[:60]}"
            if callable(exhibit.content):
                figure = exhibit.content()
                figure.savefig(svg := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
                images[id(exhibit)] = base64.b64encode(svg.getvalue()).decode()
                if figures:
                    figure.savefig(f"{stem}.{figures}", dpi=150)
            elif tables:
                write_table(exhibit.content, f"{stem}.{tables}")
            advance(1)
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters |= {"cell": _cell, "image": lambda exhibit: images.get(id(exhibit))}
    return environment.get_template("page.jinja").render(title=title, sections=sections)


def _cell(value: object) -> str:
    if isinstance(value, float) and abs(value) < 1000:
        return f"{value:.0e}" if 0 < abs(value) < 0.0005 else f"{value:.3f}".removesuffix(".000")
    return cell_text(value)
