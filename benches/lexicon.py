"""Seeded text whose sentences never repeat and whose vocabulary never stops growing."""

from __future__ import annotations

import gzip
import random
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path

# With these, 21 million words of English text have about 350,000 distinct ones.
NEW_WORD_SHARE = 0.03
NEW_WORD_EXPONENT = 1.1

_COMMON = """the , . of and to in a was is that for The as with on by it he 's from at his an ( )
    be are were which had not this or has also but have she her their one first its they been after who"""
_LATIN = [start + vowel for start in "b c d f g h l m n p r s t v st tr pr ch".split() for vowel in "aeiou"]
_ENDINGS = "s ed ing er ly tion al ic ment n t y".split()
_SYLLABLES = {
    "de": [*_LATIN, "sch", "ung", "ein", "für", "lä", "ß", "en", "ge"],
    "ru": [start + vowel for start in "бвгдзклмнпрстч" for vowel in "аеиоуыя"],
    "ar": [first + second for first in "ابتحدرسعفقكلمنهوي" for second in "الموين"],
}


def _rank(rng: random.Random, exponent: float) -> int:
    """Zipf's law without a last word."""
    return int((1 - rng.random()) ** (-1 / (exponent - 1)))


def _spelled(rank: int, syllables: Sequence[str]) -> str:
    """Rarer words are longer, up to a point."""
    count, digits = min(1 + rank.bit_length() // 5, 4), rank * 0x9E3779B97F4A7C15 >> 7
    return "".join(syllables[(digits >> 9 * index) % len(syllables)] for index in range(count))


def _common_han(encoding: str, rows: range) -> str:
    """National standards list the characters of everyday use first."""
    return bytes(byte for row in rows for cell in range(0xA1, 0xFF) for byte in (row, cell)).decode(encoding)


_UNSPACED = {
    "zh": _common_han("gb2312", range(0xB0, 0xD7)),
    "ja": "のにはをたがでてとしれいるなかっすもらりーンスルトイラリクア"
    + _common_han("euc_jp", range(0xB0, 0xCF)),
}
_UNSPACED_WEIGHTS = {
    language: list(accumulate(1 / (rank + 8) for rank in range(len(letters))))
    for language, letters in _UNSPACED.items()
}
LANGUAGES = [*_SYLLABLES, *_UNSPACED]


@lru_cache(maxsize=1 << 16)
def _foreign_word(language: str, rank: int) -> str:
    return _spelled(rank, _SYLLABLES[language])


def foreign(rng: random.Random, language: str, word_count: int) -> str:
    """A text in the language's script, as long as a translation of so many English words."""
    if language in _SYLLABLES:
        return (
            " ".join(_foreign_word(language, _rank(rng, 1.2)) for _ in range(word_count * 4 // 5 + 1)) + "."
        )
    letters = rng.choices(
        _UNSPACED[language], cum_weights=_UNSPACED_WEIGHTS[language], k=word_count * 3 // 2 + 2
    )
    letters[len(letters) // 2] = "、"
    return "".join(letters) + "。"


class English:
    """Joins halves of two source sentences, and swaps a few of their words for made-up ones."""

    def __init__(self, text: Path | None) -> None:
        self._sentences = [words for words in (_read(text) if text else _made_up()) if len(words) >= 6]
        if not self._sentences:
            raise ValueError(f"{text} has no line of six words or more")
        self._stems = sorted({word for words in self._sentences for word in words if len(word) > 4})

    def sentence(self, rng: random.Random) -> list[str]:
        first, second = rng.choices(self._sentences, k=2)
        words = first[: rng.randrange(3, len(first) - 1)] + second[rng.randrange(2, len(second) - 2) :]
        at = rng.expovariate(NEW_WORD_SHARE)
        while at < len(words):
            words[int(at)] = self._new_word(_rank(rng, NEW_WORD_EXPONENT))
            at += rng.expovariate(NEW_WORD_SHARE)
        return words

    def _new_word(self, rank: int) -> str:
        digits, first = divmod(rank * 0x9E3779B97F4A7C15 >> 5, len(self._stems))
        digits, second = divmod(digits, len(self._stems))
        return self._stems[first][: 3 + digits % 4] + self._stems[second][-3 - digits // 4 % 3 :]


def _read(text: Path) -> Iterator[list[str]]:
    with (gzip.open if text.suffix == ".gz" else open)(text, "rt", encoding="utf-8-sig") as lines:
        yield from (line.split() for line in lines)


def _made_up() -> Iterator[list[str]]:
    rng = random.Random(0)
    words = _COMMON.split()
    for rank in range(len(words), 250_000):
        word = _spelled(rank, _LATIN) + rng.choice(_ENDINGS)
        words.append(word.capitalize() if rng.random() < 0.3 else word)
    weights = list(accumulate((rank + 2) ** -1.2 for rank in range(len(words))))
    for _ in range(150_000):
        yield rng.choices(words, cum_weights=weights, k=6 + int(rng.gammavariate(3, 6)))
