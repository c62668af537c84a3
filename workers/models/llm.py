"""A language model as a judge: a local checkpoint, or any OpenAI-compatible endpoint."""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, lru_cache
from string import Template
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from pydantic import model_validator

from inductdb.store.db.database import Database
from inductdb.store.entities import servers
from inductdb.store.entities.assets import Prompt
from inductdb.store.entities.catalogue import digest_of
from inductdb.store.entities.inputs import Inputs
from inductdb.store.importers.prompts import keep_replies, stored_replies
from inductdb.store.jobs.routing import Needs
from inductdb.workers.backends.endpoints import Client, NoAnswer, read_masses, read_rating
from inductdb.workers.modelling.model import Model, logit
from inductdb.workers.modelling.scores import Argument, Arguments, Floats, Indices, Scores, groups
from inductdb.workers.modelling.text_model import TextModel

if TYPE_CHECKING:
    import torch

    from inductdb.workers.backends.neural.continuations import LanguageModel

Answers = dict[str, list[str]]
Outcome = dict[str, float] | NoAnswer
YES_NO = {word: [word, word.title(), word.upper()] for word in ("yes", "no")}
LEAST_MASS = 0.01
"""Below this, a local model is saying something else, and the answers' shares mean nothing."""
RATINGS = {str(rating): [str(rating)] for rating in range(101)}
# For each kind of answer, the template for induction and the one for similarity.
TEMPLATES = {
    "yes-no": (
        'We know that $premises. Does this mean that $conclusion? Please answer "Yes" or "No."',
        'Is this true? $argument Please answer "Yes" or "No."',
    ),
    "rating": (
        "Suppose that $premises. From 0 to 100, how likely is it that $conclusion? "
        "Answer with a number alone.",
        "From 0 to 100, how true is this? $argument Answer with a number alone.",
    ),
    "choice": (
        "Which argument is the strongest?\n$options\nAnswer with its letter alone.",
        "Which statement is the most apt?\n$options\nAnswer with its letter alone.",
    ),
}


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
        used = set(Template(self.templates[0]).get_identifiers())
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
        outcomes = self._ask(prompts, YES_NO if self.answer == "yes-no" else RATINGS)
        for row, outcome in enumerate(map(outcomes.__getitem__, prompts)):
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
            outcomes = self._ask(prompts, {letter: [letter] for letter in letters})
            for rows, outcome in zip(choices, map(outcomes.__getitem__, prompts), strict=True):
                if isinstance(outcome, NoAnswer):
                    scores.refuse(rows, str(outcome), passing=bool(self.endpoint))
                else:
                    scores.values[rows] = [outcome[letter] for letter in letters]
        return scores

    def _parts(self, argument: Argument) -> dict[str, str]:
        premises = self.wording.claim(argument.premises, argument.property)
        conclusion = self.wording.claim([argument.conclusion], argument.property)
        whole = self.wording.argument(*vars(argument).values())
        return {"premises": premises, "conclusion": conclusion, "argument": whole}

    def _menu(self, options: list[Argument]) -> str:
        lines = (
            f"{'ABC'[n]}. {self._parts(option)['argument']}" for n, option in enumerate(options)
        )
        return Template(self.templates[options[0].similarity]).substitute(options="\n".join(lines))

    def _ask(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        """Each answer's share. A prompt is asked once, ever: replies are stored as they arrive."""
        known = stored_replies(self._db, self.respondent, prompts)
        outcomes = {prompt: self._read(reply, answers) for prompt, reply in known.items()}
        outcomes = {p: found for p, found in outcomes.items() if not isinstance(found, NoAnswer)}
        if not (missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in outcomes]):
            return outcomes
        if self.endpoint:
            return outcomes | self._ask_endpoint(missing, answers)
        local = _load(*self.source(), self.weights, self._machine.hardware.device)
        for masses in local.masses(missing, answers):
            self.check_weights()
            outcomes |= self._keep({p: json.dumps(m) for p, m in masses.items()}, answers)
            self._machine.check()
        return outcomes

    def _ask_endpoint(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        servers.require(self._db, servers.offer(self.endpoint, self.server))
        client = Client(self.endpoint, self.model, self._machine)

        def ask(prompt: str) -> Outcome:
            self._machine.check()
            try:
                reply = client.ask(prompt, logprobs=self.answer != "rating")
            except NoAnswer as failure:
                return failure
            with self._db:
                return self._keep({prompt: reply}, answers)[prompt]

        pool = ThreadPoolExecutor(client.endpoint.concurrency)
        try:
            return dict(zip(prompts, pool.map(ask, prompts), strict=True))
        except BaseException:
            client.abandoned.set()  # Requests under way finish and are kept. No others start.
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _keep(self, replies: dict[str, str], answers: Answers) -> dict[str, Outcome]:
        outcomes = {prompt: self._read(reply, answers) for prompt, reply in replies.items()}
        rows = [(p, reply, not isinstance(outcomes[p], NoAnswer)) for p, reply in replies.items()]
        keep_replies(self._db, self.respondent, self._machine.batch_id, rows)
        return outcomes

    def _read(self, reply: str, answers: Answers) -> Outcome:
        try:
            if not self.endpoint:
                masses = json.loads(reply)
            else:
                masses = (
                    read_rating(reply) if self.answer == "rating" else read_masses(reply, answers)
                )
        except NoAnswer as failure:
            return failure
        if not masses:
            return NoAnswer("the prompt is too long")
        if not (total := sum(masses.values())) >= LEAST_MASS:
            return NoAnswer(f"the model gives all the answers together under {LEAST_MASS:.0%}")
        return {answer: mass / total for answer, mass in masses.items()}

    @cached_property
    def weights(self) -> str:
        if not self.endpoint:
            return super().weights
        return (
            f"{self.model} at {self.endpoint} {self.revision}{self.server and ' on ' + self.server}"
        )

    @cached_property
    def respondent(self) -> str:
        """Who answers. Specs that differ only in wording or template share replies."""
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

    def announce(self, count: int) -> str | None:
        each = 9 if self.choice == "accumulators" else 2 if self.direction == "both" else 1
        return f"up to {count * each:,} requests to {self.endpoint}." if self.endpoint else None

    def _evidence(self, scores: Floats) -> Floats:
        return logit(scores / 100 if self.answer == "rating" else scores)


@lru_cache(maxsize=1)
def _load(
    source: str, revision: str | None, weights: str, device: "torch.device"
) -> "LanguageModel":
    """`weights` is for the cache, which must not take a folder's new weights for its old ones."""
    from inductdb.workers.backends.neural.continuations import LanguageModel

    return LanguageModel(source, device, revision=revision)
