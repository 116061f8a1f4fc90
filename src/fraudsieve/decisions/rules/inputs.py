"""What a program is fed besides features: one number a payment, from its score or its cells.

Whatever is asked of text is answered here, once for each distinct value.
"""

import math
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from xxhash import xxh3_64_intdigest

from fraudsieve.arrays import Floats
from fraudsieve.decisions.rules.entries import are_within
from fraudsieve.decisions.rules.lists import ValueList
from fraudsieve.payments.batch import Batch, Texts

_EXACT_BITS = 2**53 - 1  # what a float holds of a hash
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "1"), 1.0)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "0"), 0.0)

Values = Floats | list[float]


class Text(NamedTuple):
    """A column of text in the batch, and the functions such as `lower` to apply to it."""

    column: str
    functions: tuple[Callable[[str], str], ...] = ()


class Scored:
    """A batch with its scores, and the lists as they stand. It reads each text once."""

    def __init__(self, batch: Batch, score: Floats, lists: Mapping[str, ValueList]) -> None:
        self.batch = batch
        self.score = score
        self.lists = lists
        self._texts: dict[Text, Texts] = {}

    def texts(self, text: Text) -> Texts:
        if text not in self._texts:
            self._texts[text] = self._read(text)
        return self._texts[text]

    def _read(self, text: Text) -> Texts:
        if not text.functions:
            return self.batch.texts(text.column)
        *inner, outer = text.functions
        values, codes = self.texts(Text(text.column, tuple(inner)))
        return Texts([None if value is None else outer(value) for value in values], codes)


class ProgramInput(Protocol):
    """Gives each payment a number, or NaN. Equal inputs are computed once."""

    def values(self, scored: Scored) -> Values: ...


@dataclass(frozen=True)
class ScoreInput:
    def values(self, scored: Scored) -> Values:
        return scored.score


@dataclass(frozen=True)
class AmountInput:
    """The amount in the model's one currency."""

    def values(self, scored: Scored) -> Values:
        return scored.batch.amount


@dataclass(frozen=True)
class TimeInput:
    def values(self, scored: Scored) -> Values:
        return np.asarray(scored.batch.time, np.float64)


@dataclass(frozen=True)
class NumberInput:
    """A column of numbers or dates."""

    column: str

    def values(self, scored: Scored) -> Values:
        return scored.batch.numbers(self.column)


@dataclass(frozen=True)
class TextInput:
    """A function of a text, such as its hash or its length."""

    text: Text
    function: Callable[[str], float]

    def values(self, scored: Scored) -> Values:
        texts = scored.texts(self.text)
        function = self.function
        return _by_payment(
            [math.nan if value is None else function(value) for value in texts.values], texts
        )


@dataclass(frozen=True)
class PatternInput:
    """Whether a text matches a pattern."""

    text: Text
    pattern: re.Pattern[str]

    def values(self, scored: Scored) -> Values:
        texts = scored.texts(self.text)
        match = self.pattern.match
        return _by_payment(
            [math.nan if value is None else match(value) is not None for value in texts.values],
            texts,
        )


@dataclass(frozen=True)
class ListInput:
    """Whether a text is on a list at the payment's time."""

    text: Text
    list_name: str

    def values(self, scored: Scored) -> Values:
        texts = scored.texts(self.text)
        value_list = scored.lists[self.list_name]
        spans = [None if value is None else value_list.spans_of(value) for value in texts.values]
        is_listed = _by_payment([math.nan if item is None else bool(item) for item in spans], texts)
        if not value_list.has_spans or not any(spans):
            return is_listed

        times = scored.batch.time
        if times is None:  # a service then takes the moment at which it decides, too
            times = np.full(len(is_listed), time.time_ns() // 1000)
        rows = np.flatnonzero(np.equal(is_listed, 1))
        codes = rows if texts.codes is None else texts.codes[rows]
        holds = np.array(is_listed, np.float64)
        holds[rows] = are_within(spans, codes, times[rows])
        return holds


def text_hash(text: str) -> float:
    """Make the number that stands for a text in a program."""
    return xxh3_64_intdigest(text.encode()) & _EXACT_BITS


def text_truth(text: str) -> float:
    """Read a flag such as `yes` or `false` as 1 or 0, and any other text as a blank."""
    return _TRUTHS.get(text.lower(), math.nan)


def input_matrix(inputs: Sequence[ProgramInput], scored: Scored) -> Floats:
    """Compute the inputs, one row each."""
    matrix = np.empty((len(inputs), len(scored.score)))
    for position, program_input in enumerate(inputs):
        matrix[position] = program_input.values(scored)
    return matrix


def _by_payment(by_value: list[float], texts: Texts) -> Values:
    return by_value if texts.codes is None else np.array(by_value, np.float64)[texts.codes]
