"""Putting prompts to a language model. Replies are stored as they come, so each is asked once."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from statistics import fmean

from inductdb.store.db.database import Database
from inductdb.store.entities import servers
from inductdb.store.entities.replies import (
    has_answered,
    keep_replies,
    latest_replies,
    stored_replies,
)
from inductdb.store.errors import EndpointError, InductDBError
from inductdb.workers.backends.chat_replies import (
    NoAnswer,
    read_masses,
    read_rating,
    tokens_written,
)
from inductdb.workers.backends.endpoints import RATING_TOKENS, Client, Habits
from inductdb.workers.backends.machine import Machine

Answers = dict[str, list[str]]
"""Each possible answer, with its spellings."""
Outcome = dict[str, float] | NoAnswer
"""Each answer's share, or why there is none."""
LEAST_MASS = 0.01
"""Below this, a local model is saying something else, and the answers' shares mean nothing."""
HOPELESS = 20
"""An endpoint's model that has never answered is not paid for more non-answers than this."""
CHARACTERS_A_TOKEN, TOKENS_AROUND_A_PROMPT = 4, 7


@dataclass
class Respondent(ABC):
    db: Database
    machine: Machine
    key: str
    """What its replies are stored under."""

    def ask(self, prompts: list[str], answers: Answers) -> list[Outcome]:
        outcomes: dict[str, Outcome] = {}
        for prompt, reply in stored_replies(self.db, self.key, prompts).items():
            if not isinstance(outcome := self._read(reply, answers), NoAnswer):
                outcomes[prompt] = outcome
        if missing := [prompt for prompt in dict.fromkeys(prompts) if prompt not in outcomes]:
            outcomes |= self._ask_afresh(missing, answers)
        return [outcomes[prompt] for prompt in prompts]

    @abstractmethod
    def _ask_afresh(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        """It has to `_keep` each reply."""

    @abstractmethod
    def _masses(self, reply: str, answers: Answers) -> dict[str, float]:
        """The probability that a reply puts on each answer. It may raise `NoAnswer`."""

    def _keep(self, replies: dict[str, str], answers: Answers) -> dict[str, Outcome]:
        outcomes = {prompt: self._read(reply, answers) for prompt, reply in replies.items()}
        rows = [(p, reply, not isinstance(outcomes[p], NoAnswer)) for p, reply in replies.items()]
        keep_replies(self.db, self.key, self.machine.batch_id, rows)
        return outcomes

    def _read(self, reply: str, answers: Answers) -> Outcome:
        try:
            masses = self._masses(reply, answers)
        except NoAnswer as failure:
            return failure
        if not (total := sum(masses.values())) >= LEAST_MASS:
            return NoAnswer(f"the model gives all the answers together under {LEAST_MASS:.0%}")
        return {answer: mass / total for answer, mass in masses.items()}


@dataclass
class LocalRespondent(Respondent):
    source: str
    revision: str | None
    loading_key: Hashable
    check_weights: Callable[[], None]

    def _ask_afresh(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        device = self.machine.hardware.device
        from inductdb.workers.backends.neural.continuations import LanguageModel
        from inductdb.workers.backends.neural.memory import loaded

        load = partial(LanguageModel.load, self.source, device, revision=self.revision)
        model = loaded(("llm", self.loading_key, device), load)
        outcomes: dict[str, Outcome] = {}
        for masses in model.masses(prompts, answers):
            self.check_weights()
            outcomes |= self._keep({p: json.dumps(m) for p, m in masses.items()}, answers)
            self.machine.check()
        return outcomes

    def _masses(self, reply: str, answers: Answers) -> dict[str, float]:
        if not (masses := json.loads(reply)):
            raise NoAnswer("the prompt is too long")
        return dict(masses)


@dataclass
class RemoteRespondent(Respondent):
    endpoint: str
    server: str
    model: str
    writes_a_rating: bool
    """If not, its answer is read from the first token's log-probabilities."""
    failures: int = 0
    habits: Habits = field(default_factory=Habits)

    def _ask_afresh(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        servers.require(self.db, servers.offer(self.endpoint, self.server))
        client = Client(self.endpoint, self.model, self.writes_a_rating, self.habits, self.machine)
        faults: list[InductDBError] = []

        def ask(prompt: str) -> Outcome | None:
            if faults or client.abandoned.is_set():
                return None
            try:
                with self.db:
                    return self._ask_one(client, prompt, answers)
            except InductDBError as fault:
                faults.append(fault)
                return None

        # Whatever ends the batch, requests under way finish and are kept, and no others start.
        pool = ThreadPoolExecutor(client.endpoint.concurrency)
        try:
            outcomes = dict(zip(prompts, pool.map(ask, prompts), strict=True))
        except BaseException:
            client.abandoned.set()
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
        self.machine.check()
        if faults:
            raise faults[0]
        return {prompt: outcome for prompt, outcome in outcomes.items() if outcome}

    def _ask_one(self, client: Client, prompt: str, answers: Answers) -> Outcome:
        outcome: Outcome
        try:
            outcome = self._keep({prompt: client.ask(prompt)}, answers)[prompt]
        except NoAnswer as failure:
            outcome = failure
        if isinstance(outcome, NoAnswer):
            self.failures += 1
            if self.failures >= HOPELESS and not has_answered(self.db, self.key):
                raise EndpointError(
                    f"{self.model} has answered none of {HOPELESS} prompts: {outcome}."
                )
        return outcome

    def _masses(self, reply: str, answers: Answers) -> dict[str, float]:
        return read_rating(reply) if self.writes_a_rating else read_masses(reply, answers)


@dataclass
class Tally(RemoteRespondent):
    """Stands in for an endpoint, to find what a job would cost. It asks nothing."""

    unasked: set[str] = field(default_factory=set)

    def _ask_afresh(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        self.unasked.update(prompts)
        return dict.fromkeys(prompts, NoAnswer())

    def forecast(self, times: float) -> str:
        """For a job that is so many times what it has been given."""
        requests = round(len(self.unasked) * times)
        read = sum(len(p) / CHARACTERS_A_TOKEN + TOKENS_AROUND_A_PROMPT for p in self.unasked)
        earlier = list(filter(None, map(tokens_written, latest_replies(self.db, self.key))))
        each = fmean(earlier) if earlier else RATING_TOKENS if self.writes_a_rating else 1
        forecast = (
            f"about {requests:,} requests to {self.endpoint}, with about {read * times:,.0f} "
            f"tokens in and {requests * each:,.0f} out."
        )
        if self.writes_a_rating and not earlier:
            forecast += (
                " A model that thinks first can write thousands of tokens for each: "
                "`judge` a few arguments, and this forecast will count them."
            )
        return forecast
