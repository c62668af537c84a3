"""From a spec, such as `scm:space=leuven,alpha=0.3`, to a model with its label and fingerprint."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint
from typing import Any, get_args

import pandas as pd
from pydantic import ValidationError

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.labels import short_label
from inductdb.store.entities.models import ModelRecord
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InductDBError, InputError, unknown
from inductdb.store.jobs.routing import Needs
from inductdb.workers.backends.machine import Machine
from inductdb.workers.modelling.fingerprints import fingerprint
from inductdb.workers.modelling.functions import model_of
from inductdb.workers.modelling.model import STORED, Model
from inductdb.workers.modelling.notebook import DEFINED, Defined, Models, specs_of
from inductdb.workers.modelling.plugins import installed, source_files

BY_NAME = {"fit": "fitted", "network": "isc-ci"}
"""What was trained or fitted under a name can be asked for by that name alone."""


@dataclass(frozen=True)
class Built:
    model: Model
    record: ModelRecord
    label: str
    """The label as users see it."""

    @property
    def needs(self) -> Needs:
        own = self.model.needs()
        return Needs((offer(self.record.kind), *own.requires), own.gpu)


def kinds() -> dict[str, EntryPoint | Defined]:
    """Every model that is installed, or that this process has added."""
    return installed() | DEFINED


def class_of(kind: str) -> type[Model]:
    found = kinds()[kind].load()
    return found if isinstance(found, type) else _plugged_in(found, kind)


@cache  # Its files are noted once, as they were when Python read them.
def _plugged_in(function: Callable[..., Any], kind: str) -> type[Model]:
    model = model_of(function, kind)
    model.source_files = frozenset(source_files(function))
    return model


def offer(kind: str) -> str:
    """What a worker that has this kind of model says of itself."""
    return f"the model {kind}"


def list_kinds() -> pd.DataFrame:
    """Each installed `kind` of model, with its `description` and its own `parameters`."""
    rows = []
    for kind in sorted(kinds()):
        model = class_of(kind)
        own = [name for name in model.model_fields if name not in Model.model_fields]
        rows.append((kind, (model.__doc__ or "").partition("\n")[0], ", ".join(own)))
    return pd.DataFrame(rows, columns=["kind", "description", "parameters"])


def parse(spec: str) -> tuple[str, dict[str, str]]:
    kind, _, rest = spec.partition(":")
    given: dict[str, str] = {}
    for part in filter(str.strip, rest.split(",")):
        key, equals, value = map(str.strip, part.partition("="))
        if not equals or key in given:
            raise InputError(
                f"Cannot read the model {spec!r}. Write kind or kind:key=value,key=value, "
                "with each key once, as in scm:space=leuven,alpha=0.5."
            )
        given[key] = value
    return kind.strip(), given


def unparse(kind: str, parameters: dict[str, str]) -> str:
    """The space comes first, and the rest in alphabetical order."""
    keys = sorted(parameters, key=lambda key: (key != "space", key))
    pairs = ",".join(f"{key}={parameters[key]}" for key in keys)
    return f"{kind}:{pairs}" if pairs else kind


def build(db: Database, spec: str, machine: Machine | None = None) -> Built:
    """The model that a spec means now."""
    kind, typed = _resolved(db, spec)
    model_class = class_of(kind)
    if any(source.has_changed() for source in model_class.source_files):
        raise InductDBError(
            f"The code of the model {kind} has changed since this process loaded it. "
            "Restart Python, or the worker."
        )
    given = model_class.complete(db, typed)
    model = _construct(db, kind, model_class, given)
    model._db, model._machine = db, machine or Machine()
    record = _record(kind, model, typed, given)
    return Built(model, record, short_label(db, record.label))


def build_all(db: Database, specs: Models, machine: Machine) -> list[Built]:
    """The models that some specs mean, each once."""
    models = (build(db, spec, machine) for spec in specs_of(specs))
    return list({built.label: built for built in models}.values())


def _resolved(db: Database, spec: str) -> tuple[str, dict[str, str]]:
    """As `parse`, but the name of a fit or a network stands for its kind of model."""
    if spec.startswith("imported:"):
        raise InputError(f"{spec} was computed elsewhere. Add to it with `import predictions`.")
    kind, given = parse(spec)
    for stored, model_kind in BY_NAME.items():
        if kind not in kinds() and catalogue.lookup(db, stored, kind):
            kind, given = model_kind, given | {stored: kind}
    if kind not in kinds():
        raise unknown("model", kind, kinds())
    return kind, given


def _record(kind: str, model: Model, typed: dict[str, str], given: dict[str, str]) -> ModelRecord:
    """`typed` are the user's parameters, and `given` has those that `complete` added too."""
    shown, exact, defaults = {}, {}, {}
    sources, pinned, lacking = model.sources(), model.sources(), []
    for name, value in model.parameters().items():
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        if isinstance(value, STORED):
            exact[name], shown[name] = value.entry.pinned_name, value.entry.name
            sources.append(value.entry.id)
            if "@" in given.get(name, ""):
                shown[name] = exact[name]
                pinned.append(value.entry.id)
        elif value is None and (stored_type := _stored_type(type(model), name)):
            exact[name] = ""
            if name in given:
                shown[name] = ""
            else:
                lacking.append(stored_type.entry_kind)
        elif name in model.looked_up_fields:
            if name in typed:
                exact[name] = shown[name] = text
        elif value == type(model).model_fields[name].default:
            defaults[name] = text
        else:
            exact[name] = shown[name] = text
    inputs = model.outside_inputs()
    if "server" in typed:  # Named outright, it cannot change under the label.
        inputs = {name: then for name, then in inputs.items() if not name.startswith("server ")}
    return ModelRecord(
        kind=kind,
        fingerprint=fingerprint(kind, model),
        label=unparse(kind, shown),
        spec=unparse(kind, exact | model.pins()),
        defaults=unparse("", defaults).lstrip(":"),
        sources=sources,
        pinned=pinned,
        lacking=lacking,
        inputs=inputs,
        reads_property=model.reads_property(),
        compares=model.compares(),
        fitted_on=model.fitted_on(),
    )


def _stored_type(model: type[Model], field: str) -> Any:
    annotation = model.model_fields[field].annotation
    types = (t for t in get_args(annotation) or [annotation] if isinstance(t, type))
    return next((t for t in types if issubclass(t, STORED)), None)


def _construct(db: Database, kind: str, model: type[Model], given: dict[str, str]) -> Model:
    for key in given.keys() - model.model_fields.keys():
        raise unknown(f"parameter of {kind}", key, model.model_fields)
    values: dict[str, Any] = dict(given)
    for name, field in model.model_fields.items():
        if stored := _stored_type(model, name):
            # Left out, it is the store's default. Given as nothing, as in `taxonomy=`, it is none.
            reference = given.get(name, catalogue.default_name(db, stored.entry_kind))
            open_stored = open_space if stored is Space else stored.open
            values[name] = open_stored(db, reference) if reference or field.is_required() else None
    try:
        return model(**values)
    except ValidationError as error:
        raise InputError(f"Cannot use {unparse(kind, given)}: {first_problem(error)}.") from None


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    message = problem["msg"].removeprefix("Value error, ").replace("Input should", "should")
    return " ".join([*map(str, problem["loc"]), message.replace("Field required", "is needed")])
