"""The probability of each answer after each prompt, from a causal language model.

Prompts and answers go through the model as one tree of tokens, with a mask that lets each token
see its ancestors. So a shared prefix is computed once, and nothing is padded.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from inductdb.workers.backends.neural import pretrained

TREE_TOKENS = {"cpu": 384, "cuda": 4096}
TAIL_CHARACTERS = 40
Tokens = tuple[int, ...]


class Tree:
    def __init__(self) -> None:
        self.children: dict[tuple[int, int], int] = {}
        self.tokens: list[int] = []
        self.parents: list[int] = []

    def add(self, tokens: Sequence[int], node: int = -1) -> list[int]:
        """The nodes of a path that starts under `node`, which comes first."""
        path = [node]
        for token in tokens:
            path.append(self.children.setdefault((path[-1], token), len(self.tokens)))
            if path[-1] == len(self.tokens):
                self.tokens.append(token)
                self.parents.append(path[-2])
        return path

    def ancestry(self) -> np.ndarray:
        """Whether each node sees each other one: itself and its ancestors."""
        sees = np.eye(len(self.tokens), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        return sees


class LanguageModel:
    """Always in fp32. Arguments differ in their logits by less than bf16 rounds them."""

    def __init__(self, source: str, device: torch.device, **options: Any) -> None:
        self.model = pretrained.load("AutoModelForCausalLM", source, **options).eval()
        self.tokenizer = pretrained.load_tokenizer(source, **options)
        self.longest = getattr(self.model.config, "max_position_embeddings", 2048)
        self._endings = lru_cache(maxsize=256)(self._split)
        self.branches = self._can_branch()
        self.model.to(device)
        if device.type == "cpu":
            self.model.set_attn_implementation("eager")  # The fused kernel is slow with a mask.
        self.tree_tokens = TREE_TOKENS[device.type]

    def masses(
        self, prompts: Sequence[str], answers: Mapping[str, Sequence[str]]
    ) -> Iterator[dict[str, dict[str, float]]]:
        """For a few prompts at a time, each answer's probability, summed over its spellings.

        A prompt that is too long for the model gets no answers.
        """
        spellings = tuple((name, text) for name, texts in answers.items() for text in texts)
        tree, asked = Tree(), {}
        for prompt in sorted(prompts):
            text, special = self._as_chat(prompt)
            dropped, endings = self._endings(text[-TAIL_CHARACTERS:], spellings)
            context = self.tokenizer(text, add_special_tokens=special)["input_ids"]
            if len(context) + max(map(len, endings)) > self.longest:
                yield {prompt: {}}
                continue
            root = tree.add(context[: len(context) - dropped])[-1]
            asked[prompt] = endings, {ending: tree.add(ending[:-1], root) for ending in endings}
            if len(tree.tokens) >= self.tree_tokens:
                yield self._read(tree, asked)
                tree, asked = Tree(), {}
        if asked:
            yield self._read(tree, asked)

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

    def _read(self, tree: Tree, asked: dict[str, Any]) -> dict[str, dict[str, float]]:
        nodes = sorted({n for _, paths in asked.values() for path in paths.values() for n in path})
        table = dict(zip(nodes, self._next_tokens(tree, nodes, self.branches), strict=True))
        results = {}
        for prompt, (endings, paths) in asked.items():
            reach = {
                ending: float(np.exp(sum(table[n][t] for n, t in zip(path, ending, strict=True))))
                for ending, path in paths.items()
            }
            masses = dict.fromkeys(endings.values(), 0.0)
            for ending, probability in reach.items():
                masses[endings[ending]] += probability
                # Where digits are tokens, a 1 that goes on to be 10 is no answer of 1.
                shorter = (ending[:n] for n in range(len(ending) - 1, 0, -1))
                if start := next((tokens for tokens in shorter if tokens in endings), None):
                    masses[endings[start]] -= probability
            results[prompt] = {name: max(0.0, mass) for name, mass in masses.items()}
        return results

    @torch.inference_mode()
    def _next_tokens(self, tree: Tree, nodes: list[int], at_once: bool) -> np.ndarray:
        """The log-probability of every token after each of these nodes."""
        device, dtype = self.model.device, self.model.dtype
        tokens = torch.tensor([tree.tokens], device=device)
        sees = torch.from_numpy(tree.ancestry()).to(device)
        if at_once:
            mask = torch.where(sees, 0, torch.finfo(dtype).min).to(dtype)
            logits = self.model(
                input_ids=tokens,
                attention_mask=mask[None, None],
                position_ids=sees.sum(dim=1)[None] - 1,
                logits_to_keep=torch.tensor(nodes, device=device),
                use_cache=False,
            ).logits[0]
        else:
            logits = torch.stack([self.model(tokens[:, sees[n]]).logits[0, -1] for n in nodes])
        return np.asarray(logits.float().log_softmax(dim=1).cpu())

    def _can_branch(self) -> bool:
        """Whether the model honours a mask and positions. A recurrent one does not."""
        if getattr(self.model.config, "sliding_window", None):
            self.longest = min(self.longest, self.model.config.sliding_window)
        tree = Tree()
        nodes = [tree.add(path)[-1] for path in ([11, 12, 13, 14], [11, 15, 16])]
        try:
            together = self._next_tokens(tree, nodes, at_once=True)
            return np.allclose(together, self._next_tokens(tree, nodes, at_once=False), atol=0.01)
        except (TypeError, ValueError, RuntimeError, IndexError):
            return False
