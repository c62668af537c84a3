# ruff: noqa: TID251
from .collector import serve_studies as serve_studies
