"""Plug-ins, and their source files, which are part of their models' fingerprints."""

import ast
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from inductdb.store.entities.inputs import Inputs, path_digest


@cache
def installed() -> dict[str, EntryPoint]:
    """Every kind of model that is built in, or that a package adds."""
    return {point.name: point for point in entry_points(group="inductdb.models")}


@dataclass(frozen=True)
class SourceFile:
    """A file as it was when Python read it. `root` is the folder that holds the plug-in."""

    plug_in: str
    root: Path
    path: Path
    digest: str

    def has_changed(self) -> bool:
        return path_digest(self.path) not in (None, self.digest)

    def inputs(self) -> Inputs:
        """By its place in the plug-in too, which is the same wherever that is installed."""
        relative = self.path.relative_to(self.root).as_posix()
        return {f"file {self.path}": self.digest, f"code {self.plug_in} {relative}": self.digest}


def source_files(model: Callable[..., object]) -> set[SourceFile]:
    """Each file of the package or module that defines a class or function.

    The modules beside it that it imports count too, unless another distribution installed them.
    """
    top = model.__module__.partition(".")[0]
    file = getattr(sys.modules.get(model.__module__), "__file__", None)
    if top == "inductdb" or file is None:
        return set()
    path = Path(file).absolute()
    root = path.parents[model.__module__.count(".") + (path.stem == "__init__")]
    packaged = _installed_with(top, path)
    found: list[Path] = []
    waiting, seen = [top], {"inductdb"}
    while waiting:
        if (name := waiting.pop()) in seen:
            continue
        seen.add(name)
        if packaged and name not in packaged:
            continue
        for source in (*root.glob(f"{name}.py"), *root.glob(f"{name}/**/*.py")):
            found.append(source)
            waiting += _imported(source)
    return {
        SourceFile(top, root, source, digest) for source in found if (digest := path_digest(source))
    }


def _installed_with(top: str, path: Path) -> set[str]:
    """The top-level names of the distribution that installed a file. None if it is editable."""
    for point in installed().values():
        if point.dist and point.module.partition(".")[0] == top:
            files = point.dist.files or []
            if path in (Path(str(file.locate())).absolute() for file in files):
                return {file.parts[0].removesuffix(".py") for file in files}
    return {top} if "site-packages" in path.parts else set()


def _imported(source: Path) -> list[str]:
    try:
        nodes = list(ast.walk(ast.parse(source.read_bytes())))
    except SyntaxError:  # Then nothing imports it.
        return []
    names = [alias.name for n in nodes if isinstance(n, ast.Import) for alias in n.names]
    names += [n.module or "" for n in nodes if isinstance(n, ast.ImportFrom) and not n.level]
    return [name.partition(".")[0] for name in names]
