"""Turns strings into token ids."""

from collections.abc import Sequence, Sized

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
        encoded = self.tokenizer.encode_batch_fast([shortened(s, self._limit) for s in strings])
        return [
            ids if len(ids) <= self._limit else ids[: self._head] + ids[len(ids) - self._tail :]
            for ids in (encoding.ids for encoding in encoded)
        ]


def shortened(string: str, tokens: int) -> str:
    """Both ends of a very long string: enough for so many tokens, and quick to tokenize."""
    reach = tokens * _MOST_CHARACTERS_PER_TOKEN
    if len(string) > 2 * reach:
        string = " ".join(string.split())
    if len(string) > 2 * reach:
        string = f"{string[:reach]} {string[-reach:]}"
    # Tokenizers refuse the lone surrogates that JSON can carry.
    return string if string.isascii() else string.encode(errors="replace").decode()


def by_length(sequences: Sequence[Sized], most: int) -> list[list[int]]:
    """Positions in batches of similar length, each at `most` so long in all once padded."""
    batches: list[list[int]] = []
    for position in sorted(range(len(sequences)), key=lambda at: len(sequences[at])):
        if not batches or (len(batches[-1]) + 1) * len(sequences[position]) > most:
            batches.append([])
        batches[-1].append(position)
    return batches
