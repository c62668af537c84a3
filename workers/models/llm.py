"""A language model as a judge: a local checkpoint, or any OpenAI-compatible endpoint."""

from functools import cached_property
from string import Template
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from inductdb.store.arrays import Floats, Indices
from inductdb.store.db.database import Database
from inductdb.store.entities import servers
from inductdb.store.entities.assets import Prompt
from inductdb.store.entities.catalogue import digest_of
from inductdb.store.entities.inputs import Inputs
from inductdb.store.jobs.routing import Needs
from inductdb.store.language.arguments import Argument, Arguments
from inductdb.store.language.prompts import TEMPLATES, placeholders
from inductdb.workers.backends.chat_replies import NoAnswer
from inductdb.workers.backends.respondents import (
    LocalRespondent,
    RemoteRespondent,
    Respondent,
    Tally,
)
from inductdb.workers.modelling.grouping import groups
from inductdb.workers.modelling.model import Model, Rehearsal, logit
from inductdb.workers.modelling.scores import Scores
from inductdb.workers.modelling.text_model import TextModel

YES_NO = {word: [word, word.title(), word.upper()] for word in ("yes", "no")}
RATINGS = {str(rating): [str(rating)] for rating in range(101)}


class LanguageJudge(TextModel):
    """A language model's P(yes), its rating from 0 to 100, or its forced choice."""

    looked_up_fields: ClassVar[tuple[str, ...]] = ("server",)

    endpoint: str = ""
    server: str = ""
    answer: Literal["yes-no", "rating", "choice"] = "yes-no"
    prompt: Prompt | None = None

    @classmethod
    def complete(cls, db: Database, given: dict[str, str]) -> dict[str, str]:
        if given.get("endpoint") and "server" not in given:
            return given | {"server": servers.server_to_ask(db, given["endpoint"])}
        return super().complete(db, given)

    @model_validator(mode="after")
    def _check_prompt(self) -> Self:
        used = placeholders(self.templates[0])
        if (used == {"options"}) != (self.answer == "choice") or used > {"options"}:
            raise ValueError("a prompt for answer=choice has $options alone, and no other has it")
        return self

    @cached_property
    def templates(self) -> tuple[str, str]:
        own = self.prompt and self.prompt.entry.details["text"]
        return (own, own) if own else TEMPLATES[self.answer]

    def score(self, arguments: Arguments) -> Scores:
        scores = Scores.empty(len(arguments))
        if self.answer == "choice":
            return scores.refuse_rest("answer=choice needs a choice between arguments")
        prompts = [
            Template(self.templates[a.similarity]).substitute(self._parts(a)) for a in arguments
        ]
        outcomes = self.respondent.ask(prompts, YES_NO if self.answer == "yes-no" else RATINGS)
        for row, outcome in enumerate(outcomes):
            if isinstance(outcome, NoAnswer):
                scores.refuse(row, str(outcome), passing=bool(self.endpoint))
            elif self.answer == "yes-no":
                scores.values[row] = outcome["yes"]
            else:
                scores.values[row] = sum(float(rating) * p for rating, p in outcome.items())
        return scores

    def choose(self, options: Arguments, choice: Indices) -> Scores:
        if self.answer != "choice":
            return super().choose(options, choice)
        scores, offered = Scores.empty(len(options)), list(options)
        for letters in ("AB", "ABC"):
            choices = [rows for rows in groups(choice) if len(rows) == len(letters)]
            prompts = [self._menu([offered[row] for row in rows]) for rows in choices]
            outcomes = self.respondent.ask(prompts, {letter: [letter] for letter in letters})
            for rows, outcome in zip(choices, outcomes, strict=True):
                if isinstance(outcome, NoAnswer):
                    scores.refuse(rows, str(outcome), passing=bool(self.endpoint))
                else:
                    scores.values[rows] = [outcome[letter] for letter in letters]
        return scores

    def _parts(self, argument: Argument) -> dict[str, str]:
        premises = self.wording.given(argument)
        conclusion = self.wording.claim([argument.conclusion], argument.property)
        whole = self.wording.argument(argument)
        return {"premises": premises, "conclusion": conclusion, "argument": whole}

    def _menu(self, options: list[Argument]) -> str:
        lines = (
            f"{'ABC'[n]}. {self._parts(option)['argument']}" for n, option in enumerate(options)
        )
        return Template(self.templates[options[0].similarity]).substitute(options="\n".join(lines))

    @cached_property
    def weights(self) -> str:
        if not self.endpoint:
            return super().weights
        server = f" on {self.server}" if self.server else ""
        return f"{self.model} at {self.endpoint} {self.revision}{server}"

    @cached_property
    def respondent(self) -> Respondent:
        """Specs that differ only in wording or template have the same one, and share replies."""
        if self.endpoint:
            return self._remote(RemoteRespondent)
        checkpoint = *self.source(), self.loading_key(), self.check_weights
        return LocalRespondent(self._db, self._machine, self._replies_key(), *checkpoint)

    def _remote[Kind: RemoteRespondent](self, kind: type[Kind]) -> Kind:
        where = self.endpoint, self.server, self.model
        return kind(self._db, self._machine, self._replies_key(), *where, self.answer == "rating")

    def _replies_key(self) -> str:
        return digest_of(self.weights, self.answer, self.version)

    def identity(self) -> dict[str, Any]:
        return super().identity() | {"prompt": self.templates}

    def pins(self) -> dict[str, str]:
        return {"server": self.server} if self.endpoint else super().pins()

    def outside_inputs(self) -> Inputs:
        if not self.endpoint:
            return super().outside_inputs()
        return Model.outside_inputs(self) | {f"server {self.endpoint}": self.server}

    def computed_in(self) -> str | None:
        return None if self.endpoint else "fp32"

    def compares(self) -> bool:
        return self.answer == "choice" or super().compares()

    def needs(self) -> Needs:
        if not self.endpoint:
            return super().needs()
        return Needs((servers.offer(self.endpoint, self.server),))

    def batch_size(self) -> int:
        return 200 if self.endpoint else super().batch_size()

    def announce(self, rehearse: Rehearsal) -> str | None:
        if not self.endpoint:
            return None
        tally = self._remote(Tally)
        times = rehearse(self.model_copy(update={"respondent": tally}))
        return tally.forecast(times)

    def evidence(self, scores: Floats) -> Floats:
        return logit(scores / 100 if self.answer == "rating" else scores)
