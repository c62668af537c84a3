# ruff: noqa: TID251
from .collector import serve_studies as serve_studies
from .lab.server import serve as serve
