"""Asking an OpenAI-compatible server."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from inductdb.store.errors import InductDBError
from inductdb.store.progress import log
from inductdb.store.settings import settings
from inductdb.workers.backends.machine import Machine

TRIES, FIRST_WAIT, LONGEST_WAIT, TIMEOUT = 5, 0.5, 120, (10, 120)
BUSY = (408, 409, 429, 500, 502, 503, 504, 529)
REFUSED = (301, 302, 307, 308, 401, 403, 404)


class NoAnswer(Exception):
    """A request or its reply failed. The message is stored as the reason."""


class Busy(NoAnswer):
    """Another try may work, after the seconds that the server asked for, if it did."""

    def __init__(self, problem: str, retry_after: str | None = None) -> None:
        super().__init__(problem)
        self.seconds: float | None = None
        with suppress(InvalidHeader):
            self.seconds = Retry().parse_retry_after(retry_after) if retry_after else None


class Client:
    def __init__(self, name: str, model: str, machine: Machine) -> None:
        self.name, self.model, self.endpoint = name, model, settings().endpoint(name)
        self.abandoned = machine.abandoned
        self.key = self.endpoint.key.get_secret_value().strip() if self.endpoint.key else ""
        self.session = requests.Session()
        self.session.headers.update({"Authorization": f"Bearer {self.key}"} if self.key else {})

    def ask(self, prompt: str, logprobs: bool) -> str:
        """The body of the reply, after a few visible tries."""
        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        wanted = {"max_tokens": 1, "logprobs": True, "top_logprobs": 20}
        options = {"temperature": 0} | (wanted if logprobs else {"max_tokens": 8})
        retrying = Retrying(
            retry=retry_if_exception_type(Busy),
            wait=_pause,
            stop=lambda tries: tries.attempt_number == TRIES or tries.upcoming_sleep > LONGEST_WAIT,
            before_sleep=_announce,
            sleep=self._sleep,
            reraise=True,
        )
        return retrying(self._post, body | options)

    def _sleep(self, seconds: float) -> None:
        if self.abandoned.wait(seconds):
            raise NoAnswer(f"the request to {self.name} was given up")

    def _post(self, body: dict[str, Any]) -> str:
        url = f"{self.endpoint.url.rstrip('/')}/chat/completions"
        try:
            reply = self.session.post(url, json=body, timeout=TIMEOUT, allow_redirects=False)
        except requests.RequestException as error:  # Its text may quote the address or key.
            raise Busy(f"{self.name} did not answer ({type(error).__name__})") from None
        text = reply.content.decode(errors="replace").replace("\0", "")
        text = text.replace(self.key, "[key]") if len(self.key) > 7 else text
        problem = f"{self.name} answered {reply.status_code}"
        if reply.status_code in REFUSED:
            raise InductDBError(f"{problem}. Check its URL and key, and the model's name.")
        if reply.status_code in BUSY:
            raise Busy(problem, reply.headers.get("Retry-After"))
        if reply.status_code != 200:
            raise NoAnswer(f"{problem}: {text[:200]}")
        return text


def _failure(tries: RetryCallState) -> Any:
    return tries.outcome and tries.outcome.exception()


def _pause(tries: RetryCallState) -> float:
    asked: float | None = _failure(tries).seconds
    return wait_exponential(multiplier=FIRST_WAIT)(tries) if asked is None else asked


def _announce(tries: RetryCallState) -> None:
    upcoming = tries.attempt_number + 1, TRIES, tries.upcoming_sleep
    log.warning("%s. Try %d of %d is in %.1f s.", _failure(tries), *upcoming)


def read_masses(reply: str, answers: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """The probability that the first token puts on each answer, if that token is an answer."""
    choice = _first_choice(reply)
    if isinstance(message := choice.get("message"), dict) and message.get("refusal"):
        raise NoAnswer("the model refused to answer")
    try:
        tokens = choice["logprobs"]["content"][0]["top_logprobs"]
        found = [(token["token"].strip(), math.exp(token["logprob"])) for token in tokens]
    except LookupError, TypeError, AttributeError, OverflowError:
        found = []
    if not found:
        raise NoAnswer("the reply has no log-probabilities")
    masses = {name: sum(p for text, p in found if text in answers[name]) for name in answers}
    likeliest = max(found, key=lambda token: token[1])[0]
    if not any(likeliest in spellings for spellings in answers.values()):
        raise NoAnswer(f"the reply begins with {likeliest[:20]!r}, which is no answer")
    if not sum(masses.values()) >= 0.5:
        raise NoAnswer("the reply is more likely to begin with something else than with an answer")
    return masses


def read_rating(reply: str) -> dict[str, float]:
    """All the mass on the number that the reply consists of."""
    try:
        match = re.fullmatch(
            r"(\d+(?:\.\d+)?)[.%]?", _first_choice(reply)["message"]["content"].strip()
        )
    except LookupError, TypeError, AttributeError:
        match = None
    if not match or float(match[1]) > 100:
        raise NoAnswer("the reply is not a rating from 0 to 100")
    return {match[1]: 1.0}


def _first_choice(reply: str) -> Any:
    try:
        return dict(json.loads(reply)["choices"][0])
    except ValueError, LookupError, TypeError:
        raise NoAnswer("the reply is not a chat completion") from None
