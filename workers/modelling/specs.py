"""From a spec, such as `scm:space=leuven,alpha=0.3`, to a model with its label and fingerprint."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any, get_args

import pandas as pd
from pydantic import ValidationError

from inductdb.store.db.database import Database
from inductdb.store.entities import catalogue
from inductdb.store.entities.inputs import path_digest
from inductdb.store.entities.labels import short_label
from inductdb.store.entities.models import ModelRecord
from inductdb.store.entities.spaces.kinds import open_space
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InductDBError, InputError, unknown
from inductdb.store.jobs.routing import Needs
from inductdb.workers.backends.machine import Machine
from inductdb.workers.modelling.fingerprints import fingerprint
from inductdb.workers.modelling.model import STORED, Model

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
        return Needs((f"the model {self.record.kind}", *own.requires), own.gpu)


@cache
def kinds() -> dict[str, EntryPoint]:
    """Every installed model, built in or not."""
    return {point.name: point for point in entry_points(group="inductdb.models")}


def list_kinds() -> pd.DataFrame:
    rows = []
    for kind, point in sorted(kinds().items()):
        model = point.load()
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
    return kind + ":" * bool(keys) + ",".join(f"{key}={parameters[key]}" for key in keys)


def build(db: Database, spec: str, machine: Machine | None = None) -> Built:
    if spec.startswith("imported:"):
        raise InputError(f"{spec} was computed elsewhere. Add to it with `import predictions`.")
    kind, given = parse(spec)
    for stored, model_kind in BY_NAME.items():
        if kind not in kinds() and catalogue.lookup(db, stored, kind):
            kind, given = model_kind, given | {stored: kind}
    if kind not in kinds():
        raise unknown("model", kind, kinds())
    model_class: type[Model] = kinds()[kind].load()
    if any(
        path_digest(path) not in (None, then) for path, then in model_class.source_files.items()
    ):
        raise InductDBError(
            f"The code of the model {kind} has changed since this process loaded it. "
            "Restart Python, or the worker."
        )
    typed, given = given, model_class.complete(db, given)
    model = _construct(db, kind, given)
    model._db, model._machine = db, machine or Machine()

    shown, exact, sources, pinned = {}, {}, model.sources(), model.sources()
    lacking = []
    for name, value in model.parameters().items():
        if isinstance(value, STORED):
            exact[name] = value.entry.pinned_name
            shown[name] = exact[name] if "@" in given.get(name, "") else value.entry.name
            sources.append(value.entry.id)
            pinned += [value.entry.id] * ("@" in shown[name])
        elif value is None and (stored_type := _stored_type(model_class, name)):
            exact[name] = ""
            if name in given:
                shown[name] = ""
            elif name not in model.optional_extras:
                lacking.append(stored_type.entry_kind)
        elif name in model.looked_up_fields and name not in typed:
            continue
        elif value != model_class.model_fields[name].default or name in model.looked_up_fields:
            exact[name] = shown[name] = str(value).removesuffix(".0" * isinstance(value, float))
    # What the spec names outright, as with `server=`, cannot change under its label.
    inputs = {k: v for k, v in model.outside_inputs().items() if k.partition(" ")[0] not in typed}
    record = ModelRecord(
        kind,
        fingerprint(kind, model),
        unparse(kind, shown),
        unparse(kind, exact | model.pins()),
        sources,
        pinned,
        lacking,
        inputs,
        model.reads_property(),
        model.compares(),
        model.fitted_on(),
    )
    return Built(model, record, short_label(db, record.label))


def _stored_type(model: type[Model], field: str) -> Any:
    annotation = model.model_fields[field].annotation
    types = (t for t in get_args(annotation) or [annotation] if isinstance(t, type))
    return next((t for t in types if issubclass(t, STORED)), None)


def _construct(db: Database, kind: str, given: dict[str, str]) -> Model:
    model: type[Model] = kinds()[kind].load()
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
