"""What every model provides. Its fields are the parameters of its spec."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, PrivateAttr

from inductdb.store.arrays import Floats, Indices, Mask
from inductdb.store.db.database import Database
from inductdb.store.entities.assets import Asset
from inductdb.store.entities.inputs import Inputs
from inductdb.store.entities.spaces.space import Space
from inductdb.store.entities.taxonomies import Taxonomy
from inductdb.store.jobs.routing import Needs
from inductdb.store.language.arguments import Argument as Argument  # Plug-ins get both from here.
from inductdb.store.language.arguments import Arguments as Arguments
from inductdb.workers.backends.machine import Machine
from inductdb.workers.modelling import accumulators, plugins
from inductdb.workers.modelling.scores import Scores

NO_NEGATIVES = "the model cannot use a negative premise; bayes, context, nli and llm can"
STORED = (Space, Taxonomy, Asset)
"""A field of one of these types is given by name, and opened from the store."""
type Rehearsal = Callable[[Model], float]
"""Runs a model on a sample of a job, and returns how many times as large the job is."""


@dataclass(frozen=True)
class Training:
    """What a model's numbers were fitted to, so that they can be fitted again without a study."""

    sets: list[str]
    by: list[str] = field(default_factory=list)
    level: dict[str, str | None] = field(default_factory=dict)
    """The level of each factor, if only its answers were used."""
    specs: list[str] = field(default_factory=list)
    """As given to `fit`, each without the numbers that were free. By default, the model's own."""


class Model(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
    )

    version: ClassVar[int] = 1
    """Raise it with any change to the code that could change a score."""
    probability: ClassVar[bool] = False
    """Whether scores lie from 0 to 1, so that the accumulators take their logits."""
    takes_negatives: ClassVar[bool] = False
    """Whether it reads negative premises. If not, it never sees an argument that has one."""
    linear: ClassVar[bool] = False
    """Whether scores are a straight-line function of its numbers, which makes fitting quick."""
    looked_up_fields: ClassVar[tuple[str, ...]] = ()
    """Fields that `complete` fills in and `pins` hands to workers. A label has them if typed."""
    source_files: ClassVar[frozenset[plugins.SourceFile]] = frozenset()
    """For a plug-in, its source files as they were when Python read them."""

    direction: Literal["forward", "both"] = "forward"
    choice: Literal["scores", "accumulators"] = "scores"

    _db: Database = PrivateAttr()
    _machine: Machine = PrivateAttr()

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        cls.source_files = cls.source_files | plugins.source_files(cls)

    @abstractmethod
    def score(self, arguments: Arguments) -> Scores:
        """A number or a reason for each argument, as from `Scores.of(values)`.

        Iterating `arguments` gives each as an `Argument`. No score may depend on the others.
        """

    @classmethod
    def complete(cls, db: Database, given: dict[str, str]) -> dict[str, str]:
        """Fill in parameters whose default depends on the others."""
        return given

    def explain(self, argument: Arguments) -> pd.DataFrame | None:
        """For one argument, each `feature` and its `share` of the score."""
        return None

    def parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in type(self).model_fields}

    def identity(self) -> dict[str, Any]:
        """All that can change a score, beside the kind and version. The fingerprint covers it."""
        return {
            name: value.digest if isinstance(value, STORED) else value
            for name, value in self.parameters().items()
        }

    def own_code(self) -> object:
        """What stands for its code, unless it is built in."""
        return sorted(file.digest for file in self.source_files)

    def pins(self) -> dict[str, str]:
        """Parameters that were looked up here, and that a worker must not look up afresh."""
        return {}

    def outside_inputs(self) -> Inputs:
        """What it reads from outside the store. Its scores are current while that is the same."""
        return {name: then for file in self.source_files for name, then in file.inputs().items()}

    def reads_property(self) -> bool:
        """If not, each result for a worded property says that it was taken as blank."""
        return False

    def compares(self) -> bool:
        """Whether the options of a choice affect each other's scores."""
        return self.choice == "accumulators"

    def fitted_on(self) -> list[str]:
        """The sets that it was chosen or fitted on. `evaluate` marks its figures on those."""
        return []

    def training(self) -> Training | None:
        """If its numbers were fitted, how. `leaderboard` then fits them without each study."""
        return None

    def chosen_on(self) -> list[str]:
        """The sets that its form or constants were chosen on, which no new fit can undo."""
        return self.fitted_on()

    def sources(self) -> list[int]:
        """The ids of stored entries that it reads, other than through its own fields."""
        return []

    def needs(self) -> Needs:
        """What a worker must offer to compute it, and whether a GPU would help."""
        return Needs()

    def computed_in(self) -> str | None:
        """What a neural model computes in. It is recorded with each batch."""
        return self._machine.hardware.precision if self.needs().gpu else None

    def batch_size(self) -> int:
        """How many arguments `score` gets at once, at most."""
        return 10_000

    def vectors_needed(self, names: Callable[[], list[str]]) -> list[tuple[Space, list[str]]]:
        """Any-word spaces, each with the items that need a vector before these names are scored."""
        return []

    def cautions(self, names: Callable[[], list[str]]) -> list[str]:
        """What the user should know of the scores of arguments with these names."""
        return []

    def announce(self, rehearse: Rehearsal) -> str | None:
        """What the user should know before a job starts."""
        return None

    def changed(self, **parameters: float) -> Self:
        """The same model at other values of its parameters."""
        model = self.model_validate(self.parameters() | parameters)
        model._db, model._machine = self._db, self._machine
        return model

    def predict(self, arguments: Arguments) -> Scores:
        """`score`, with two-way similarity where it is asked for, and a reason for every gap."""
        scores = self._unless_negated(
            arguments, arguments.negative_counts() > 0, lambda some, _: self.score(some)
        )
        if self.direction == "both":
            rows = np.flatnonzero(arguments.similarity & (arguments.counts() == 1))
            pairs = arguments.take(rows)
            turned = replace(
                pairs, premises=pairs.conclusion[:, None], conclusion=pairs.premises[:, 0]
            )
            back = self.score(turned)
            scores.values[rows] = (scores.values[rows] + back.values) / 2
            scores.inherit_failures(back, rows)
        return scores.refuse_rest("the formula has no finite value for this argument")

    def choose(self, options: Arguments, choice: Indices) -> Scores:
        """Score the options of choices together. Those of one choice are adjacent."""
        return accumulators.choose(options, choice, self.score, self.evidence)

    def predict_choices(self, options: Arguments, choice: Indices) -> Scores:
        """`choose`, for the choices that it can read every option of."""
        negated = np.isin(choice, choice[options.negative_counts() > 0])
        return self._unless_negated(
            options, negated, lambda some, rows: self.choose(some, choice[rows])
        )

    def _unless_negated(
        self, arguments: Arguments, negated: Mask, score: Callable[[Arguments, Any], Scores]
    ) -> Scores:
        if self.takes_negatives or not negated.any():
            return score(arguments, slice(None))
        scores = Scores.empty(len(arguments))
        scores.refuse(negated, NO_NEGATIVES)
        if len(rows := np.flatnonzero(~negated)):
            scores.put(rows, score(arguments.take(rows), rows))
        return scores

    def predict_rows(self, arguments: Arguments, choice: Indices) -> Scores:
        """Score a set's rows as `score` stores them. `choice` numbers the choices, or is -1."""
        if not self.compares():
            return self.predict(arguments)
        scores = Scores.empty(len(arguments))
        if len(alone := np.flatnonzero(choice < 0)):
            scores.put(alone, self.predict(arguments.take(alone)))
        if len(options := np.flatnonzero(choice >= 0)):
            scores.put(options, self.predict_choices(arguments.take(options), choice[options]))
        return scores

    def evidence(self, scores: Floats) -> Floats:
        """What the accumulators make of this model's scores."""
        return logit(scores) if self.probability else scores


def logit(probabilities: Floats) -> Floats:
    """NaN for what is no probability, such as a negative cosine."""
    clipped = np.clip(probabilities, 1e-12, 1 - 1e-12)
    return np.where(probabilities < -1e-6, np.nan, np.log(clipped / (1 - clipped)))
