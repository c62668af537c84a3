"""Reading an answer out of the body of a chat completion."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

NO_LOG_PROBABILITIES = "the reply has no log-probabilities"
THOUGHTS = re.compile(r"\A.*</think>|<think>.*\Z", re.DOTALL)


class NoAnswer(Exception):
    """One prompt got no answer. The message is stored as the reason."""


def lack(reply: str, rating: bool) -> str | None:
    """What a reply lacks that the server should have given, whatever the model says."""
    try:
        choice = _first_choice(reply)
    except NoAnswer as failure:
        return str(failure)
    return None if rating or _first_tokens(choice) else NO_LOG_PROBABILITIES


def read_masses(reply: str, answers: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """The probability that the first token puts on each answer, if that token is an answer."""
    if not (found := _first_tokens(_unrefused(reply))):
        raise NoAnswer(NO_LOG_PROBABILITIES)
    masses = {name: sum(p for text, p in found if text in answers[name]) for name in answers}
    likeliest = max(found, key=lambda token: token[1])[0]
    if not any(likeliest in spellings for spellings in answers.values()):
        hint = "; for a model that thinks first, use answer=rating" if "think" in likeliest else ""
        raise NoAnswer(f"the reply begins with {likeliest[:20]!r}, which is no answer{hint}")
    if not sum(masses.values()) >= 0.5:
        raise NoAnswer("the reply is more likely to begin with something else than with an answer")
    return masses


def read_rating(reply: str) -> dict[str, float]:
    """All the mass on the number that the reply consists of, once its thinking is over."""
    choice = _unrefused(reply)
    match = re.fullmatch(r"(\d+(?:\.\d+)?)[.%]?", _said(choice).strip("*"))
    if not match and choice.get("finish_reason") == "length":
        raise NoAnswer(
            "the reply was cut off without a rating; if the model thinks first, give it more with "
            "the endpoint's THINKING_TOKENS"
        )
    if not match or float(match[1]) > 100:
        raise NoAnswer("the reply is not a rating from 0 to 100")
    return {match[1]: 1.0}


def is_still_thinking(reply: str) -> bool:
    """Whether the limit of tokens came before the model had said anything."""
    try:
        choice = _first_choice(reply)
    except NoAnswer:
        return False
    return choice.get("finish_reason") == "length" and not _said(choice)


def tokens_written(reply: str) -> int | None:
    """What the server charged for, with any thinking, if it says."""
    try:
        return int(json.loads(reply)["usage"]["completion_tokens"])
    except ValueError, LookupError, TypeError:
        return None


def _first_tokens(choice: dict[str, Any]) -> list[tuple[str, float]]:
    try:
        tokens = choice["logprobs"]["content"][0]["top_logprobs"]
        return [(token["token"].strip(), math.exp(token["logprob"])) for token in tokens]
    except LookupError, TypeError, AttributeError, OverflowError:
        return []


def _said(choice: dict[str, Any]) -> str:
    """Thoughts come in a field of their own, in parts of another type, or between tags."""
    try:
        content = choice["message"]["content"]
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part["type"] == "text")
        return THOUGHTS.sub("", content).strip()
    except LookupError, TypeError:
        return ""


def _unrefused(reply: str) -> dict[str, Any]:
    choice = _first_choice(reply)
    if isinstance(message := choice.get("message"), dict) and message.get("refusal"):
        raise NoAnswer("the model refused to answer")
    if choice.get("finish_reason") == "content_filter":
        raise NoAnswer("the server's content filter withheld the reply")
    return choice


def _first_choice(reply: str) -> dict[str, Any]:
    try:
        return dict(json.loads(reply)["choices"][0])
    except ValueError, LookupError, TypeError:
        raise NoAnswer("the reply is not a chat completion") from None
