"""GloVe's and word2vec's text files: on each line a word and its numbers, with spaces between."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from inductdb.store.arrays import Matrix
from inductdb.store.errors import InputError

SIZES = re.compile(r"(\d+) \d+\s*")
"""The first line of a word2vec file."""
WORD_AND_NUMBERS = re.compile(r"\S+( +[-+]?[\d.]+([eE][-+]?\d+)?){2,}\s*")
HEADER = re.compile(r"(word|item|name) (0 )?1 2 3 [ \d]+", re.IGNORECASE)
QUOTED = re.compile(r'^"(.+)"$')
"""As R writes a word."""
LONGEST_LINE = 1_000_000


def is_word_vectors(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        line = file.readline(LONGEST_LINE)
    return bool(SIZES.fullmatch(line) or WORD_AND_NUMBERS.fullmatch(line))


def read_word_vectors(path: Path, most_values: float = np.inf) -> tuple[list[str], Matrix]:
    """The words as they are written, and a row for each."""
    words: list[str] = []
    try:
        rows = _numbers(path, words, most_values)
        vectors = np.loadtxt(rows, np.float32, comments=None, ndmin=2)
        if not np.isfinite(vectors).all():
            raise ValueError("some of its values are not finite")
    except ValueError as error:
        raise InputError(
            f"{path.name} is not a GloVe or word2vec text file ({str(error).rstrip('.')}). "
            "It must be UTF-8, with a word and then its numbers on each line, and spaces between."
        ) from None
    return words, vectors


def _numbers(path: Path, words: list[str], most_values: float) -> Iterator[str]:
    """The numbers of each line. Its word, which may have spaces in it, is added to `words`."""
    with path.open(encoding="utf-8-sig") as file:
        lines = ((n, line.strip(" \t\n")) for n, line in enumerate(file, 1) if line.strip())
        first = next(lines, (0, ""))
        if (stated := SIZES.fullmatch(first[1])) or HEADER.fullmatch(first[1]):
            first = next(lines, (0, ""))
        if (width := first[1].count(" ")) < 2:
            raise ValueError("its vectors are too short")
        for number, line in chain([first], lines):
            *parts, numbers = line.split(" ", max(1, line.count(" ") - width + 1))
            if line.count(" ") < width or any(map(_is_decimal, parts[1:])):
                raise ValueError(f"line {number:,} does not have {width} numbers, as the first has")
            words.append(QUOTED.sub(r"\1", " ".join(parts)))
            if len(words) * width > most_values:
                raise InputError(
                    f"{path.name} is over the limit of {most_values:,} values. Keep its first "
                    f"{len(words) - 1:,} lines or fewer, which have the commonest words."
                )
            yield numbers
    if stated and int(stated[1]) != len(words):
        raise ValueError(
            f"it says that it has {stated[1]} words, and has {len(words)}. "
            "If you cut it short, delete its first line"
        )


def _is_decimal(text: str) -> bool:
    return bool(re.fullmatch(r"-?\d+\.\d+", text))
