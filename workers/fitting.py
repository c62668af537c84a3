"""Fitting a model's parameters, or a blend of models, to ratings and choices together."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from inductdb.store import catalogue
from inductdb.store.analysis.folds import Fold, folds_of
from inductdb.store.analysis.results import Results
from inductdb.store.database import Database
from inductdb.store.errors import InputError
from inductdb.store.names import several
from inductdb.store.progress import log, progress
from inductdb.store.queries import find_sets
from inductdb.workers.arguments import Arguments, Floats
from inductdb.workers.machine import Machine
from inductdb.workers.scoring import ensure_vectors
from inductdb.workers.specs import Built, build, kinds, parse, unparse
from inductdb.workers.vector_model import VectorModel

FEWEST_ROWS = 5
STEP, DECIMALS = 0.25, 2


class Blend:
    """Models whose free parameters, followed by their weights, make one vector."""

    def __init__(self, parts: list[Built], specs: list[str], arguments: Arguments) -> None:
        self.parts, self.arguments = parts, arguments
        self.free = [
            (n, name)
            for n, (part, spec) in enumerate(zip(parts, specs, strict=True))
            for name, field in type(part.model).model_fields.items()
            if field.annotation is float and name not in parse(spec)[1]
        ]
        weights = len(parts) if len(parts) > 1 else 0
        self.start = [getattr(parts[n].model, name) for n, name in self.free] + [0.5] * weights
        self.bounds = [self._bounds(n, name) for n, name in self.free] + [(0.0, 1.0)] * weights
        self._predict = lru_cache(maxsize=4096)(self._predict_afresh)
        self.usable = np.isfinite(np.sum(self.columns(np.array(self.start)), axis=0))

    def _bounds(self, part: int, name: str) -> tuple[float, float]:
        low, high = -np.inf, np.inf
        for limit in type(self.parts[part].model).model_fields[name].metadata:
            low = max(low, getattr(limit, "ge", low), getattr(limit, "gt", low - 1) + 0.01)
            high = min(high, getattr(limit, "le", high), getattr(limit, "lt", high + 1) - 0.01)
        return low, high

    def parameters(self, point: Floats, part: int) -> dict[str, float]:
        values = zip(self.free, point.round(DECIMALS).tolist(), strict=False)
        return {name: value for (n, name), value in values if n == part}

    def _predict_afresh(self, part: int, **parameters: float) -> Floats:
        return self.parts[part].model.changed(**parameters).predict(self.arguments).values

    def columns(self, point: Floats) -> Floats:
        return np.array(
            [self._predict(n, **self.parameters(point, n)) for n in range(len(self.parts))]
        )

    def weights(self, point: Floats) -> tuple[Floats, float]:
        """What each model's score is multiplied by, and what is then added."""
        if len(self.parts) == 1:
            return np.ones(1), 0.0
        columns, shares = self.columns(point)[:, self.usable], point[len(self.free) :] + 1e-9
        weights = shares / shares.sum() / np.maximum(columns.std(axis=1), 1e-12)
        return weights, -float(weights @ columns.mean(axis=1))

    def scores(self, point: Floats) -> Floats:
        return np.nan_to_num(self.weights(point)[0] @ self.columns(point))

    def best(self, folds: list[Fold]) -> Floats:
        """The point with the best mean fit. Each data set counts the same."""

        def loss(point: Floats) -> float:
            scores = self.scores(point)
            return -float(np.mean([fold.fit(scores) for fold in folds]))

        # The start is mid-range and not the defaults, which may have been chosen on these data.
        start = np.array(
            [
                sum(b) / 2 if np.isfinite(b).all() else s
                for s, b in zip(self.start, self.bounds, strict=True)
            ]
        )
        simplex = np.vstack([start, start + STEP * np.eye(len(start))])
        options = {"initial_simplex": simplex, "xatol": 0.02, "fatol": 1e-3}
        result = minimize(loss, start, method="Nelder-Mead", bounds=self.bounds, options=options)
        return np.asarray(result.x)

    def specs(self, point: Floats) -> list[str]:
        exact = (parse(part.record.spec) for part in self.parts)
        return [
            unparse(kind, given | {k: f"{v:g}" for k, v in self.parameters(point, n).items()})
            for n, (kind, given) in enumerate(exact)
        ]


def fit(
    db: Database,
    sets: str | Sequence[str],
    models: str | Sequence[str],
    name: str,
    *,
    by: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Fit each number that a spec leaves out, and the weights of several models. Store the result.

    Returns only cross-validated figures. Each data set is predicted by a fit to the others, less
    their rows that share an argument with it. `by` splits sets into data sets.
    """
    catalogue.check_name(name)
    if name in kinds():
        raise InputError(f"{name!r} is a kind of model. Choose another name.")
    machine, specs, entries = Machine(), several(models), find_sets(db, sets)
    parts = [build(db, spec, machine) for spec in specs]
    lexicons = [part.model.lexicon for part in parts if isinstance(part.model, VectorModel)]
    canonical = cache(lambda item: next((x.vocabulary.get(item) for x in lexicons), None) or item)
    folds, table, keys = folds_of([Results(db, entry) for entry in entries], by, canonical)
    arguments = Arguments.of(table)
    for part in parts:
        ensure_vectors(db, part.model.vectors_needed(lambda: arguments.names), machine)
    blend = Blend(parts, specs, arguments)
    if not blend.start:
        raise InputError("There is nothing to fit. Leave a number out of the spec, or add a model.")
    folds = _large_enough([fold.where(blend.usable) for fold in folds])
    results = []
    with progress("Fitting", len(folds) + 1) as advance:
        for fold in folds:
            unseen = ~np.isin(keys, keys[fold.arguments])
            others = _large_enough([other.where(unseen) for other in folds])
            if not others:
                raise InputError(
                    "Cross-validation needs two data sets with different arguments. "
                    "Name more sets, or split one with --by COLUMN."
                )
            point = blend.best(others)
            heading = {
                "stimulus_set": fold.stimulus_set,
                "left_out": fold.group,
                "n": len(fold.human),
            }
            results.append(heading | fold.figures(blend.scores(point)) | _described(blend, point))
            advance(1)
        if not results:
            raise InputError(f"No data set has {FEWEST_ROWS} rows that all the models can score.")
        point = blend.best(folds)
    weights, offset = blend.weights(point)
    formula = {
        "parts": list(zip(blend.specs(point), weights.tolist(), strict=True)),
        "offset": offset,
    }
    details = formula | {"fitted on": [mark for e in entries for mark in (e.name, e.digest)]}
    with db.transaction():
        entry, _ = catalogue.add(db, "fit", name, catalogue.digest_of(details), details)
    fitted = ", ".join(f"{key}={value:g}" for key, value in _described(blend, point).items())
    log.info("Stored %s, fitted on all: %s. Use it as --model %s.", entry.pinned_name, fitted, name)
    table, parameters = pd.DataFrame(results), list(_described(blend, point))
    return table[[*table.columns.drop(parameters), *parameters]]


def _large_enough(folds: list[Fold]) -> list[Fold]:
    return [fold for fold in folds if len(fold.human) >= FEWEST_ROWS]


def _described(blend: Blend, point: Floats) -> dict[str, float]:
    shares, many = point[len(blend.free) :], len(blend.parts) > 1
    values = {
        f"{name} {n + 1}" if many else name: value
        for n in range(len(blend.parts))
        for name, value in blend.parameters(point, n).items()
    }
    return values | {
        f"weight {n}": round(w / (shares.sum() or 1), 3) for n, w in enumerate(shares, 1)
    }
