"""A plain function as a model. Its parameters with defaults are those of the spec."""

import inspect
import reprlib
from collections import OrderedDict
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, SupportsFloat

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
    takes: ClassVar[list[str]]
    """What it calls the argument, or the premises and then the conclusion."""

    def _call_each(self, inputs: Iterable[tuple[tuple[Any, ...], Any]]) -> Scores:
        """Each of the `inputs` is what goes first, and the negative premises."""
        options = {name: getattr(self, name) for name in self.own_parameters}
        values, reasons, signature = [], {}, inspect.signature(type(self).function)
        for row, (leading, negatives) in enumerate(inputs):
            given = dict(zip(self.takes, leading, strict=True))
            given |= {"negatives": negatives} if self.takes_negatives else {}
            call = inspect.BoundArguments(signature, OrderedDict(given | options))
            try:
                value = type(self).function(*call.args, **call.kwargs)
            except Unscorable as reason:
                value, reasons[row] = np.nan, str(reason)
            if value is None:
                value, reasons[row] = np.nan, "the function returned None"
            if not _is_number(value):
                name, gave = type(self).__name__, reprlib.repr(value)
                raise InputError(f"The model {name} must return one number, not {gave}.")
            values.append(float(value))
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


def _is_number(value: Any) -> bool:
    is_real = isinstance(value, SupportsFloat) and not isinstance(value, str | complex)
    return is_real and not getattr(value, "ndim", 0)


def model_of(function: Callable[..., Any], name: str) -> type[Model]:
    parameters = dict(inspect.signature(function, eval_str=True).parameters)
    takes_negatives = parameters.pop("negatives", None) is not None
    options = {key: p for key, p in parameters.items() if p.default is not p.empty}
    leading = [key for key in parameters if key not in options]
    if len(leading) not in (1, 2):
        raise InputError(f"Cannot tell what {name} takes. {FORMS}")
    base = OfNames if len(leading) == 1 else OfVectors
    if taken := [key for key in options if key in base.model_fields or hasattr(base, key)]:
        raise InputError(f"Every model has a {taken[0]!r}. Rename that parameter of {name}.")
    fields: dict[str, Any] = {}
    for key, p in options.items():
        default = p.default.item() if isinstance(p.default, np.generic) else p.default
        if isinstance(default, bool | int | float | str):
            fields[key] = type(default) if p.annotation is p.empty else p.annotation, default
    model: type[FunctionModel] = create_model(
        name, __base__=base, __doc__=function.__doc__, __module__=__name__, **fields
    )
    model.function, model.own_parameters = function, list(fields)
    model.takes_negatives = takes_negatives
    turned = leading[0].lower() == "conclusion" or leading[-1].lower() == "premises"
    model.takes = leading[::-1] if turned else leading
    return model
