"""The text and numbers that are written in a condition.

They take their type from what they are compared with, and text is normalised as that column's
cells are.
"""

import re

import numpy as np
from sqlglot import exp

from fraudsieve.decisions.rules import syntax
from fraudsieve.decisions.rules.inputs import text_hash
from fraudsieve.decisions.rules.namespace import ValueType
from fraudsieve.decisions.rules.operands import Comparison, Operands
from fraudsieve.decisions.rules.syntax import Node, mistake
from fraudsieve.io.times import TimeColumn
from fraudsieve.schema import values
from fraudsieve.schema.schema import Column
from fraudsieve.schema.values import FieldError

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
_NEVER_KEPT = {
    "email": (r".\+", "its +tag"),
    "letters_and_digits": (r"[^\w%]", "its spaces and punctuation"),
    "phone": (r"[^\d_%]", "all but its last nine digits"),
    "street_address": (r"[^\w %]", "its punctuation"),
}
"""For a column's format, what a pattern would seek in vain, and what a value has lost."""


class Literals:
    """Turns written values into a program's constants."""

    def __init__(self, operands: Operands) -> None:
        self.texts: set[str] = set()
        """The written texts, once normalised."""
        self._operands = operands

    def constant(self, node: Node, comparison: Comparison) -> float:
        """Read a written value as the comparison's type."""
        written = syntax.literal_in(node) or ""
        try:
            if comparison.type is ValueType.TEXT:
                return text_hash(self._normal_text(node, written, comparison))
            if comparison.time_column:
                return _written_time(written, comparison.time_column)
        except FieldError as error:
            raise mistake(node, f"A value {error.problem}") from None
        if node.is_string or comparison.type is not ValueType.NUMBER:
            raise self._operands.wrong_type(node, comparison.type)
        try:
            number = float(written)
        except ValueError:
            raise mistake(node, "A number cannot be read.") from None
        fits = abs(number) < _LARGEST_FLOAT32
        return float(np.float32(number)) if comparison.is_float32 and fits else number

    def _normal_text(self, node: Node, written: str, comparison: Comparison) -> str:
        normal = values.reader(comparison.column)(written) if comparison.column else written
        if normal is None:
            test = node.find_ancestor(exp.Predicate)
            if not (test and test.find(exp.Coalesce, exp.Nullif)):
                raise FieldError(
                    "is read as a blank in this column. Write is null, or is not null."
                )
            normal = written
        if comparison.column and comparison.column.format == "ip_address" and "/" in normal:
            raise FieldError("is a range, which no address equals. Put it in a list.")
        text: str = normal.lower() if comparison.folds_case else normal
        self.texts.add(text)
        return text


def check_pattern(pattern: Node, column: Column) -> None:
    """Refuse a pattern of `like` that seeks what normalising takes out of a column."""
    if column.format not in _NEVER_KEPT:
        return
    in_vain, lost = _NEVER_KEPT[column.format]
    if re.search(in_vain, pattern.name):
        raise mistake(
            pattern,
            f"This pattern never matches, since a value has lost {lost}. To see the column as it "
            "is written, give its kind as text under [columns].",
        )


def _written_time(written: str, time_column: TimeColumn) -> float:
    is_whole = len(time_column.columns) == 1
    time = values.moment(time_column if is_whole else TimeColumn(("time",)), [written])
    if time is None:
        raise FieldError("is blank, and so no time.")
    return time
