"""A digest of a function or class in memory, with all that it refers to."""

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import pandas as pd
from pydantic import BaseModel

from inductdb.store.db.database import Database
from inductdb.store.entities.inputs import path_digest

LIBRARIES = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
READS, IMPORTS = ("LOAD_GLOBAL", "LOAD_NAME"), ("IMPORT_NAME",)
BOOKKEEPING = ("source_files", "_abc_impl", "model_config", "model_post_init")


def code_digest(definition: object) -> str:
    """Comments and line numbers do not count, and an installed library only by its names."""
    digest = hashlib.sha256()
    for piece in _pieces(definition, {}):
        digest.update(hashlib.sha256(_bytes(piece)).digest())
    return digest.hexdigest()


def _pieces(value: Any, open_parts: dict[int, int]) -> Iterator[str | bytes]:
    """`open_parts` are those that `value` is inside of, which it may refer back to."""
    if isinstance(value, bytes):
        yield value
    elif value is None or type(value) in (bool, int, float, complex, str):
        yield repr(value)
    elif id(value) in open_parts:
        yield f"back to {open_parts[id(value)]}"
    elif isinstance(value, set | frozenset):
        yield from sorted(b"".join(map(_bytes, _pieces(one, open_parts))) for one in value)
    else:
        open_parts[id(value)] = len(open_parts)
        yield f"({type(value).__name__}"
        for part in _parts(value):
            yield from _pieces(part, open_parts)
        yield ")"
        del open_parts[id(value)]


def _bytes(piece: str | bytes) -> bytes:
    return piece if isinstance(piece, bytes) else piece.encode(errors="surrogatepass")


def _parts(value: Any) -> list[Any]:
    match value:
        case _ if type(value) in (list, tuple):
            return list(value)
        case _ if type(value) is dict:
            return list(value.items())
        case ModuleType() if _is_installed(value.__name__):
            return [value.__name__]
        case ModuleType():  # As it was loaded, which its file may no longer be.
            return [(name, part) for name, part in vars(value).items() if not name.startswith("__")]
        case _ if isinstance(value, FunctionType | type) and _is_installed(value.__module__):
            return [value.__module__, value.__qualname__]
        case FunctionType():
            code, scope = value.__code__, value.__globals__
            used = [scope[name] for name in sorted(_names(code, READS) & scope.keys())]
            imported = [
                import_module(n) for n in sorted(_names(code, IMPORTS)) if _is_own_module(n)
            ]
            defaults = value.__defaults__, value.__kwdefaults__
            return [code, defaults, value.__closure__, vars(value), used, imported]
        case CellType():
            with suppress(ValueError):  # Its variable has no value yet.
                return [value.cell_contents]
            return []
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
        case type():
            own = {name: part for name, part in vars(value).items() if _is_own(name, part)}
            fields: dict[str, Any] = {}
            if issubclass(value, BaseModel):
                fields = value.model_fields | value.__private_attributes__
            return [
                value.__bases__,
                own,
                {name: (f.default, f.default_factory) for name, f in fields.items()},
            ]
        case property():
            return [value.fget]
        case cached_property():
            return [value.func]
        case pd.DataFrame() | pd.Series():
            return [value.to_csv()]
        case Path():
            return [str(value), path_digest(value)]
        case Database():
            return []
    if wrapped := getattr(value, "__dict__", {}).get(
        "__wrapped__", getattr(value, "__func__", None)
    ):
        return [wrapped, getattr(value, "__self__", None)]
    try:  # What `copy` would rebuild it from.
        recipe = value.__reduce_ex__(4)
    except TypeError:  # Such as a lock or an open file.
        return []
    if isinstance(recipe, str):
        return [recipe]
    return [list(part) if isinstance(part, Iterator) else part for part in recipe]


def _names(code: CodeType, operations: tuple[str, ...]) -> set[str]:
    """The names that these operations take, in it and in the functions inside it."""
    inner = (_names(part, operations) for part in code.co_consts if isinstance(part, CodeType))
    own = {step.argval for step in dis.get_instructions(code) if step.opname in operations}
    return own.union(*inner)


def _is_own_module(name: str) -> bool:
    top = name.partition(".")[0]
    return bool(top) and not _is_installed(top) and bool(top in sys.modules or find_spec(top))


def _is_own(name: str, part: object) -> bool:
    """Whether it is something that the author of a class wrote in it."""
    if name.startswith("__"):
        return isinstance(part, FunctionType) and not name.startswith("__annotate")
    return name not in BOOKKEEPING


def _is_installed(module: str | None) -> bool:
    top = (module or "__main__").partition(".")[0]
    if top == "__main__":
        return False
    if top == "inductdb" or top in sys.stdlib_module_names:
        return True
    found = sys.modules[top].__spec__ if top in sys.modules else find_spec(top)
    places = [found.origin, *(found.submodule_search_locations or ())] if found else []
    return any(place and place.startswith(LIBRARIES) for place in places)
