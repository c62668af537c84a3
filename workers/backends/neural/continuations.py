"""The probability of each answer after each prompt, from a causal language model."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from inductdb.workers.backends.neural import pretrained
from inductdb.workers.backends.neural.memory import Batcher
from inductdb.workers.backends.neural.trees import ATTENTION, Stretch, Tokens, Tree
from inductdb.workers.backends.neural.widening import compute_in_fp32

TOKENS = {"cpu": 1024, "cuda": 4096}
TAIL_CHARACTERS = 40
Predictions = dict[Tokens, list[float]]
"""After each text, the log-probabilities of some tokens."""


@dataclass(frozen=True)
class Question:
    prompt: str
    context: Tokens
    endings: dict[Tokens, str]
    """The tokens of each spelling, with its answer."""

    @cached_property
    def texts(self) -> set[Tokens]:
        """All that the model has to continue."""
        stems = {ending[:n] for ending in self.endings for n in range(len(ending))}
        return {self.context + stem for stem in stems}

    def masses(self, predictions: Predictions, column: dict[int, int]) -> dict[str, float]:
        after = {text[len(self.context) :]: predictions[text] for text in self.texts}
        masses = dict.fromkeys(self.endings.values(), 0.0)
        for ending, answer in self.endings.items():
            probability = math.exp(sum(after[ending[:n]][column[t]] for n, t in enumerate(ending)))
            masses[answer] += probability
            # Where digits are tokens, a 1 that goes on to be 10 is no answer of 1.
            shorter = (ending[:n] for n in range(len(ending) - 1, 0, -1))
            if start := next((tokens for tokens in shorter if tokens in self.endings), None):
                masses[self.endings[start]] -= probability
        return {answer: max(mass, 0.0) for answer, mass in masses.items()}


class LanguageModel:
    """Always computes in fp32. Arguments differ in their logits by less than bf16 rounds them."""

    def __init__(self, model: Any, tokenizer: Any, device: torch.device) -> None:
        self.model, self.tokenizer, self.device = model.eval().to(device), tokenizer, device
        compute_in_fp32(model)
        self.longest = getattr(model.config.get_text_config(), "max_position_embeddings", 2048)
        self._endings = lru_cache(maxsize=256)(self._split)
        self.own_attention = model.config._attn_implementation
        self.batcher = Batcher(TOKENS[device.type])
        self.deepest = _plain_reach(model.config) if self._can_branch() else 0
        """Longer texts cannot go in a tree."""

    @classmethod
    def load(cls, source: str, device: torch.device, **options: Any) -> Self:
        model = pretrained.load_as_saved("AutoModelForCausalLM", source, **options)
        return cls(model, pretrained.load_tokenizer(source, **options), device)

    def masses(
        self, prompts: Sequence[str], answers: Mapping[str, Sequence[str]]
    ) -> Iterator[dict[str, dict[str, float]]]:
        """For some prompts at a time, each answer's probability, summed over its spellings.

        A prompt that is too long for the model gets no answers.
        """
        spellings = tuple((name, text) for name, texts in answers.items() for text in texts)
        short, long = [], []
        for question in (self._question(prompt, spellings) for prompt in prompts):
            length = len(question.context) + max(map(len, question.endings))
            if length > self.longest:
                yield {question.prompt: {}}
            elif length > self.deepest:
                long.append(question)
            else:
                short.append(question)
        if short:
            yield from self._answer(short, self._as_tree)
        if long:
            yield from self._answer(long, self._one_by_one)

    def _answer(
        self, waiting: list[Question], predict: Callable[..., Iterator[Predictions]]
    ) -> Iterator[dict[str, dict[str, float]]]:
        texts = sorted({text for question in waiting for text in question.texts})
        tokens = sorted({t for question in waiting for ending in question.endings for t in ending})
        column = {token: n for n, token in enumerate(tokens)}
        waiting.sort(key=lambda question: max(question.texts), reverse=True)
        predictions: Predictions = {}
        for more in predict(texts, tokens, self.batcher):
            predictions |= more
            answered = []
            while waiting and max(waiting[-1].texts) in predictions:
                answered.append(waiting.pop())
            if answered:
                yield {q.prompt: q.masses(predictions, column) for q in answered}

    def _question(self, prompt: str, spellings: tuple[tuple[str, str], ...]) -> Question:
        text, special = self._as_chat(prompt)
        dropped, endings = self._endings(text[-TAIL_CHARACTERS:], spellings)
        ids = self.tokenizer(text, add_special_tokens=special)["input_ids"]
        return Question(prompt, tuple(ids[: len(ids) - dropped]), endings)

    def _as_chat(self, prompt: str) -> tuple[str, bool]:
        """The text to continue, and whether it still lacks its special tokens."""
        if not self.tokenizer.chat_template:
            return f"{prompt}\nAnswer:", True
        message = [{"role": "user", "content": prompt}]
        text = self.tokenizer.apply_chat_template(
            message,
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
            date_string="1 Jan 2025",  # Some templates would print today's, and scores would drift.
        )
        return text, False

    def _split(
        self, tail: str, spellings: tuple[tuple[str, str], ...]
    ) -> tuple[int, dict[Tokens, str]]:
        """Tokenize answers with the prompt's end, since they may merge with its last tokens.

        Returns how many of those to drop, and the tokens of each spelling with its answer.
        """
        texts = [(name, space + text) for name, text in spellings for space in ("", " ")]
        joined = [tail, *(tail + text for _, text in texts)]
        alone, *rest = self.tokenizer(joined, add_special_tokens=False)["input_ids"]
        shared = next(n for n in range(len(alone), -1, -1) if all(r[:n] == alone[:n] for r in rest))
        endings = {tuple(ids[shared:]): name for ids, (name, _) in zip(rest, texts, strict=True)}
        return len(alone) - shared, endings

    def _as_tree(
        self, texts: list[Tokens], tokens: list[int], batcher: Batcher
    ) -> Iterator[Predictions]:
        """For sorted texts, in that order."""
        self.model.set_attn_implementation(ATTENTION)
        tree, before = Tree(texts, self.device), None
        lasts = np.array([tree.last_node[text] for text in texts])

        @torch.inference_mode()
        def compute(nodes: slice) -> Predictions:
            nonlocal before
            ending_here = slice(*lasts.searchsorted([nodes.start, nodes.stop]))
            stretch = Stretch(tree, nodes, before)
            logits = self.model(
                input_ids=tree.tokens[None, nodes],
                position_ids=tree.depths[None, nodes],
                logits_to_keep=torch.tensor(lasts[ending_here] - nodes.start, device=self.device),
                use_cache=False,
                stretch=stretch,
            ).logits[0]
            predictions = _predictions(texts[ending_here], logits, tokens)
            before = stretch
            return predictions

        return batcher.run(compute, len(tree.tokens))

    def _one_by_one(
        self, texts: list[Tokens], tokens: list[int], batcher: Batcher
    ) -> Iterator[Predictions]:
        self.model.set_attn_implementation(self.own_attention)

        @torch.inference_mode()
        def compute(some: slice) -> Predictions:
            inputs = (torch.tensor([text], device=self.device) for text in texts[some])
            last = [self.model(ids, use_cache=False).logits[:, -1].clone() for ids in inputs]
            return _predictions(texts[some], torch.cat(last), tokens)

        return batcher.run(compute, len(texts), max(map(len, texts)))

    def _can_branch(self) -> bool:
        """Whether a tree gives the same as plain texts. For a recurrent model it does not."""
        texts, tokens = [(11, 12, 13, 14), (11, 12, 15), (11, 16, 17)], list(range(20))

        def table(pieces: Iterator[Predictions]) -> list[list[float]]:
            return [row for piece in pieces for row in piece.values()]

        expected = table(self._one_by_one(texts, tokens, self.batcher))
        try:
            found = table(self._as_tree(texts, tokens, Batcher(5)))
        except (TypeError, ValueError, RuntimeError, LookupError, AttributeError):
            return False
        return np.allclose(found, expected, atol=1e-3)


def _plain_reach(config: Any) -> float:
    """The length up to which each token sees all before it, at positions that never rescale."""
    own = config.get_text_config()
    settings = own.to_dict() | (getattr(own, "rope_parameters", None) or {})
    names = "sliding_window", "attention_chunk_size", "original_max_position_embeddings"
    return min(settings.get(name) or math.inf for name in names)


def _predictions(texts: list[Tokens], logits: Tensor, tokens: list[int]) -> Predictions:
    """Only these tokens' share of the vocabulary leaves the device."""
    chosen = logits[:, tokens] - logits.logsumexp(dim=1, keepdim=True)
    return dict(zip(texts, chosen.tolist(), strict=True))
