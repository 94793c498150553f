"""Seeded choices of options, names and content."""

import base64
import math
import random


class Dice(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def maybe(self, text: str, probability: float = 0.5) -> str:
        return text if self.chance(probability) else ""

    def pick(self, *choices: str) -> str:
        return self.choice(choices)

    def size(self, low: int, high: int) -> int:
        """Each order of magnitude is as likely as the next, as with real content."""
        return round(math.exp(self.uniform(math.log(low), math.log(high))))

    def pause(self, mean: float) -> float:
        """The time to the next of events that come at random."""
        return self.expovariate(1 / mean)

    def word(self) -> str:
        syllables = range(self.randint(1, 4))
        return "".join(self.choice("bdfgklmnprstvz") + self.choice("aeiou") for _ in syllables)

    def words(self, most: int, separator: str = " ") -> str:
        return separator.join(self.word() for _ in range(self.size(1, most)))

    def token(self, low: int, high: int) -> str:
        length = self.size(low, high)
        return base64.b32encode(self.randbytes(length)).decode()[:length].lower()

    def text(self, low: int, high: int) -> str:
        """Lines that compress about as well as prose does."""
        length = self.size(low, high)
        vocabulary = [self.word() for _ in range(min(length, 200))]
        lines = (" ".join(self.choices(vocabulary, k=10)) for _ in range(length // 30 + 1))
        return "\n".join(lines)[:length]

    def domain(self) -> str:
        return f"{self.word()}.{self.words(3, '.')}.{self.pick('test', 'example')}"
