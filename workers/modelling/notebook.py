"""Models that are defined in a notebook or a script. They exist in its process alone."""

import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, ClassVar

from inductdb.store.arrays import Indices
from inductdb.store.entities.inputs import IN_MEMORY, Inputs
from inductdb.store.errors import InductDBError, InputError
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.code_digests import code_digest
from inductdb.workers.modelling.functions import model_of
from inductdb.workers.modelling.model import Model
from inductdb.workers.modelling.plugins import installed
from inductdb.workers.modelling.scores import Scores

Definition = type[Model] | Callable[..., Any]
Models = str | Definition | Iterable[str | Definition]
"""Specs, or the classes and functions themselves."""
DEFINED: dict[str, Defined] = {}


class OwnCodeError(InductDBError):
    """Trying again cannot cure it. Its cause is what the user's code raised."""


@dataclass
class Defined:
    name: str
    given: Definition
    before_scoring: dict[str, str] = field(default_factory=dict)
    """Scoring may change what the code refers to, such as a cache, but that is no new model."""

    def __post_init__(self) -> None:
        module = getattr(sys.modules.get(self.given.__module__), "__dict__", {})
        scope = getattr(self.given, "__globals__", module)
        self._scope = scope if getattr(self.given, "__qualname__", None) == self.name else {}
        self._then = self._scope.get(self.name)

    def newest(self) -> Definition:
        """Running a cell again defines the name anew."""
        if callable(now := self._scope.get(self.name)) and now is not self._then:
            self.given = self._then = now
        return self.given

    def digest(self) -> str:
        digest = code_digest(self.newest())
        return self.before_scoring.get(digest, digest)

    @contextmanager
    def scoring(self) -> Iterator[None]:
        before = self.digest()
        try:
            yield
        except InductDBError:
            raise
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = ([f for f in frames if "site-packages" not in f.filename] or frames)[-1]
            where = f"in {frame.name}, at line {frame.lineno} of {frame.filename}"
            raise OwnCodeError(f"The model {self.name} raised {error!r}, {where}.") from error
        finally:
            self.before_scoring[code_digest(self.newest())] = before

    def load(self) -> type[Model]:
        given = self.newest()
        base = given if isinstance(given, type) else model_of(given, self.name)
        if not issubclass(base, Model):
            raise InputError(f"The class {self.name} must extend workers.Model or VectorModel.")
        if inspect.isabstract(base):
            raise InputError(
                f"The class {self.name} needs a method {min(base.__abstractmethods__)}."
            )
        facts = {"__doc__": base.__doc__, "__module__": __name__}
        model: type[InMemory] = type(self.name, (InMemory, base), facts)
        model.defined, model.source_files = self, frozenset()
        return model


class InMemory(Model):
    """Goes before the user's class, and makes its fingerprint follow the code."""

    defined: ClassVar[Defined]

    def predict(self, arguments: Arguments) -> Scores:
        with self.defined.scoring():
            return super().predict(arguments)

    def predict_choices(self, options: Arguments, choice: Indices) -> Scores:
        with self.defined.scoring():
            return super().predict_choices(options, choice)

    def own_code(self) -> object:
        return self.defined.digest()

    def outside_inputs(self) -> Inputs:
        return super().outside_inputs() | {f"memory {self.defined.name}": self.defined.digest()}


def add_model[T: Definition](definition: T, name: str | None = None) -> T:
    """Let specs in this process name a `definition`, which is a function or a `Model` class.

    `name` is its kind, by default its own name. Returns the definition, so it can be a decorator.
    """
    name = name or getattr(definition, "__name__", "")
    if not callable(definition):
        raise InputError(
            f"Give a model as a spec, a function or a class, and not as {definition!r:.60}."
        )
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError("Give this model a name, as in workers.add_model(function, 'mine').")
    if name in (*installed(), "imported", "people"):
        raise InputError(f"There is a model called {name} already. Give yours another name.")
    known = DEFINED[name].before_scoring if name in DEFINED else {}
    defined = Defined(name, definition, known)
    defined.load()
    DEFINED[name], IN_MEMORY[name] = defined, defined.digest
    return definition


def specs_of(models: Models) -> list[str]:
    """Each model as a spec, once. A function or class is added, and goes by its name."""
    many = (
        models if isinstance(models, Iterable) and not isinstance(models, str | Model) else [models]
    )
    specs: dict[str, object] = {}
    for one in many:
        spec = one if isinstance(one, str) else _name_of(one)
        if callable(other := specs.setdefault(spec, one)) and callable(one) and other is not one:
            raise InputError(f"Two of these models are called {spec}. Name each with add_model.")
    return list(specs)


def _name_of(definition: Definition) -> str:
    for name, defined in reversed(DEFINED.items()):
        if defined.given is definition:
            return name
    return add_model(definition).__name__
