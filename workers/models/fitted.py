"""What `inductdb fit` stores."""

from collections.abc import Callable
from functools import cached_property
from itertools import batched
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from inductdb.store.arrays import Floats, Indices
from inductdb.store.entities import catalogue
from inductdb.store.entities.assets import Fit
from inductdb.store.entities.inputs import Inputs
from inductdb.store.entities.spaces.space import Space
from inductdb.store.errors import InputError
from inductdb.store.jobs.routing import Needs
from inductdb.store.language.arguments import Arguments
from inductdb.store.language.names import several
from inductdb.workers.modelling.model import Model, Rehearsal, Training
from inductdb.workers.modelling.scores import Scores
from inductdb.workers.modelling.specs import Built, build, kinds, parse, unparse


class Fitted(Model):
    """A model at its fitted parameters, or a weighted sum of such models' z-scores."""

    takes_negatives: ClassVar[bool] = True  # Each part has its own say.

    fit: Fit

    @cached_property
    def parts(self) -> list[tuple[Built, float]]:
        entry = self.fit.entry
        for spec, _ in entry.details["parts"]:
            if (kind := parse(spec)[0]) not in kinds():
                raise InputError(
                    f"The fit {entry.name} is of the model {kind}, which is not here. Install its "
                    f"plug-in, or in its notebook, run workers.add_model({kind})."
                )
        parts = [(build(self._db, spec, self._machine), w) for spec, w in entry.details["parts"]]
        # Format 0001 let what a fit reads be removed, and its name be used again.
        if any(source > entry.id for part, _ in parts for source in part.record.sources):
            raise InputError(f"What the fit {entry.name} reads has been removed. Fit it again.")
        return parts

    def score(self, arguments: Arguments) -> Scores:
        return self._summed(arguments, np.full(len(arguments), -1))

    def choose(self, options: Arguments, choice: Indices) -> Scores:
        """Each part decides a choice as it did in the fit, unless none of them compares options."""
        if self._parts_compare():
            return self._summed(options, choice)
        return super().choose(options, choice)

    def _summed(self, arguments: Arguments, choice: Indices) -> Scores:
        total = Scores.of(np.full(len(arguments), self.fit.entry.details["offset"]))
        for part, weight in self.parts:
            scores = part.model.predict_rows(arguments, choice)
            total.values[:] += weight * scores.values
            total.inherit_failures(scores, np.arange(len(arguments)))
        return total

    def _parts_compare(self) -> bool:
        return any(part.record.compares for part, _ in self.parts)

    def compares(self) -> bool:
        return self._parts_compare() or super().compares()

    def outside_inputs(self) -> Inputs:
        return {name: then for part, _ in self.parts for name, then in part.record.inputs.items()}

    def computed_in(self) -> str | None:
        return min(filter(None, (part.model.computed_in() for part, _ in self.parts)), default=None)

    def explain(self, argument: Arguments) -> pd.DataFrame | None:
        return self.parts[0][0].model.explain(argument) if len(self.parts) == 1 else None

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"parts": [part.record.fingerprint for part, _ in self.parts]}

    def reads_property(self) -> bool:
        return any(part.record.reads_property for part, _ in self.parts)

    def fitted_on(self) -> list[str]:
        earlier = (name for part, _ in self.parts for name in part.record.fitted_on)
        return sorted({*self.fit.entry.details["fitted on"], *earlier})

    def training(self) -> Training:
        """Format 0001 did not record which numbers were free, so there all count as free."""
        details, specs = self.fit.entry.details, []
        for n, (part, _) in enumerate(self.parts):
            kind, given = parse(details["parts"][n][0])
            numbers = {k: f"{v:g}" for k, v in part.model.parameters().items() if type(v) is float}
            free = details["free"][n] if "free" in details else numbers
            specs.append(
                unparse(kind, {k: v for k, v in (numbers | given).items() if k not in free})
            )
        sets = []
        for name, digest in batched(details["fitted on"], 2, strict=True):
            seen = (v for v in catalogue.versions(self._db, "set", name) if v.digest == digest)
            sets.append(next((version.pinned_name for version in seen), name))
        return Training(sets, details.get("by", []), details.get("level", {}), specs)

    def chosen_on(self) -> list[str]:
        models = [part.model for part, _ in self.parts]
        return [name for model in models for name in (*model.chosen_on(), *model.fitted_on())]

    def sources(self) -> list[int]:
        return [source for part, _ in self.parts for source in part.record.sources]

    def needs(self) -> Needs:
        needs = [part.needs for part, _ in self.parts]
        return Needs(tuple({r for n in needs for r in n.requires}), any(n.gpu for n in needs))

    def batch_size(self) -> int:
        return min(part.model.batch_size() for part, _ in self.parts)

    def cautions(self, names: Callable[[], list[str]]) -> list[str]:
        said = several(said for part, _ in self.parts for said in part.model.cautions(names))
        entry, code = self.fit.entry, [part.model.own_code() for part, _ in self.parts]
        if entry.details.get("code") not in (None, catalogue.digest_of(code)):
            said.append(f"The numbers of {entry.name} were fitted to other code. Fit it again")
        return said

    def vectors_needed(self, names: Callable[[], list[str]]) -> list[tuple[Space, list[str]]]:
        return [need for part, _ in self.parts for need in part.model.vectors_needed(names)]

    def announce(self, rehearse: Rehearsal) -> str | None:
        return " ".join(filter(None, (part.model.announce(rehearse) for part, _ in self.parts)))

    def evidence(self, scores: Floats) -> Floats:
        return self.parts[0][0].model.evidence(scores) if len(self.parts) == 1 else scores
