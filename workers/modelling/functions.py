"""A plain function as a model. Its parameters with defaults are those of the spec."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
from pydantic import create_model

from inductdb.store.arrays import Floats
from inductdb.store.errors import InputError
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.model import Model
from inductdb.workers.modelling.scores import Scores
from inductdb.workers.modelling.vector_model import Block, Unscorable, VectorModel

FORMS = (
    "Write it as f(argument) to get names, or as f(premises, conclusion) to get vectors. Add "
    "`negatives` to take negative premises, and give any other parameter a default."
)


class FunctionModel(Model):
    function: ClassVar[Callable[..., Any]]
    own_parameters: ClassVar[list[str]]

    def _call_each(self, inputs: Iterable[tuple[tuple[Any, ...], Any]]) -> Scores:
        """Each of the `inputs` is what goes first, and the negative premises."""
        options = {name: getattr(self, name) for name in self.own_parameters}
        values, reasons = [], {}
        for row, (leading, negatives) in enumerate(inputs):
            more = {"negatives": negatives} if self.takes_negatives else {}
            try:
                value = type(self).function(*leading, **more, **options)
            except Unscorable as reason:
                value, reasons[row] = None, str(reason)
            values.append(np.nan if value is None else float(value))
        scores = Scores.of(values)
        scores.refuse(list(reasons), list(reasons.values()))
        return scores


class OfNames(FunctionModel):
    def score(self, arguments: Arguments) -> Scores:
        return self._call_each(((argument,), argument.negatives) for argument in arguments)

    def reads_property(self) -> bool:
        return True


class OfVectors(FunctionModel, VectorModel):
    def formula(self, block: Block) -> Scores:
        def vectors(rows: Any) -> Floats:
            return np.array(block.items.values[rows], float)  # A copy, which it may change.

        rows = zip(block.premises, block.conclusion, block.negatives, strict=True)
        return self._call_each(((vectors(p), vectors(c)), vectors(n)) for p, c, n in rows)


def model_of(function: Callable[..., Any], name: str) -> type[Model]:
    parameters = dict(inspect.signature(function, eval_str=True).parameters)
    takes_negatives = parameters.pop("negatives", None) is not None
    options = {key: p for key, p in parameters.items() if p.default is not p.empty}
    leading = len(parameters) - len(options)
    if leading not in (1, 2):
        raise InputError(f"Cannot tell what {name} takes. {FORMS}")
    base = OfNames if leading == 1 else OfVectors
    if taken := [key for key in options if key in base.model_fields or hasattr(base, key)]:
        raise InputError(f"Every model has a {taken[0]!r}. Rename that parameter of {name}.")
    fields: dict[str, Any] = {
        key: (type(p.default) if p.annotation is p.empty else p.annotation, p.default)
        for key, p in options.items()
        if isinstance(p.default, bool | int | float | str)
    }
    model: type[FunctionModel] = create_model(
        name, __base__=base, __doc__=function.__doc__, __module__=__name__, **fields
    )
    model.function, model.own_parameters = function, list(fields)
    model.takes_negatives = takes_negatives
    return model
