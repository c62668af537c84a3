"""Putting prompts to a language model. Replies are stored as they come, so each is asked once."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from inductdb.store.db.database import Database
from inductdb.store.entities import servers
from inductdb.store.entities.replies import keep_replies, stored_replies
from inductdb.workers.backends.endpoints import Client, NoAnswer, read_masses, read_rating
from inductdb.workers.backends.machine import Machine

if TYPE_CHECKING:
    from inductdb.workers.backends.neural.continuations import LanguageModel
    from inductdb.workers.backends.neural.hardware import Hardware

Answers = dict[str, list[str]]
"""Each possible answer, with its spellings."""
Outcome = dict[str, float] | NoAnswer
"""Each answer's share, or why there is none."""
LEAST_MASS = 0.01
"""Below this, a local model is saying something else, and the answers' shares mean nothing."""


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
    weights: str
    check_weights: Callable[[], None]

    def _ask_afresh(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        model = _load(self.source, self.revision, self.weights, self.machine.hardware)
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

    def _ask_afresh(self, prompts: list[str], answers: Answers) -> dict[str, Outcome]:
        servers.require(self.db, servers.offer(self.endpoint, self.server))
        client = Client(self.endpoint, self.model, self.machine)

        def ask(prompt: str) -> Outcome:
            self.machine.check()
            try:
                reply = client.ask(prompt, logprobs=not self.writes_a_rating)
            except NoAnswer as failure:
                return failure
            with self.db:
                return self._keep({prompt: reply}, answers)[prompt]

        pool = ThreadPoolExecutor(client.endpoint.concurrency)
        try:
            return dict(zip(prompts, pool.map(ask, prompts), strict=True))
        except BaseException:
            client.abandoned.set()  # Requests under way finish and are kept. No others start.
            raise
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _masses(self, reply: str, answers: Answers) -> dict[str, float]:
        return read_rating(reply) if self.writes_a_rating else read_masses(reply, answers)


@lru_cache(maxsize=1)
def _load(source: str, revision: str | None, weights: str, hardware: Hardware) -> LanguageModel:
    """`weights` is for the cache, which must not take a folder's new weights for its old ones."""
    from inductdb.workers.backends.neural.continuations import LanguageModel

    return LanguageModel(source, hardware.device, revision=revision)
