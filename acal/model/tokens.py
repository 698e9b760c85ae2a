"""Turns strings into token ids."""

from collections.abc import Sequence

from tokenizers import Tokenizer

_MOST_CHARACTERS_PER_TOKEN = 16


class Tokens:
    """Thread-safe. A long string keeps its first tokens, and its last `tail` ones."""

    def __init__(self, tokenizer: Tokenizer, limit: int, tail: int = 0) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self._limit, self._head, self._tail = limit, limit - tail, tail

    def __call__(self, strings: Sequence[str]) -> list[list[int]]:
        encoded = self.tokenizer.encode_batch_fast([self._shortened(s) for s in strings])
        return [
            ids if len(ids) <= self._limit else ids[: self._head] + ids[len(ids) - self._tail :]
            for ids in (encoding.ids for encoding in encoded)
        ]

    def _shortened(self, string: str) -> str:
        reach = self._limit * _MOST_CHARACTERS_PER_TOKEN
        if len(string) > 2 * reach:
            string = " ".join(string.split())
        if len(string) > 2 * reach:
            string = f"{string[:reach]} {string[-reach:]}"
        return encodable(string)


def encodable(string: str) -> str:
    """Tokenizers refuse the lone surrogates that JSON can carry."""
    return string if string.isascii() else string.encode(errors="replace").decode()


def by_length(sequences: Sequence[Sequence[int]], tokens_per_batch: int) -> list[list[int]]:
    """Positions in batches of similar length, each of at most so many tokens once padded."""
    batches: list[list[int]] = []
    for position in sorted(range(len(sequences)), key=lambda at: len(sequences[at])):
        if not batches or (len(batches[-1]) + 1) * len(sequences[position]) > tokens_per_batch:
            batches.append([])
        batches[-1].append(position)
    return batches
