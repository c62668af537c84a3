"""The participant's page, as one file that asks no other host for anything."""

import base64
import hashlib
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

from jinja2 import Environment, StrictUndefined

FOLDER = Path(__file__).parent
Way = Literal["served", "exported"]


def render_page(way: Way, study: dict[str, Any]) -> str:
    """`study` is what the script of that name reads."""
    return _template(way)(study=study)


@cache
def _template(way: Way) -> partial[str]:
    style = _read("page.css")
    script = "\n".join(_read(f"{name}.js") for name in ("screens", "keeping", "trials", way))
    # An exported page may post to any address that its maker gave, and be redirected from there.
    reach = "'self'" if way == "served" else "*"
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        f"connect-src {reach}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(
        _read("page.jinja")
    )
    return partial(template.render, style=style, script=script, policy=policy)


def _read(name: str) -> str:
    return (FOLDER / name).read_text("utf-8")


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"
