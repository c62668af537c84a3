"""Asking an OpenAI-compatible server."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import requests
from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_exponential
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from inductdb.store.errors import EndpointError
from inductdb.store.jobs.leases import LeaseLost
from inductdb.store.progress import log
from inductdb.store.settings import settings
from inductdb.workers.backends.chat_replies import NoAnswer, is_still_thinking, lack
from inductdb.workers.backends.machine import Machine

TRIES, FIRST_WAIT, LONGEST_WAIT, TIMEOUT = 5, 0.5, 120, (10, 600)
BUSY = (408, 409, 500, 502, 503, 504, 529)
REFUSED = (301, 302, 307, 308, 401, 402, 403, 404)
RATING_TOKENS = 8
PLAIN_PROMPT = 'Please answer "Yes."'
"""Where this fails too, the fault is not in the prompt."""


class Rejected(NoAnswer):
    """The server took the request for a bad one."""


class Busy(NoAnswer):
    """Another try may work, after the seconds that the server asked for, if it did."""

    def __init__(self, problem: str, retry_after: str | None = None) -> None:
        super().__init__(problem)
        self.seconds: float | None = None
        with suppress(InvalidHeader):
            self.seconds = Retry().parse_retry_after(retry_after) if retry_after else None


class RateLimited(Busy):
    """Limits are mostly by the minute, so the pauses between its tries add up to one."""


@dataclass
class Habits:
    """What a model's replies have shown of it. They outlast a batch, since finding out can cost."""

    refuses: set[str] = field(default_factory=set)
    thinks: bool = False


class Client:
    """Asks one model for a rating, or else for its first token's log-probabilities.

    No one request suits every server. It starts with the most widely known one, and changes that
    as the replies show what the model needs.
    """

    def __init__(
        self, name: str, model: str, rating: bool, habits: Habits, machine: Machine
    ) -> None:
        self.name, self.model, self.endpoint = name, model, settings().endpoint(name)
        self.rating, self.habits, self.abandoned = rating, habits, machine.abandoned
        self.key = self.endpoint.key.get_secret_value().strip() if self.endpoint.key else ""
        self.session = requests.Session()
        self.session.headers.update({"Authorization": f"Bearer {self.key}"} if self.key else {})
        habits.thinks |= "thinking_tokens" in self.endpoint.model_fields_set
        self.replies = 0

    def ask(self, prompt: str) -> str:
        """The body of the reply. A failure is `NoAnswer` if it is this prompt's alone."""
        try:
            reply = self._ask(prompt)
        except NoAnswer:
            self._check_server()
            raise
        if lack(reply, self.rating):
            self._check_server()
        return reply

    def _check_server(self) -> None:
        self._sleep(0)  # It raises if the batch was given up.
        try:
            reply = self._ask(PLAIN_PROMPT)
        except NoAnswer as failure:
            raise _fault(str(failure)) from None
        if problem := lack(reply, self.rating):
            raise _fault(f"{self.name} answers, but {problem}", "Check its URL.")

    def _ask(self, prompt: str) -> str:
        retrying = Retrying(
            retry=retry_if_exception_type(Busy),
            wait=_pause,
            stop=lambda tries: tries.attempt_number == TRIES or tries.upcoming_sleep > LONGEST_WAIT,
            before_sleep=_announce,
            sleep=self._sleep,
            reraise=True,
        )
        body = {"model": self.model, "messages": [{"role": "user", "content": prompt}]}
        while True:
            options, replies = self._options(), self.replies
            try:
                reply: str = retrying(self._post, body | options)
            except RateLimited as limit:
                if self.replies == replies:  # While others get through, its turn will come.
                    raise _fault(str(limit)) from None
            except Rejected as rejection:
                self.habits.refuses |= _unsupported(str(rejection))
                if self._options() == options:
                    raise
            else:
                if not (self.rating and is_still_thinking(reply)):
                    return reply
                self.habits.thinks = True
                if self._options() == options:
                    return reply

    def _options(self) -> dict[str, Any]:
        """A model that refuses `max_tokens` is one that can think."""
        reasoner = "max_tokens" in self.habits.refuses
        options: dict[str, Any] = {} if "temperature" in self.habits.refuses else {"temperature": 0}
        if self.rating:
            limit = (
                self.endpoint.thinking_tokens if self.habits.thinks or reasoner else RATING_TOKENS
            )
        else:
            limit = RATING_TOKENS if reasoner else 1
            options |= {"logprobs": True, "top_logprobs": 20}
        return options | {"max_completion_tokens" if reasoner else "max_tokens": limit}

    def _sleep(self, seconds: float) -> None:
        if self.abandoned.wait(seconds):
            raise LeaseLost

    def _post(self, body: dict[str, Any]) -> str:
        url = f"{self.endpoint.url.rstrip('/')}/chat/completions"
        try:
            reply = self.session.post(url, json=body, timeout=TIMEOUT, allow_redirects=False)
        except requests.RequestException as error:  # Its text may quote the address or key.
            raise Busy(f"{self.name} did not answer ({type(error).__name__})") from None
        text = reply.content.decode(errors="replace").replace("\0", "")
        text = text.replace(self.key, "[key]") if len(self.key) > 7 else text
        if reply.status_code == 200:
            self.replies += 1
            return text
        problem = f"{self.name} answered {reply.status_code}: {_message(text)}".removesuffix(": ")
        if reply.status_code in REFUSED:
            raise _fault(problem, "Check its URL, the key and its account, and the model's name.")
        if "insufficient_quota" in text:  # It has the status of a rate limit, but does not pass.
            raise _fault(problem)
        if reply.status_code == 429:
            raise RateLimited(problem, reply.headers.get("Retry-After"))
        if reply.status_code in BUSY:
            raise Busy(problem, reply.headers.get("Retry-After"))
        raise Rejected(problem)


def _message(text: str) -> str:
    """The server's own words, on one line."""
    with suppress(ValueError, LookupError, TypeError):
        text = str(json.loads(text)["error"]["message"])
    return " ".join(text.split())[:300]


def _unsupported(problem: str) -> set[str]:
    if "support" not in problem and "deprecated" not in problem:
        return set()
    return {option for option in ("max_tokens", "temperature") if option in problem}


def _fault(problem: str, advice: str = "") -> EndpointError:
    if "logprobs" in problem or "log-probabilities" in problem:
        advice = "A model without log-probabilities can be scored with answer=rating."
    elif re.search("max_(completion_)?tokens", problem):
        advice = "The endpoint's THINKING_TOKENS sets that limit."
    return EndpointError(f"{problem.rstrip('.')}. {advice}".strip())


def _failure(tries: RetryCallState) -> Any:
    return tries.outcome and tries.outcome.exception()


def _pause(tries: RetryCallState) -> float:
    asked: float | None = _failure(tries).seconds
    first = FIRST_WAIT * (8 if isinstance(_failure(tries), RateLimited) else 1)
    return wait_exponential(multiplier=first)(tries) if asked is None else asked


def _announce(tries: RetryCallState) -> None:
    upcoming = tries.attempt_number + 1, TRIES, tries.upcoming_sleep
    log.warning("%s. Try %d of %d is in %.1f s.", str(_failure(tries)).rstrip("."), *upcoming)
