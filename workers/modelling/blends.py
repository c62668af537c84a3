"""Models whose free parameters, followed by their weights, make one point to search for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from inductdb.store.analysis.search import Parameter
from inductdb.store.analysis.statistics import deviation
from inductdb.store.arrays import Floats, Indices, rescaled
from inductdb.store.language.arguments import Arguments
from inductdb.workers.modelling.specs import Built, parse, unparse
from inductdb.workers.modelling.vector_model import VectorModel

DECIMALS = 3


@dataclass
class Blend:
    """`choice` numbers the choice that each of the arguments is an option of, or is -1."""

    parts: list[Built]
    typed_specs: list[str]
    arguments: Arguments
    choice: Indices
    afresh: bool = False
    """Whether to do without the defaults of models that were shipped fitted."""

    def __post_init__(self) -> None:
        self.free = [
            (n, name)
            for n, (part, spec) in enumerate(zip(self.parts, self.typed_specs, strict=True))
            for name, field in type(part.model).model_fields.items()
            if field.annotation is float and name not in parse(spec)[1]
        ]
        # Each model but the last takes its share of what those before it have left.
        shares = [Parameter(1 / left, 0, 1) for left in range(len(self.parts), 1, -1)]
        self.parameters = [self._parameter(n, name) for n, name in self.free] + shares
        self._predict: Callable[..., Floats] = lru_cache(maxsize=256)(self._predict_afresh)
        defaults = np.array([parameter.default for parameter in self.parameters])
        self.usable = np.isfinite(self._columns(defaults).sum(axis=0))

    def _parameter(self, part: int, name: str) -> Parameter:
        model = self.parts[part].model
        low, high = -np.inf, np.inf
        for limit in type(model).model_fields[name].metadata:
            low = max(low, getattr(limit, "ge", low), getattr(limit, "gt", low - 1) + 0.01)
            high = min(high, getattr(limit, "le", high), getattr(limit, "lt", high + 1) - 0.01)
        # A default that was itself fitted would let in the data that are being left out.
        is_fitted = self.afresh and model.training() and np.isfinite(low)
        return Parameter(low if is_fitted else getattr(model, name), low, high)

    def _values(self, point: Floats, part: int) -> dict[str, float]:
        values = zip(self.free, point.tolist(), strict=False)
        return {name: value for (n, name), value in values if n == part}

    def _predict_afresh(self, part: int, **values: float) -> Floats:
        model = self.parts[part].model.changed(**values)
        return model.predict_rows(self.arguments, self.choice).values

    def _column(self, point: Floats, part: int) -> Floats:
        values, model = self._values(point, part), self.parts[part].model
        if not (model.linear and values) or model.compares():
            return self._predict(part, **values)
        # A straight line is known from one point, and one more for each parameter.
        spans = {
            name: p.span
            for (n, name), p in zip(self.free, self.parameters, strict=False)
            if n == part
        }
        corner = {name: low for name, (low, _) in spans.items()}
        column = base = self._predict(part, **corner)
        for name, (low, high) in spans.items():
            slope = (self._predict(part, **corner | {name: high}) - base) / (high - low)
            column = column + (values[name] - low) * slope
        return column

    def _columns(self, point: Floats) -> Floats:
        parts = range(len(self.parts))
        return np.array([self._column(point, n) for n in parts])

    def _shares(self, point: Floats) -> Floats:
        taken = np.append(point[len(self.free) :], 1)
        return np.asarray(taken * np.cumprod(np.append(1, 1 - taken[:-1])))

    def weights(self, point: Floats) -> tuple[Floats, float]:
        """What each model's score is multiplied by, and what is then added."""
        if len(self.parts) == 1:
            return np.ones(1), 0.0
        columns = self._columns(point)[:, self.usable]
        spreads = np.array([deviation(column) for column in columns])
        varied = spreads > 1e-9 * np.abs(columns).max(axis=1)
        weights = self._shares(point) / np.where(varied, spreads, np.inf)
        return weights, -float(weights @ columns.mean(axis=1))

    def scores(self, point: Floats) -> Floats:
        return np.asarray(rescaled(np.nan_to_num(self.weights(point)[0] @ self._columns(point))))

    def specs(self, point: Floats) -> list[str]:
        """Each model's spec at this point, with every version pinned."""
        exact = (parse(part.record.spec) for part in self.parts)
        return [
            unparse(kind, given | {k: f"{v:g}" for k, v in self._values(point, n).items()})
            for n, (kind, given) in enumerate(exact)
        ]

    def free_names(self) -> list[list[str]]:
        """For each model, the parameters that are fitted."""
        return [[name for n, name in self.free if n == part] for part in range(len(self.parts))]

    def described(self, point: Floats) -> dict[str, float]:
        """The point by name. A NaN among the weights leaves them all unknown."""
        many = len(self.parts) > 1
        values = {
            f"{name} {n + 1}" if many else name: value
            for n in range(len(self.parts))
            for name, value in self._values(point, n).items()
        }
        shares = self._shares(point)
        weights = enumerate(shares / shares.sum(), 1) if many else ()
        return values | {f"weight {n}": round(weight, DECIMALS) for n, weight in weights}


def spelling_of(parts: list[Built]) -> Callable[[str], str]:
    """Gives a name as the first model's space has it."""
    lexicon = next((p.model.lexicon for p in parts if isinstance(p.model, VectorModel)), None)
    return lambda name: (lexicon and lexicon.vocabulary.get(name)) or name
